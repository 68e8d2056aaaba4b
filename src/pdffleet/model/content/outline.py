"""A document's page count and headings, which a writer may receive before the first page."""

from typing import NamedTuple


class Heading(NamedTuple):
    page: int
    position: int  # among the headings of its page, from 1
    level: int
    text: str


class Outline(NamedTuple):
    page_count: int  # the pages that are written, including those that failed
    headings: list[Heading]
