"""Opens, reads and renders PDFs. Nothing outside this package calls PDFium."""
