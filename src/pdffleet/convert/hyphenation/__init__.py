"""Decides whether to keep an end-of-line hyphen, using the document's words, an English word list and grammar."""
