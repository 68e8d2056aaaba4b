"""The third stage of layout: puts the running text in reading order, by the PDF's tags or by its columns."""
