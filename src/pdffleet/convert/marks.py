"""The raw contents of a page (its "marks": text spans, lines, images and tags), which are the input of layout.

Coordinates are in points, and rotated with the text that they describe: x grows along a line, and y down the page.
"""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from msgspec import Struct, field

from pdffleet.model.content.page import PLAIN, Overlay, Style
from pdffleet.model.warnings import WarningCase

INVISIBLE = -1  # the colour of unpainted text, such as a scan's text layer
PAPER_A_LINE = 20  # points from one line to the next in dense print, allowing for margins
NARROWEST_GUTTER = 0.85  # ems: a wider gap may separate two columns, and a narrower one is a space


@functools.cache
def axes(angle: int) -> tuple[float, float]:
    """Returns the cosine and sine of an angle in degrees, exact for a right angle."""
    return round(math.cos(math.radians(angle)), 9), round(math.sin(math.radians(angle)), 9)


class SpanSource(Protocol):
    """Splits spans into words and glyphs on demand. Valid only while their page is open."""

    def words_of(self, span: "Span") -> list["Word"]: ...
    def end_of_first_word(self, span: "Span") -> float: ...
    def glyphs_of(self, span: "Span") -> list["Span"]: ...


class Span(Struct, gc=False, eq=False):
    """A run of text on one line and in one style, with no gap wider than a space.

    Layout gives the same result for a span as for its words, so it splits a span only when it needs their positions.
    """

    text: str  # its words, with one space between them
    x0: float
    x1: float
    y: float  # the baseline
    size: float
    style: Style
    spaced: bool  # whether a space precedes it
    angle: int = 0
    tag: int = -1  # its marked-content id
    font: int = 0  # an id that is equal for spans in the same font
    colour: int = 0  # RGB, or INVISIBLE
    start: int = 0  # the index of its first glyph on the page
    end: int = 0  # the index after its last
    source: SpanSource | None = None
    has_spaces: bool = False  # whether it can be split into words
    cut: list["Word"] | None = None  # caches the result of `words`
    link: str | None = None  # a span of several words has a link if any of its words has
    is_garbled: bool = False  # whether the text differs from what the page shows
    inset: float = 0  # points by which a drop cap indents the line that it opens

    @property
    def word_count(self) -> int:
        return self.text.count(" ") + 1

    def words(self) -> list["Word"]:
        """Returns the span's words, as the same objects on every call."""
        if not (self.has_spaces and self.source):
            return [self]
        if not self.cut:
            self.cut = self.source.words_of(self)
        return self.cut

    def first_word_width(self) -> float:
        return (self.source.end_of_first_word(self) if self.has_spaces and self.source else self.x1) - self.x0

    def glyphs(self) -> list["Span"]:
        """Returns a span for each glyph, or an empty list for text that came from OCR."""
        return self.source.glyphs_of(self) if self.source else []

    def sign(self, text: str, x0: float, x1: float, spaced: bool = True) -> "Word":
        """Returns a word for something that is drawn on this span's line, such as a bullet."""
        return Span(text, x0, x1, self.y, self.size, PLAIN, spaced, self.angle, self.tag, self.font, self.colour)


Word = Span  # a span with no space in it


def words_in(spans: Iterable[Span]) -> list[Word]:
    words: list[Word] = []
    for span in spans:
        if span.has_spaces:
            words += span.words()
        else:
            words.append(span)
    return words


class Glyph(Struct, gc=False):
    """One glyph, measured precisely enough to parse a formula."""

    text: str
    start: int  # its range of glyph indexes on the page; a sign that is drawn in parts has several
    end: int
    x0: float  # the extent of its advance width along the line
    x1: float
    y: float
    left: float  # the bounding box of its ink
    top: float
    right: float
    bottom: float
    size: float
    font: int
    style: Style


