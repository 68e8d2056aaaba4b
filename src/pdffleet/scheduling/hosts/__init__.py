"""Keeps each host within its limits, and decides which host is served next."""
