"""Finds tables, by their rules or by aligned text, and splits them into cells."""
