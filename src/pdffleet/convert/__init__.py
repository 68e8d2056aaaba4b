"""Runs inside a converter process, and alone imports PDFium."""
