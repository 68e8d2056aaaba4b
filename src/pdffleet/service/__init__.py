"""`pdffleet serve`: a conversion service that a team shares. Only `server` and `web` need the `serve` extra.

Tokens and jobs are plain files, so there is no database beside the jobs' ledgers.
"""
