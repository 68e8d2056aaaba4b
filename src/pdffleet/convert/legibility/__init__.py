"""Checks whether a page's extracted text matches what the page shows."""
