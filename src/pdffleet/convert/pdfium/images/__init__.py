"""Renders pages and pictures, and encodes them."""
