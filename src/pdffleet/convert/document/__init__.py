"""What only several pages can tell: running heads, the levels of headings, and paragraphs that a page break cut.

It works on the page model alone, in two passes: `Survey` keeps a few facts of each page, and then revises the pages.
"""
