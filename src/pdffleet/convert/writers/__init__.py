"""The writers, one module or package for each output format.

A format that is a single file has a `Writer(file, title, language, options)`, with `add(page)` and `finish()`. An
optional `set_outline(outline)` is called before the first page is added to the writer. If the writer has `page_starts`,
they are stored with the file.
"""
