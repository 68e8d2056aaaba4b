"""A job's state, in SQLite. All SQL is here, but for that of an exported folder's own manifest."""
