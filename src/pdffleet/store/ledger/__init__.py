"""A job's state, in SQLite. All SQL is here, except for that of an exported folder's manifest."""
