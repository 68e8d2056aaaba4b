"""Where converted files go, and where files wait between two tasks of a job."""
