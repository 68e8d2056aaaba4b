"""What is on a page, before any of it is understood.

Coordinates are upright for the text that they describe: x grows along a line, and y grows down the page.
"""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from msgspec import Struct, field

from pdffleet.model.content.page import PLAIN, Overlay, Style
from pdffleet.model.warnings import WarningCase

INVISIBLE = -1  # the colour of a scan's text layer
PAPER_A_LINE = 20  # points from one line to the next, in dense print with its margins
NARROWEST_GUTTER = 0.85  # ems: in print, a wider gap may part two columns, and a narrower one is a space


@functools.cache
def axes(angle: int) -> tuple[float, float]:
    """The cosine and sine of an angle in degrees, exact for a right angle."""
    return round(math.cos(math.radians(angle)), 9), round(math.sin(math.radians(angle)), 9)


class SpanSource(Protocol):
    """Cuts the spans that were read from a page, for as long as that page is open."""

    def words_of(self, span: "Span") -> list["Word"]: ...
    def end_of_first_word(self, span: "Span") -> float: ...
    def glyphs_of(self, span: "Span") -> list["Span"]: ...


class Span(Struct, gc=False, eq=False):
    """A stretch of one line in one style, with no gap wider than a space.

    Layout gives the same result for a span as for its words, so it cuts one only where it needs their places.
    """

    text: str  # its words, with one space between them
    x0: float
    x1: float
    y: float  # the baseline
    size: float
    style: Style
    spaced: bool  # a space stands before it
    angle: int = 0
    tag: int = -1  # its marked-content id
    font: int = 0  # the same number is the same font
    colour: int = 0  # RGB, or INVISIBLE
    start: int = 0  # the index of its first glyph among the page's
    end: int = 0  # the index after its last
    source: SpanSource | None = None
    has_spaces: bool = False  # so it can be cut into words
    cut: list["Word"] | None = None  # its words, once they have been asked for
    link: str | None = None  # a span of several words has one if any of them has
    is_garbled: bool = False  # the page shows something else
    inset: float = 0  # by which a drop cap pushes in the line that it opens

    @property
    def word_count(self) -> int:
        return self.text.count(" ") + 1

    def words(self) -> list["Word"]:
        """Returns the same objects each time."""
        if not (self.has_spaces and self.source):
            return [self]
        if not self.cut:
            self.cut = self.source.words_of(self)
        return self.cut

    def first_word_width(self) -> float:
        return (self.source.end_of_first_word(self) if self.has_spaces and self.source else self.x1) - self.x0

    def glyphs(self) -> list["Span"]:
        """Returns a span for each glyph. What OCR has read has none."""
        return self.source.glyphs_of(self) if self.source else []

    def sign(self, text: str, x0: float, x1: float, spaced: bool = True) -> "Word":
        """Returns a word for something that is drawn on this span's line, such as a bullet."""
        return Span(text, x0, x1, self.y, self.size, PLAIN, spaced, self.angle, self.tag, self.font, self.colour)


Word = Span  # one that has no space in it


def words_in(spans: Iterable[Span]) -> list[Word]:
    words: list[Word] = []
    for span in spans:
        if span.has_spaces:
            words += span.words()
        else:
            words.append(span)
    return words


class Glyph(Struct, gc=False):
    """One glyph, measured closely enough for a formula."""

    text: str
    start: int  # its indexes among the page's. A sign that is drawn in parts has several
    end: int
    x0: float  # the room that it takes on its line
    x1: float
    y: float
    left: float  # its ink
    top: float
    right: float
    bottom: float
    size: float
    font: int
    style: Style


class GlyphSource(Protocol):
    font_names: dict[int, str]
    text: str  # a character for each index
    corrected: dict[int, str]  # the indexes whose text is not what the PDF says, and so not what other readers find
    accents: dict[int, int]  # the index of the letter under each

    def read(self, indexes: list[int], angle: int) -> list[Glyph]: ...


class Extent(Protocol):
    @property
    def x0(self) -> float: ...
    @property
    def top(self) -> float: ...
    @property
    def x1(self) -> float: ...
    @property
    def bottom(self) -> float: ...


