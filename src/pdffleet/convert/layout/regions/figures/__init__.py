"""Figures: images, drawings and formulas, each with the labels that are printed in it."""
