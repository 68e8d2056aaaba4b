"""Lists the PDFs captured in a WARC file (a web crawl), even if some of its records are damaged."""
