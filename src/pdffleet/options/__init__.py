"""Declares each option once, for use as a flag, an environment variable, a pdffleet.toml key and a Python keyword."""
