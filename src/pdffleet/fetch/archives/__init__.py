"""Zip, tar and WARC files: `listing` records each PDF's offset once, and `extraction` reads one PDF from there."""
