"""Keeps each host within its limits, and decides which host is served next.

A host is a name and a port. The limits hold across all workers and all jobs. s3:// sources have no limits.
"""
