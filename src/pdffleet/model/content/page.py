"""A converted page: its blocks in reading order. Plain data, which survives msgpack unchanged.

Lengths are in points. Boxes are measured from the top left of the page as shown, with its crop box and /Rotate
applied, whatever the angle of the text. /UserUnit is ignored, since finding it is costly.
"""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, Self

from msgspec import Struct

from pdffleet.model.content.formula import Node
from pdffleet.model.warnings import WarningCase

Role = Literal["body", "header", "footer", "margin"]  # margin: text at another angle than the rest, such as a stamp
# A formula is a displayed one, and a reference is an entry of a bibliography.
Prose = Literal["paragraph", "caption", "code", "formula", "footnote", "reference"]
Purpose = Prose | Literal["entry"]  # of a table of contents, which ends with a page number
Kind = Literal["heading", "list", "table", "picture", "header", "footer", "margin"] | Prose
Neighbour = Literal["previous", "next"]
Numbering = Literal["1", "a", "A", "i", "I"]

BULLET = "•"


class Box(Struct, frozen=True, array_like=True, gc=False):
    left: float
    top: float
    right: float
    bottom: float


class Place(Struct, frozen=True, array_like=True, gc=False):
    page: int
    box: Box


class Formula(Struct, frozen=True, array_like=True, gc=False):
    tree: Node
    text: str = ""  # the placeholder text of its run
    serial: int = 0  # distinguishes adjacent equal formulas, so that their runs are not merged


class Style(Struct, frozen=True, omit_defaults=True, gc=False):
    bold: bool = False
    italic: bool = False
    mono: bool = False
    shift: int = 0  # 1 for a superscript, -1 for a subscript
    pictorial: bool = False  # a symbol font such as Wingdings, whose characters are pictures
    left_to_right: bool = False  # a number in a right-to-left line, whose parts a browser might put in another order
    struck: bool = False
    formula: Formula | None = None  # the run is this formula, and the run's text is only a placeholder


PLAIN = Style()


class Run(Struct, omit_defaults=True, gc=False):
    text: str
    style: Style = PLAIN
    link: str | None = None  # an address, or "#" and the name of a place in the document


class Word(Struct, array_like=True, gc=False):
    """A word, or the part of a word that has one style, with its printed position.

    Coordinates start at the top left of the page as shown, along axes that are rotated to the word's angle.
    """

    text: str  # as its paragraph spells it, with the space or line break after it. Empty for a dropped hyphen
    left: float
    right: float
    baseline: float
    size: float
    angle: int  # in degrees, anticlockwise


class Paragraph(Struct, tag="paragraph", omit_defaults=True, gc=False):
    """A block of text. `lines` holds the lines that the author broke; lines that merely wrapped are joined.

    If the paragraph continues in the next column, its box surrounds both parts. Code has a line for each printed line,
    starting with its indentation, and an empty run for a blank line.
    """

    box: Box
    lines: list[list[Run]]
    level: int = 0  # of a heading, from 1. A running head may have one too
    role: Role = "body"
    size: float = 0  # the font size
    purpose: Purpose = "paragraph"
    open_end: bool = False  # its last line is full and ends no sentence, so it may continue after a break
    words: list[Word] = []  # only for a facsimile. A list item's label is among them
    label: str = ""  # of a footnote, as printed. It is not part of the lines
    anchor: str = ""  # the name by which links lead to it, unique in the document
    places: list[Place] = []  # see `places_of`
    describes: Neighbour | None = None  # of a caption: which block beside it is its picture or table
    bookmark_depth: int = 0  # from 1, of the bookmark that leads to this heading
    indent: float = 0  # of its first line from its second, if it has several
    shortfall: float | None = None  # how much shorter its last line is than the line above

    @property
    def kind(self) -> Kind:
        if self.role != "body":
            return self.role
        return "heading" if self.level else "paragraph" if self.purpose == "entry" else self.purpose

    @property
    def text(self) -> str:
        return text_of(self.lines)


class Item(Struct):
    label: str  # BULLET for any bullet, else as printed, such as "(a)". Empty where none is printed
    blocks: list["Block"]
    number: int = 0  # the label's numeric value, in a numbered list


class Listing(Struct, tag="list", omit_defaults=True):
    box: Box
    items: list[Item]
    numbering: Numbering | None = None
    role: Role = "body"
    places: list[Place] = []

    @property
    def kind(self) -> Kind:
        return "list" if self.role == "body" else self.role


class Cell(Struct, omit_defaults=True, gc=False):
    blocks: list["Block"]
    columns: int = 1
    rows: int = 1
    header: bool = False


class Table(Struct, tag="table", omit_defaults=True):
    box: Box
    rows: list[list[Cell]]
    role: Role = "body"
    places: list[Place] = []

    @property
    def kind(self) -> Kind:
        return "table" if self.role == "body" else self.role


class Figure(Struct, array_like=True):
    """A picture as a file of its own, with more detail than a web page needs."""

    ending: str
    data: bytes


