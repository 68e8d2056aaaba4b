"""Finds the formulas of a page, checks them, and replaces each with one span."""

import bisect
import re
from collections.abc import Iterator, Sequence
from operator import attrgetter

from msgspec.structs import replace

from pdffleet.convert.marks import Box, Drawing, Marks
from pdffleet.convert.maths.atoms import SCRIPT_SIZE, Atom, Sheet, gap_between
from pdffleet.convert.maths.bars import bars_of, likely_bars
from pdffleet.convert.maths.inline import is_formula, stretches_in
from pdffleet.convert.maths.parsing import formula_of, letters_of, terms_of
from pdffleet.convert.maths.reading import AtomReader, maths_spans
from pdffleet.convert.maths.rows import rows_of
from pdffleet.convert.maths.spans import with_formulas
from pdffleet.convert.maths.stacks.assembly import assemble
from pdffleet.convert.maths.tagged import image_formulas, tagged_formulas, take_tagged
from pdffleet.convert.spatial_index import SpatialIndex
from pdffleet.model.content.formula import EMPTY, core_of, is_unfinished

# In ems.
_STRAY_REACH = 0.45  # above and below a formula: unused small text or an unused line this near must belong to it
_SAME_ROW = 0.3
_OFF_THE_LINE = 0.1
_TALL = 1.7  # a line of text cannot show a taller bracket
_LOOSEST_LINE = 6  # from a formula to the middle of the next word

_NEXT_GLYPH = re.compile(r"\S")


class PageMaths:
    """The rows of terms near a page's maths. Layout queries them again for each line that may be a display."""

    def __init__(self, sheet: Sheet, bars: list[Box], drawing: Drawing) -> None:
        self._sheet = sheet
        assemble(sheet, bars)
        atoms = self._sheet.atoms()
        rows = [part for row in rows_of(atoms) for part in _parts_of(row)]
        self.rows = sorted(map(terms_of, rows), key=lambda terms: terms[0].y)
        used = {bar for atom in atoms for bar in atom.bars}
        drawn = [box for box in drawing.rules + drawing.dashes + drawing.artwork if box not in used]
        self._drawn = SpatialIndex(drawn)
        self._strays = {atom: max([each.size for each in row]) for row in filter(_is_stray, rows) for atom in row}

    def terms_between(self, y: float, size: float, x0: float, x1: float) -> list[Atom]:
        """Returns the terms on the baseline `y` between `x0` and `x1`, from left to right."""
        first, last = (
            bisect.bisect(self.rows, y + way * _SAME_ROW * size, key=lambda terms: terms[0].y) for way in (-1, 1)
        )
        terms = [term for terms in self.rows[first:last] for term in terms if x0 - 1 < term.middle < x1 + 1]
        return sorted(terms, key=attrgetter("x0"))

    def checked(self, terms: Sequence[Atom]) -> Atom:
        """Returns the terms' formula, marked as faulty unless it uses every glyph and line within its bounds."""
        whole = formula_of(terms)
        size, own, box = whole.size, set(whole.glyphs), Box.around([whole])
        near = self._sheet.within(
            box.x0 - size / 2, box.top - _STRAY_REACH * size, box.x1 + size / 2, box.bottom + size
        )
        others = [atom for atom in near if atom.glyphs and atom.glyphs[0] not in own]
        drawn = self._drawn.meeting(box.grown(-size / 10, size / 5))
        whole.is_faulty |= any(self._is_left_over(atom, whole, terms) for atom in others)
        whole.is_faulty |= bool(drawn) and any(map(box.grown(size / 3, size / 3).holds, drawn))
        whole.is_stack |= any(term.is_tall and term.bottom - term.top > _TALL * size for term in terms)
        return whole

    def prose_beside(self, whole: Atom) -> list[Atom]:
        """Returns the words on the formula's line, which justified spacing may have put in another row."""
        across, down = _LOOSEST_LINE * whole.size, _OFF_THE_LINE * whole.size
        near = self._sheet.within(whole.x0 - across, whole.y - down, whole.x1 + across, whole.y + down)
        return [atom for atom in near if atom.is_body]

    def _is_left_over(self, atom: Atom, whole: Atom, terms: Sequence[Atom]) -> bool:
        """Returns whether an unused atom is inside the formula, touches it from off its line, or is a missed limit."""
        size, offset = whole.size, abs(atom.y - whole.y) / whole.size
        if _OFF_THE_LINE < offset < _STRAY_REACH and not atom.size < SCRIPT_SIZE * size:
            return gap_between(atom, whole) < size / 20
        if offset < _OFF_THE_LINE or not whole.x0 < atom.middle < whole.x1:
            return False
        if self._strays.get(atom, size) < SCRIPT_SIZE * size and atom.top < whole.bottom + _STRAY_REACH * size:
            return True
        middle = (atom.top + atom.bottom) / 2
        return any(term.top < middle < term.bottom and term.x0 < atom.middle < term.x1 for term in terms)


