"""The code that runs inside a converter process. No other package imports PDFium."""
