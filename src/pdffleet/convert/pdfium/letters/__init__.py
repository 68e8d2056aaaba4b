"""Recovers letters and spaces that PDFium misses or gets wrong, from the font files and the glyphs' positions."""
