"""Footnotes, their marks, and the entries of bibliographies."""
