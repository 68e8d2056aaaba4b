"""Prepares a scan for Tesseract: deskewed, dark on white, and without its rules and leader dots."""
