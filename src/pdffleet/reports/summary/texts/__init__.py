"""The job's text, as the summary's search and viewer load it: from scripts, since a page on disk can read nothing else.

It is kept in segments, each with the copies and the index of some documents. A segment is written once and never
changed, so a job that runs or resumes only adds segments.
"""
