"""Lists the PDFs captured in a WARC file (a web crawl), even if some of its records are damaged.

warcio is not used, because it stops at a wrong length or a damaged gzip member, and refuses a file gzipped as a whole.
"""