def _parts_of(row: list[Atom]) -> list[list[Atom]]:
    """Splits a row at wide gaps, since its columns may have different font sizes."""
    parts, edge = [], float("-inf")
    for atom in row:
        if atom.x0 - edge > 1.2 * atom.size:
            parts.append(list[Atom]())
        parts[-1].append(atom)
        edge = atom.x1 if atom.x1 > edge else edge
    return parts


def _is_stray(row: list[Atom]) -> bool:
    return len(row) < 12 and not any(atom.node.kind == "text" or atom.is_body for atom in row)


def take_formulas(marks: Marks) -> PageMaths | None:
    """Replaces each formula in `marks` with one span and removes its bars. Returns None if the page has no maths."""
    if not marks.glyphs or marks.is_scan or marks.is_vertical:
        return None
    spans, text = [span for span in marks.spans if span.angle == marks.angle], marks.glyphs.text
    maths, tagged = maths_spans(spans, marks.glyphs.font_names, text), list(tagged_formulas(marks.tags))
    if ids := {each for _, own in tagged for each in own}:
        maths = list(dict.fromkeys(maths + [span for span in spans if span.tag in ids and span.source]))
    bars = bars_of(marks.drawing)
    likely = likely_bars(bars, spans)
    if not (maths or likely or tagged):
        return None
    images = image_formulas(tagged, marks, len(text) + 1) if tagged and marks.drawing.images else []
    seeds = likely + [Box.around([image]) for image in images]
    sheet = Sheet(AtomReader(marks.glyphs, marks.angle).atoms(spans, maths, seeds) + images)
    if tagged:
        take_tagged(sheet, tagged, spans, bars)
    page = PageMaths(sheet, bars if maths else likely, marks.drawing)
    found = [(page.checked(terms), row) for terms, row in _formulas(page.rows, text)]
    found = [(whole, row) for whole, row in found if whole.is_stack or (maths and not whole.is_faulty)]
    found = [(whole, row if any(term.is_word for term in row) else page.prose_beside(whole)) for whole, row in found]
    if found:
        marks.spans = with_formulas(marks.spans, found)
        marks.drawing = _without_bars(marks.drawing, {bar for whole, _ in found for bar in whole.bars})
    return page


def _formulas(rows: list[list[Atom]], text: str) -> Iterator[tuple[Sequence[Atom], list[Atom]]]:
    """Yields the terms of each formula, with its row. After a line that ends in an operator, a lone number counts."""
    awaited: set[int] = set()  # the index of the next glyph after each line that ends in an operator
    for row in rows:
        fonts = {term.prose.font for term in row if term.is_word and term.prose and len(letters_of(term)) > 3}
        is_awaited = not awaited.isdisjoint(row[0].glyphs) and core_of(row[0].node) != EMPTY  # not a footnote
        for terms in stretches_in(row):
            if is_formula(terms, fonts) or (is_awaited and terms[0] is row[0]):
                yield terms, row
                if is_unfinished(terms[-1].node) and (after := _NEXT_GLYPH.search(text, max(terms[-1].glyphs) + 1)):
                    awaited.add(after.start())


def _without_bars(drawing: Drawing, bars: set[Box]) -> Drawing:
    if not bars:
        return drawing
    rules, dashes = ([box for box in boxes if box not in bars] for boxes in (drawing.rules, drawing.dashes))
    return replace(
        drawing, rules=rules, dashes=dashes, images=[each for each in drawing.images if each.box not in bars]
    )
