"""The third stage: the running text is put in reading order, by the PDF's tags or by its columns."""
