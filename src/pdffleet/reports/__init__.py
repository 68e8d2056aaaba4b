"""What a job shows and hands out: its rows, counts, summary, exports and forecast."""
