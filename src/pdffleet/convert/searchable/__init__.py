"""ToSearchablePDF: the source PDF, with the words that OCR has read as invisible text."""
