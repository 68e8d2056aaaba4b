"""Reads a page from its image, with Tesseract, into the same marks that a page with real ("typed") text gives."""
