"""Decides which task runs when. Nothing here does I/O or reads the system clock, so tests can simulate time."""
