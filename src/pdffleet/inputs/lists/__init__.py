"""Parses lists that are lines, tables or records: their headers, columns and cells."""
