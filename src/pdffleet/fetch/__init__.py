"""Fetches a source to the local disk, or reports why it cannot be fetched."""
