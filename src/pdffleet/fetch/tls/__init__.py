"""Workarounds for faults of TLS servers that browsers tolerate and curl does not."""
