"""Finds displayed formulas (those on lines of their own, "displays" for short) and turns them into blocks."""
