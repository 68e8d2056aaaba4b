"""Converts layout's drafts into the page model, with coordinates on the page as displayed."""

from msgspec.structs import replace

from pdffleet.convert.layout import drafts
from pdffleet.convert.layout.blocks import list_labels
from pdffleet.convert.layout.blocks.breaks import margins_of
from pdffleet.convert.layout.drafts import Paragraph, Picture, Table
from pdffleet.convert.layout.lines import ASCENT, DESCENT
from pdffleet.convert.layout.links import with_links
from pdffleet.convert.layout.spans import skew
from pdffleet.convert.layout.text_layer import placed_words, spelled_as
from pdffleet.convert.marks import Box, Marks, Word
from pdffleet.convert.sequences import runs_of
from pdffleet.model.content import page as model

_FURTHEST_LINE = 4  # ems below the previous line: a larger step means that the paragraph has skipped a figure


class Placement:
    def __init__(self, marks: Marks, page: int) -> None:
        self._marks, self.page = marks, page
        self._left, self._top = marks.shown.x0, marks.shown.top
        self._width, self._height = marks.size

    def box_of(self, block: Paragraph | Table | Picture) -> model.Box:
        """Returns the block's bounding box on the page as displayed, clipped to the page."""
        box, angle, marks = block.box, self._marks.angle, self._marks
        if isinstance(block, Paragraph) and block.purpose != "formula":
            box, angle = _around_lines(block), block.printed[0].spans[0].angle
        if marks.slope and angle == marks.angle and (not isinstance(block, Picture) or block.is_formula):
            box = skew.as_printed(box, marks.slope, marks.box)
        if turn := (angle - marks.rotation) % 360:
            box = box.turned(turn)
        left, top, right, bottom = box.x0 - self._left, box.top - self._top, box.x1 - self._left, box.bottom - self._top
        if not (0 <= left <= right <= self._width and 0 <= top <= bottom <= self._height):
            left, right = _within(left, right, self._width)
            top, bottom = _within(top, bottom, self._height)
        return model.Box(left, top, right, bottom)

    def words_of(self, paragraph: Paragraph) -> list[model.Word]:
        if not self._marks.place_words:
            return []
        words = placed_words([span for line in paragraph.printed for span in line.spans], self._marks)
        return spelled_as(paragraph.lines, words)


def box_at_angle(word: Word, angle: int) -> Box:
    """Returns the bounding box of a word in the coordinates of text at `angle`."""
    own = Box(word.x0, word.y - ASCENT * word.size, word.x1, word.y + DESCENT * word.size)
    return own if word.angle == angle else own.turned((word.angle - angle) % 360)


def _around_lines(paragraph: Paragraph) -> Box:
    """Returns the bounding box of all printed lines. A draft's own box omits descenders and any later column."""
    first = paragraph.printed[0]
    if len(paragraph.printed) == 1:  # as in most table cells
        return Box(first.x0, first.y - first.size, first.x1, first.y + DESCENT * first.size)
    (left, right), baselines = margins_of(paragraph.printed), [line.y for line in paragraph.printed]
    return Box(left, min(baselines) - first.size, right, max(baselines) + DESCENT * first.size)


def _within(start: float, end: float, length: float) -> list[float]:
    return sorted([min(max(0.0, start), length), min(max(0.0, end), length)])


def publish(blocks: list[drafts.Block], places: Placement, has_links: bool) -> list[model.Block]:
    place = places.box_of

    def published(block: drafts.Block, role: model.Role) -> model.Block:
        if isinstance(block, drafts.Paragraph):
            return _paragraph(block, role, places, has_links)
        if isinstance(block, drafts.Listing):
            items = [model.Item(item.label, [published(inner, role) for inner in item.blocks]) for item in block.items]
            return _listing(items, role)
        if isinstance(block, drafts.Table):
            return model.Table(place(block), [[cell_of(cell, role) for cell in row] for row in block.rows], role)
        labels = [label for each in block.labels if isinstance(label := published(each, role), model.Paragraph)]
        return model.Picture(
            place(block), block.index, block.angle, block.width, block.alt, labels, is_formula=block.is_formula
        )

    def cell_of(cell: drafts.Cell, role: model.Role) -> model.Cell:
        return model.Cell([published(block, role) for block in cell.blocks], cell.columns, cell.rows, cell.header)

    return [published(block, block.role) for block in blocks]


def _paragraph(draft: Paragraph, role: model.Role, places: Placement, has_links: bool) -> model.Paragraph:
    lines, printed = with_links(draft) if has_links else draft.lines, draft.printed
    paragraph = model.Paragraph(
        places.box_of(draft),
        lines,
        draft.heading,
        role,
        draft.size,
        draft.purpose,
        draft.open_end,
        places.words_of(draft),
    )
    paragraph.label, paragraph.anchor = draft.label, draft.anchor
    paragraph.describes, paragraph.bookmark_depth = draft.describes, draft.bookmark_depth
    if len(printed) > 1 and draft.purpose not in ("code", "formula"):
        parts = runs_of(printed, lambda part, line: -line.size < line.y - part[-1].y < _FURTHEST_LINE * line.size)
        if len(parts) > 1:
            paragraph.places = [model.Place(places.page, places.box_of(replace(draft, printed=part))) for part in parts]
        if len(first := parts[0]) > 1:
            paragraph.indent = first[1].x1 - first[0].x1 if first[0].right_to_left else first[0].x0 - first[1].x0
        if len(last := parts[-1]) > 1:
            paragraph.shortfall = last[-1].x0 - last[-2].x0 if last[0].right_to_left else last[-2].x1 - last[-1].x1
    return paragraph


def _listing(items: list[model.Item], role: model.Role) -> model.Listing:
    listing = model.Listing(model.box_around([block.box for item in items for block in item.blocks]), items, role=role)
    if counted := list_labels.numbering([item.label for item in items]):
        listing.numbering, numbers = counted
        for item, number in zip(items, numbers, strict=True):
            item.number = number
    return listing
