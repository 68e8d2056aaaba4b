"""Gets a source onto this disk, or says why it cannot be had."""
