"""Opens a file as the document to convert: repairs a lost index (cross-reference table), and unpacks a portfolio."""
