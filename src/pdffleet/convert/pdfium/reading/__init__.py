"""Reads what is on a page out of PDFium: words, rules, pictures, links and tags."""
