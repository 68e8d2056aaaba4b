"""Lists as lines, tables and records: their headers, columns and cells."""
