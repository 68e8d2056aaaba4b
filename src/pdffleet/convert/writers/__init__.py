"""The writers, one module or package for each output format.

A format that is a single file has a `Writer(file, title, language, options)`, with `add(page)` and `finish()`. If the
writer has `foresee(outline)`, that is called before the first page. If it has `page_starts`, they are stored with the
file.
"""
