"""Reads formulas from where their glyphs and bars stand.

glyphs -> atoms -> stacks (fractions, roots, limits, accents, matrices) -> rows with their scripts -> formulas
"""
