"""Builds stacks, the vertically arranged parts of a formula: fractions, roots, limits, accents and matrices."""