class GlyphSource(Protocol):
    font_names: dict[int, str]
    text: str  # a character for each index
    corrected: dict[int, str]  # by index, the right text where the PDF's own (which other PDF readers find) is wrong
    accents: dict[int, int]  # maps an accent's index to its base letter's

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
        """Returns the box converted from the coordinates of text that lies `turn` degrees further anticlockwise."""
        cos, sin = axes(turn)
        xs = [x * cos + y * sin for x in (self.x0, self.x1) for y in (self.top, self.bottom)]
        ys = [y * cos - x * sin for x in (self.x0, self.x1) for y in (self.top, self.bottom)]
        return Box(min(xs), min(ys), max(xs), max(ys))

    def cut_to(self, other: "Box") -> "Box":
        """Returns the intersection of the two boxes, whose area is 0 if they do not overlap."""
        x0, top = max(self.x0, other.x0), max(self.top, other.top)
        return Box(x0, top, max(x0, min(self.x1, other.x1)), max(top, min(self.bottom, other.bottom)))

    def meets(self, other: Extent) -> bool:
        return self.top <= other.bottom and other.top <= self.bottom and self.x0 <= other.x1 and other.x0 <= self.x1

    def holds(self, other: Extent) -> bool:
        return self.top <= other.top and other.bottom <= self.bottom and self.x0 <= other.x0 and other.x1 <= self.x1

    def holds_middle_of(self, other: Extent) -> bool:
        return self.top < (other.top + other.bottom) / 2 < self.bottom and self.x0 < (other.x0 + other.x1) / 2 < self.x1


class FormulaSpan(Span, gc=False, kw_only=True):
    """A formula as one word. Its style holds the parsed tree; if parsing failed, its text is just its symbols."""

    box: Box
    indexes: Sequence[int]  # of its glyphs, which need not be consecutive


class Image(Struct):
    box: Box  # of the visible part
    tag: int
    index: int | None  # among the page's images; None if it is cropped, so that the whole image must not be shown


class Panel(Struct, gc=False):
    """A rectangle, perhaps with round corners."""

    box: Box
    colour: int | None  # None if it is only outlined, or white


Pixels = tuple[tuple[tuple[int, ...], ...], ...]  # rows of colours, each as red, green and blue


class Drawing(Struct):
    """Everything on a page that is not text."""

    rules: list[Box] = []  # horizontal and vertical lines, including the outlines of panels
    panels: list[Panel] = []
    artwork: list[Box] = []  # curved or slanted shapes
    images: list[Image] = []
    rings: list[Box] = []  # small hollow squares and circles, which are also among the above
    blanks: list[Box] = []  # artwork of a ring's size that is filled in white, or nearly white
    patches: list[Box] = []  # ring-sized white squares and discs with no outline, visible only on a tinted background
    slashes: list[Box] = []  # artwork that is a single straight line
    dashes: list[Box] = []  # horizontal lines that are too short to be rules
    squares: list[Box] = []  # squares that are too small to be artwork, and may be bullets
    lettering: float = 0  # the length of text, in points, that the images and artwork could hold at most
    pixels_in: Callable[[Box], Pixels] | None = None  # renders a small part of the page, while the page is open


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
    source: str = ""  # a formula's possible MathML or LaTeX source


class Marks(Struct):
    """One page's raw contents, as read from the PDF or by OCR."""

    box: Box
    angle: int  # of most of the text; `box` and `drawing` are in that text's coordinates
    shown: Box  # the page's box in the coordinates of its /Rotate angle
    rotation: int
    spans: list[Span]
    tags: list[Tag] = []
    drawing: Drawing = field(default_factory=Drawing)
    tick_boxes: list[TickBox] = []  # only the tick boxes that are form fields
    is_vertical: bool = False  # vertical Chinese or Japanese, whose columns are treated as lines at 270 degrees
    slope: float = 0  # the skew that has been removed from the words
    place_words: bool = False  # whether the page model should record each word's position
    overlay: Overlay | None = None  # for OCR to fill in, where a searchable PDF is made
    is_garbled: bool = False  # whether enough of the words are garbled to warrant a warning
    warnings: list[WarningCase] = []  # about hidden text
    is_scan: bool = False  # whether most of the visible text is in pictures or outlines
    glyphs: GlyphSource | None = None  # valid only while the page is open
    bookmark_depth: Callable[[str], int] | None = None  # of the bookmark to this page with a given title, or 0

    @property
    def size(self) -> tuple[float, float]:
        """The width and height of the page as displayed."""
        return self.shown.x1 - self.shown.x0, self.shown.bottom - self.shown.top
