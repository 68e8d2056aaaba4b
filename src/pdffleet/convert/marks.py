"""What is on a page, before any of it is understood.

Coordinates are upright for the text that they describe: x grows along a line, and y grows down the page.
"""

from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct


class Style(NamedTuple):
    bold: bool = False
    italic: bool = False
    mono: bool = False
    shift: int = 0  # 1 for a superscript, -1 for a subscript
    link: str | None = None
    pictorial: bool = False  # Wingdings and its like, whose letters are not letters


class Word(Struct, gc=False):
    """A word, or the part of one that has one style."""

    text: str
    x0: float
    x1: float
    y: float  # the baseline
    size: float
    style: Style
    spaced: bool  # a space stands before it
    angle: int = 0
    tag: int = -1  # its marked-content id


class Box(Struct, frozen=True, gc=False):
    x0: float
    top: float
    x1: float
    bottom: float


class Figure(Struct):
    box: Box
    tag: int
    encode: Callable[[], tuple[str, bytes] | None]  # media type and data; costly, so only for a figure that is kept
    alt: str = ""


class Tag(Struct):
    """An element of the PDF's structure tree. A number among its children is a marked-content id."""

    kind: str
    children: list["Tag | int"]
    alt: str = ""
    columns: int = 1
    rows: int = 1


class Marks(Struct):
    box: Box
    angle: int  # of most of the text; the box, rules and figures are upright for it
    words: list[Word]
    rules: Callable[[], list[Box]]  # read only if they are needed
    figures: list[Figure]
    tags: list[Tag]
