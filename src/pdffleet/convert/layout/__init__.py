"""Page layout: arranges a page's spans into blocks in reading order. It uses geometry alone and never calls PDFium.

Terms used throughout: a span is a run of text in one font. A segment is the spans of a line up to a wide gap. A row is
the segments that share a baseline. A rule is a drawn straight line, and a panel is a drawn rectangle. Marks are
everything that was read from the page. Coordinates are in points, with y growing downwards, and an em is the font size
of the text in question. `stages.lay_out` is the entry point.
"""
