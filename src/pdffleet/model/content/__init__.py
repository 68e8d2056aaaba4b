"""The content of a converted PDF: pages, blocks and formulas, which every writer reads."""
