"""Writes ToMarkdown."""
