"""What a writer may know of a whole document before it is given the first page."""

from typing import NamedTuple


class Heading(NamedTuple):
    page: int
    position: int  # among the headings of its page, from 1
    level: int
    text: str


class Outline(NamedTuple):
    page_count: int  # of those that are written, gaps included
    headings: list[Heading]
