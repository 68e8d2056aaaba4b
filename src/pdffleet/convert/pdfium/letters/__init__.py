"""Recovers the letters and spaces that PDFium lacks or has wrong, from the fonts' own files and the glyphs' places."""
