"""Displayed formulas: which lines of a column they are, and the blocks that they become."""
