"""Draws pages and pictures, and encodes them."""
