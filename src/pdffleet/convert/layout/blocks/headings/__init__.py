"""Headings, on a page whose tags do not say which they are."""
