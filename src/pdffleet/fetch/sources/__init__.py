"""The kinds of source: links, files, S3 objects and members of archives."""
