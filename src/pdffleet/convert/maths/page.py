"""Finds the formulas of a page, checks them, and puts a span in the place of each."""

import bisect
import re
from collections.abc import Iterator, Sequence
from operator import attrgetter

from msgspec.structs import replace

from pdffleet.convert.marks import Box, Drawing, Marks
from pdffleet.convert.maths.assembly import assemble
from pdffleet.convert.maths.atoms import SCRIPT_SIZE, Atom, Sheet
from pdffleet.convert.maths.bars import bars_of, may_part_a_fraction
from pdffleet.convert.maths.inline import is_formula, stretches_in
from pdffleet.convert.maths.parsing import formula_of, terms_of
from pdffleet.convert.maths.reading import AtomReader, maths_spans
from pdffleet.convert.maths.rows import rows_of
from pdffleet.convert.maths.spans import with_formulas
from pdffleet.convert.spatial_index import SpatialIndex
from pdffleet.model.formula import is_unfinished

# Ems.
_STRAY_REACH = 0.45  # over and under a formula, where small type or a line that has no other use must be its own
_SAME_ROW = 0.3

_NEXT_GLYPH = re.compile(r"\S")


class PageMaths:
    """The rows of terms near a page's maths. Layout asks for them again, where it finds a line to be a display."""

    def __init__(self, atoms: list[Atom], bars: list[Box], drawing: Drawing) -> None:
        self._sheet = Sheet(atoms)
        assemble(self._sheet, bars)
        atoms = self._sheet.atoms()
        rows = [part for row in rows_of(atoms) for part in _parts_of(row)]
        self.rows = sorted(map(terms_of, rows), key=lambda terms: terms[0].y)
        used = {bar for atom in atoms for bar in atom.bars}
        drawn = [box for box in drawing.rules + drawing.dashes + drawing.artwork if box not in used]
        self._drawn = SpatialIndex(drawn)
        self._strays = {atom: max([each.size for each in row]) for row in filter(_is_stray, rows) for atom in row}

    def terms_between(self, y: float, size: float, x0: float, x1: float) -> list[Atom]:
        """Returns the terms of a line."""
        first, last = (
            bisect.bisect(self.rows, y + way * _SAME_ROW * size, key=lambda terms: terms[0].y) for way in (-1, 1)
        )
        terms = [term for terms in self.rows[first:last] for term in terms if x0 - 1 < term.middle < x1 + 1]
        return sorted(terms, key=attrgetter("x0"))

    def checked(self, terms: Sequence[Atom]) -> Atom:
        """Returns their formula. It is faulty unless it uses every glyph and every line within its bounds."""
        whole = formula_of(terms)
        size, own = whole.size, set(whole.glyphs)
        box, reach = Box.around([whole]), _STRAY_REACH * whole.size
        for atom in (
            self._sheet.within(box.x0, box.top - reach, box.x1, box.bottom + size)
            if whole.is_stack or self._strays
            else ()
        ):
            if atom.glyphs and atom.glyphs[0] not in own:
                is_near = self._strays.get(atom, size) < SCRIPT_SIZE * size and box.grown(0, reach).meets(atom)
                whole.is_faulty |= is_near or any(Box.around([term]).holds_middle_of(atom) for term in terms)
        bounds = box.grown(size / 3, size / 3)
        whole.is_faulty |= any(map(bounds.holds, self._drawn.meeting(box.grown(-size / 10, size / 5))))
        return whole


def _parts_of(row: list[Atom]) -> list[list[Atom]]:
    """Cuts a row at wide gaps, since its columns may be set in different sizes."""
    parts, edge = [], float("-inf")
    for atom in row:
        if atom.x0 - edge > 1.2 * atom.size:
            parts.append(list[Atom]())
        parts[-1].append(atom)
        edge = atom.x1 if atom.x1 > edge else edge
    return parts


def _is_stray(row: list[Atom]) -> bool:
    return len(row) < 12 and not any(atom.node.kind == "text" for atom in row)


def take_formulas(marks: Marks) -> PageMaths | None:
    """Changes the marks: each formula becomes one span, and its bars leave the drawing. None if there is no maths."""
    if not marks.glyphs or marks.is_scan or marks.is_vertical:
        return None
    spans = [span for span in marks.spans if span.angle == marks.angle]
    maths = maths_spans(spans, marks.glyphs.font_names, marks.glyphs.text)
    bars = bars_of(marks.drawing)
    likely = may_part_a_fraction(bars, spans)
    if not maths and not likely:
        return None
    atoms = AtomReader(marks.glyphs, marks.angle).atoms(marks.spans, maths, likely)
    page = PageMaths(atoms, bars if maths else likely, marks.drawing)
    found = [(page.checked(own), row) for own, row in _formulas(page.rows, marks.glyphs.text)]
    found = [
        (whole, terms) for whole, terms in found if (maths or whole.bars) and (whole.is_stack or not whole.is_faulty)
    ]
    if found:
        marks.spans = with_formulas(marks.spans, found)
        marks.drawing = without_bars(marks.drawing, {bar for whole, _ in found for bar in whole.bars})
    return page


def _formulas(rows: list[list[Atom]], text: str) -> Iterator[tuple[Sequence[Atom], list[Atom]]]:
    """Yields the terms of each, with its row. After a line that ends in an operator, even a lone number is one."""
    awaited: set[int] = set()  # the indexes of the glyphs that are drawn next after such lines
    for row in rows:
        for terms in stretches_in(row):
            if is_formula(terms) or (awaited and terms[0] is row[0] and not awaited.isdisjoint(terms[0].glyphs)):
                yield terms, row
                if is_unfinished(terms[-1].node) and (after := _NEXT_GLYPH.search(text, max(terms[-1].glyphs) + 1)):
                    awaited.add(after.start())


def without_bars(drawing: Drawing, bars: set[Box]) -> Drawing:
    if not bars:
        return drawing
    rules, dashes = ([box for box in boxes if box not in bars] for boxes in (drawing.rules, drawing.dashes))
    return replace(
        drawing, rules=rules, dashes=dashes, images=[each for each in drawing.images if each.box not in bars]
    )
