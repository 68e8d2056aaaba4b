"""Analysis across pages: running heads and footers, heading levels, and blocks that a page break has split.

The analysis reads only the page model, in two passes: `Survey` collects a few facts per page, then revises the pages.
"""
