"""Reads a list, in any of the forms that people keep one in, as a stream of entries."""
