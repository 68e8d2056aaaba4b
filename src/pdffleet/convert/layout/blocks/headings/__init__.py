"""Finds the headings of a page whose tags do not mark them."""
