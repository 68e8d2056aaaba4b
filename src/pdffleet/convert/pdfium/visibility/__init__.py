"""Which of a page's text shows, and which is struck out. Geometry finds what is in doubt, and drawing decides."""
