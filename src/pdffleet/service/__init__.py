"""`pdffleet serve`: one manager that a team shares. Only `server` and `web` need the extra."""
