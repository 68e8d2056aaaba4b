"""Reads INPUT, in any supported format, as a stream of entries."""