class Box(Struct, frozen=True, gc=False):
    x0: float
    top: float
    x1: float
    bottom: float

    @staticmethod
    def around(parts: Sequence[Extent]) -> "Box":
        first = parts[0]
        x0, top, x1, bottom = first.x0, first.top, first.x1, first.bottom
        for part in parts:  # comparisons, since min and max cost five times as much
            if part.x0 < x0:
                x0 = part.x0
            if part.top < top:
                top = part.top
            if part.x1 > x1:
                x1 = part.x1
            if part.bottom > bottom:
                bottom = part.bottom
        return Box(x0, top, x1, bottom)

    @property
    def width(self) -> float:
        return self.x1 - self.x0

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def area(self) -> float:
        return (self.x1 - self.x0) * (self.bottom - self.top)

    def grown(self, across: float, down: float) -> "Box":
        return Box(self.x0 - across, self.top - down, self.x1 + across, self.bottom + down)

    def moved(self, across: float, down: float) -> "Box":
        return Box(self.x0 + across, self.top + down, self.x1 + across, self.bottom + down)

    def scaled(self, factor: float) -> "Box":
        return Box(self.x0 * factor, self.top * factor, self.x1 * factor, self.bottom * factor)

    def turned(self, turn: int) -> "Box":
        """From the coordinates of text that is `turn` degrees further anticlockwise."""
        cos, sin = axes(turn)
        xs = [x * cos + y * sin for x in (self.x0, self.x1) for y in (self.top, self.bottom)]
        ys = [y * cos - x * sin for x in (self.x0, self.x1) for y in (self.top, self.bottom)]
        return Box(min(xs), min(ys), max(xs), max(ys))

    def cut_to(self, other: "Box") -> "Box":
        """Its area is 0 where they do not meet."""
        x0, top = max(self.x0, other.x0), max(self.top, other.top)
        return Box(x0, top, max(x0, min(self.x1, other.x1)), max(top, min(self.bottom, other.bottom)))

    def meets(self, other: Extent) -> bool:
        return self.top <= other.bottom and other.top <= self.bottom and self.x0 <= other.x1 and other.x0 <= self.x1

    def holds(self, other: Extent) -> bool:
        return self.top <= other.top and other.bottom <= self.bottom and self.x0 <= other.x0 and other.x1 <= self.x1

    def holds_middle_of(self, other: Extent) -> bool:
        return self.top < (other.top + other.bottom) / 2 < self.bottom and self.x0 < (other.x0 + other.x1) / 2 < self.x1


class FormulaSpan(Span, gc=False, kw_only=True):
    """A formula as one word. Its style has the tree, unless it could not be read: then its text is its symbols."""

    box: Box
    indexes: Sequence[int]  # of its glyphs, which need not follow each other


class Image(Struct):
    box: Box  # of the part that shows
    tag: int
    index: int | None  # among the images that the page draws. None if it is cropped, and so unfit to show whole


class Panel(Struct, gc=False):
    """A rectangle, perhaps with round corners."""

    box: Box
    colour: int | None  # None if it is only outlined, or white


Pixels = tuple[tuple[tuple[int, ...], ...], ...]  # rows of colours, each as red, green and blue


class Drawing(Struct):
    """All that is not text."""

    rules: list[Box] = []  # level and upright lines, the outlines of panels among them
    panels: list[Panel] = []
    artwork: list[Box] = []  # whatever curves or slants
    images: list[Image] = []
    rings: list[Box] = []  # small hollow squares and circles, which are also among the above
    blanks: list[Box] = []  # the artwork of that size that is filled in white, or nearly
    patches: list[Box] = []  # white squares and discs of that size, with no outline, which show only on a tint
    slashes: list[Box] = []  # the artwork that is one straight line
    dashes: list[Box] = []  # level lines that are too short to be rules
    squares: list[Box] = []  # those that are too small to be artwork, and may be bullets
    lettering: float = 0  # points of line that the images and the artwork could hold, if they were all print
    pixels_in: Callable[[Box], Pixels] | None = None  # draws a small part of the page, for as long as that is open


class TickBox(Struct):
    box: Box
    is_ticked: bool


class Tag(Struct):
    """An element of the PDF's structure tree. A number among its children is a marked-content id."""

    kind: str
    children: list["Tag | int"]
    alt: str = ""
    columns: int = 1
    rows: int = 1
    source: str = ""  # of a formula: what may be its MathML or its LaTeX


class Marks(Struct):
    box: Box
    angle: int  # of most of the text; the box and the drawing are upright for it
    shown: Box  # the same box, upright for the page's rotation
    rotation: int
    spans: list[Span]
    tags: list[Tag] = []
    drawing: Drawing = field(default_factory=Drawing)
    tick_boxes: list[TickBox] = []  # those that are form fields
    is_vertical: bool = False  # upright ideographs in columns, which are lines at 270 degrees
    slope: float = 0  # by which the words have been levelled
    place_words: bool = False  # whether the page model is to say where each word stands
    overlay: Overlay | None = None  # for OCR to fill in, where a searchable PDF is made
    is_garbled: bool = False  # enough of its words are
    warnings: list[WarningCase] = []  # about text that it does not show
    is_scan: bool = False  # most of its print is in pictures or outlines
    glyphs: GlyphSource | None = None  # for as long as the page is open
    bookmark_depth: Callable[[str], int] | None = None  # of the one with a title that leads to this page, or else 0

    @property
    def size(self) -> tuple[float, float]:
        """Of the page as shown."""
        return self.shown.x1 - self.shown.x0, self.shown.bottom - self.shown.top
