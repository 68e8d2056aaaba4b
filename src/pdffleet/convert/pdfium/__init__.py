"""Opens, reads and draws PDFs. Nothing outside this package calls PDFium."""
