"""Finds figures: images, drawings and outlined formulas, each with the labels that are printed in it."""
