"""Puts together what stands one above another: fractions, roots, limits, accents, matrices and signs in parts."""
