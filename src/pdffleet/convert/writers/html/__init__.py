"""Writes ToHTML, in the flowing or the fixed layout."""