class Picture(Struct, tag="picture", omit_defaults=True):
    """An image, or a drawn region such as a chart or a formula. It is never inside a list or a table.

    `data` is empty until the page's pictures are loaded, and stays empty if the image cannot be decoded.
    """

    box: Box
    index: int | None  # among the images that the page draws. None where that part of the page is to be rendered
    angle: int  # of the page's text, in degrees; the data is upright for that text
    width: float  # when upright, and with any part that is off the page
    alt: str = ""  # the author's description
    labels: list[Paragraph] = []  # the text that is printed in it
    media_type: str = ""
    data: bytes = b""
    role: Role = "body"
    places: list[Place] = []
    is_formula: bool = False  # a display formula that could not be parsed; its label holds its symbols
    figure: Figure | None = None  # with --figures
    file: str = ""  # the figure's name, once it has been saved

    @property
    def kind(self) -> Kind:
        return "picture"


Block = Paragraph | Listing | Table | Picture


class Link(Struct, array_like=True):
    box: Box
    target: str | int  # as a run's link. Pages that were stored by an earlier version may have a page's number


class Facsimile(Struct):
    """A rendered image of the page and its links, for HTML with a fixed layout."""

    width: int  # in CSS pixels, 96 to an inch of paper, so with /UserUnit applied
    height: int
    webp: bytes
    links: list[Link]


class ScannedWord(NamedTuple):
    text: str
    start: float  # along its line's baseline
    end: float


class ScannedLine(Struct, array_like=True, gc=False):
    """A line of words from OCR. Unlike the rest of this model, it uses the PDF's own coordinates."""

    x: float  # where its baseline starts
    y: float
    angle: float  # of the baseline, in radians anticlockwise
    size: float
    words: list[ScannedWord]  # from left to right
    is_upside_down: bool = False  # on the page as shown


class Overlay(Struct):
    """The invisible text that makes a page searchable, and which of the page's own text it replaces."""

    lines: list[ScannedLine] = []
    replaces_unseen: bool = False  # it replaces the page's invisible text, such as an earlier OCR layer
    replaced_fonts: list[str] = []  # by name


class BrokenWord(Struct, frozen=True, array_like=True, gc=False):
    """The letters on each side of a hyphen at a line's end."""

    head: str
    tail: str
    in_compound: bool = False  # another hyphen comes just before or after them
    seam: str = ""  # what joins them in the text: "", "-" or "- "
    is_settled: bool = False  # its own page decided the seam, so other pages cannot change it

    @property
    def spelling(self) -> str:
        return self.head + self.seam + self.tail


class Page(Struct):
    number: int  # from 1
    width: float
    height: float
    blocks: list[Block]
    warnings: list[WarningCase] = []
    is_gap: bool = False
    has_tagged_headings: bool = False  # heading levels come from the PDF's tags, and are not guessed
    facsimile: Facsimile | None = None
    broken_words: list[BrokenWord] = []
    is_level: bool = True  # its text is horizontal as shown, with lines following one another downwards
    is_scanned: bool = False  # it is a picture of a page, with or without a text layer
    overlay: Overlay | None = None  # where it was read for a searchable PDF

    @classmethod
    def gap(cls, number: int) -> Self:
        """Returns a placeholder for a page that could not be converted. Its size is unknown, and given as 0."""
        notice = Paragraph(Box(0.0, 0.0, 0.0, 0.0), [[Run(f"[Page {number} could not be converted]")]])
        return cls(number, 0.0, 0.0, [notice], is_gap=True)

    def paragraphs(self) -> Iterator[Paragraph]:
        """Yields the page's paragraphs, including those in lists, tables and pictures."""
        return paragraphs_in(self.blocks)


def places_of(block: Block, page: int) -> list[Place]:
    """Returns where each part of a block is printed, given the number of the page that holds the block.

    `block.places` is set only if the block continues in another column or page, or was moved to an earlier page.
    """
    return block.places or [Place(page, block.box)]


def displayed_formula(block: Block) -> Node | None:
    formula = block.lines[0][-1].style.formula if isinstance(block, Paragraph) and block.purpose == "formula" else None
    return formula.tree if formula else None


def cells_placed(rows: list[list[Cell]]) -> Iterator[tuple[int, int, Cell]]:
    """Yields each cell of a table with the row and the column in which it starts."""
    free_from: dict[int, int] = {}  # for each column, the first row that no cell above reaches into
    for row, members in enumerate(rows):
        column = 0
        for cell in members:
            while free_from.get(column, 0) > row:
                column += 1
            yield row, column, cell
            if cell.rows > 1:
                free_from |= dict.fromkeys(range(column, column + cell.columns), row + cell.rows)
            column += cell.columns


def box_around(boxes: list[Box]) -> Box:
    return Box(
        min([box.left for box in boxes]),
        min([box.top for box in boxes]),
        max([box.right for box in boxes]),
        max([box.bottom for box in boxes]),
    )


def text_of(lines: list[list[Run]]) -> str:
    if len(lines) == 1 and len(lines[0]) == 1:
        return lines[0][0].text
    return "\n".join(["".join([run.text for run in line]) for line in lines])


def paragraphs_in(blocks: Iterable[Block]) -> Iterator[Paragraph]:
    for block in blocks:
        if isinstance(block, Paragraph):
            yield block
        elif isinstance(block, Listing):
            yield from paragraphs_in([inner for item in block.items for inner in item.blocks])
        elif isinstance(block, Table):
            yield from paragraphs_in([inner for row in block.rows for cell in row for inner in cell.blocks])
        else:
            yield from block.labels
