"""Finds footnotes and links them to their marks in the text."""
