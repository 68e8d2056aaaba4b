"""The job's text for the summary's search and viewer, stored as scripts so that a page opened from disk can load it.

The text is kept in segments, each with the copies and the search index of some documents. A segment is written once and
never changed, so a job that runs or resumes only adds segments.
"""
