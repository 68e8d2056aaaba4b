"""Decides what a failure says about its link, its host and our network, and when it is tried again."""
