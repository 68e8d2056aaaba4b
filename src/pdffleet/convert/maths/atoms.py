"""Atoms, which formulas are made of, and the sheet, which indexes a page's atoms by position."""

import bisect
from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter

from msgspec import Struct

from pdffleet.convert.marks import Box, Extent, Span
from pdffleet.model.content.formula import Node, leaves_of, row

SCRIPT_SIZE = 0.9  # ratio to the size of the base: a script is smaller than this
AXIS = 0.26  # ems above the baseline, where a fraction's bar lies and a tall bracket has its middle

_BAND = 12  # points of height
_DEEPEST = 48  # nested atoms, two or three for each level of a formula. A deeper tree would overflow a writer's stack
left_edge = attrgetter("x0")


class Atom(Struct, gc=False, eq=False):
    """A glyph, a word, a stretch of prose, or a stack that has been put together, such as a fraction."""

    node: Node
    x0: float
    x1: float
    top: float  # of the glyphs as drawn
    bottom: float
    y: float  # the baseline
    size: float
    glyphs: Sequence[int]  # indexes into the page's text
    is_maths: bool = False  # has a glyph that only formulas use
    is_variable: bool = False  # has a letter that is italic, bold or Greek
    has_maths_letter: bool = False  # has such a letter from an alphabet that only formulas use
    is_word: bool = False  # may be prose
    is_floating: bool = False  # its baseline is not known yet, as for a tall bracket
    is_tall: bool = False  # is a bracket that grows with its contents
    is_stack: bool = False  # cannot be shown in one line of text
    is_faulty: bool = False  # contains something that could not be parsed
    is_body: bool = False  # is in a line of the page's prose, so it cannot be a limit, even of a larger formula
    depth: int = 0  # how deeply atoms are nested in it
    bars: Sequence[Box] = ()
    prose: Span | None = None  # the span that it comes from, unless it is in a maths font

    @property
    def middle(self) -> float:
        return (self.x0 + self.x1) / 2


def joined(node: Node, parts: Sequence[Atom], like: Atom, bar: Box | None = None) -> Atom:
    """Returns one atom for several, with the baseline and the size of `like`."""
    box = Box.around([*parts, bar] if bar else parts)
    glyphs: list[int] = []
    bars = [bar] if bar else []
    whole = Atom(node, box.x0, box.x1, box.top, box.bottom, like.y, like.size, glyphs, bars=bars)
    for part in parts:
        glyphs += part.glyphs
        bars += part.bars
        whole.is_maths |= part.is_maths
        whole.is_variable |= part.is_variable
        whole.has_maths_letter |= part.has_maths_letter
        whole.is_stack |= part.is_stack
        whole.is_faulty |= part.is_faulty
        whole.depth = part.depth + 1 if part.depth >= whole.depth else whole.depth
    if whole.depth > _DEEPEST:
        whole.node, whole.depth, whole.is_faulty = row(list(leaves_of(node))), 0, True
    return whole


def gap_between(one: Extent, other: Extent) -> float:
    """Returns the horizontal gap between two boxes in points, which is negative if they overlap."""
    return max(one.x0 - other.x1, other.x0 - one.x1)


class Sheet:
    """A page's atoms, indexed by baseline and horizontal centre. Neither may change while an atom is in the index."""

    def __init__(self, atoms: Iterable[Atom]) -> None:
        self._bands: defaultdict[int, list[Atom]] = defaultdict(list)
        for atom in sorted(atoms, key=_place):
            self._bands[int(atom.y // _BAND)].append(atom)
        self._places = defaultdict(list, {at: list(map(_place, band)) for at, band in self._bands.items()})

    def atoms(self) -> list[Atom]:
        return [atom for band in self._bands.values() for atom in band]

    def within(self, x0: float, top: float, x1: float, bottom: float) -> list[Atom]:
        """Returns the atoms whose horizontal centre and baseline are within these bounds."""
        found: list[Atom] = []
        for at in range(int(top // _BAND), int(bottom // _BAND) + 1):
            if places := self._places.get(at):
                found += self._bands[at][bisect.bisect_left(places, 2 * x0) : bisect.bisect(places, 2 * x1)]
        return [atom for atom in found if top <= atom.y <= bottom]

    def holds(self, atom: Atom) -> bool:
        return atom in self.within(atom.middle, atom.y, atom.middle, atom.y)

    def replace(self, parts: Iterable[Atom], *wholes: Atom) -> None:
        for part in parts:
            band, places = self._bands[at := int(part.y // _BAND)], self._places[at]
            index = band.index(part, bisect.bisect_left(places, _place(part)))
            del band[index], places[index]
        for whole in wholes:
            band, places = self._bands[at := int(whole.y // _BAND)], self._places[at]
            band.insert(index := bisect.bisect(places, _place(whole)), whole)
            places.insert(index, _place(whole))

    def stack(self, parts: Iterable[Atom], whole: Atom) -> None:
        """Replaces the parts with the stack that was built from them."""
        whole.is_stack = True
        self.replace(parts, whole)

    def move(self, atom: Atom, y: float, size: float) -> None:
        """Gives a floating atom its baseline and size."""
        self.replace([atom])
        atom.y, atom.size, atom.is_floating = y, size, False
        self.replace([], atom)


def _place(atom: Atom) -> float:
    return atom.x0 + atom.x1
