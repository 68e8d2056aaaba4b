"""Prepares a scan for Tesseract: level, dark on white, and without its rules and dots."""
