"""The Ray executor in a process of its own, for the service."""
