"""Reads a page's text into spans."""
