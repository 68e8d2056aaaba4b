"""Finds hidden and struck-out text. Geometry selects the suspect text, and rendering the page decides."""
