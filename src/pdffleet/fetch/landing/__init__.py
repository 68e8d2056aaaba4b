"""Landing pages: web pages that are served instead of a PDF, and point to it."""
