"""A job's reports: its result rows, counts, HTML summary, exports and forecast."""
