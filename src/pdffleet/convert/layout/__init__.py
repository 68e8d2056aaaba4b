"""Arranges what was read into blocks in reading order. Pure geometry: nothing here calls PDFium."""
