"""One module for each format.

That of a format which is one file has a `Writer(file, title, language, options)`, with `add(page)` and `finish()`.
If it has `foresee(outline)`, that is called before the first page. If it has `page_starts`, they are stored with
the file.
"""
