"""Sinks, which store converted files, and intermediate stores, which hold files between two tasks of a job."""
