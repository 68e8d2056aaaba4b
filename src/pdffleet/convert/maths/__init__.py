"""Parses formulas from the positions of their glyphs and bars (short horizontal lines), with no trained model.

The steps are: glyphs, atoms, stacks (fractions, roots, limits, accents, matrices), rows of terms, formulas. A term is
an atom with its scripts, that is, its subscript and superscript.

A formula is faulty unless every glyph and line in it is used once and every symbol is in `symbols`. Diagrams, ruled
matrices, and roots or brackets that are drawn as lines (as by MathType and KaTeX) are therefore faulty.
"""
