"""Reads right-to-left, vertical and other writing whose words PDFium gets wrong."""
