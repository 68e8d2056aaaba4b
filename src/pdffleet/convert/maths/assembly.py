"""Builds every stack on a page, from the narrowest to the widest, so that each finds those inside it done."""

import functools
import math
from collections.abc import Callable

from pdffleet.convert.marks import Box
from pdffleet.convert.maths import brackets, stacks
from pdffleet.convert.maths.atoms import Atom, Sheet
from pdffleet.convert.maths.signs import join_signs
from pdffleet.convert.maths.symbols import ACCENT_GLYPHS
from pdffleet.convert.spatial_index import SpatialIndex

_SAME_ENDS = 0.6  # points
_TWIN_REACH, _LINE_REACH = 25, 150  # points, down the page and along the line
_LIMIT_WIDTH = 1.5  # ems that an operator is taken to have, so that a small fraction in its limit comes first

_Step = tuple[float, Callable[[], None]]  # with the width of what it builds


def assemble(sheet: Sheet, bars: list[Box]) -> None:
    used = {bar for atom in sheet.atoms() for bar in atom.bars}
    bars = join_signs(sheet, [bar for bar in bars if bar not in used])
    index, atoms = SpatialIndex(bars), sheet.atoms()
    steps: list[_Step] = []
    vincula = set()
    for atom in atoms:
        text, width = atom.node.text, atom.x1 - atom.x0
        if text == "√":
            near = index.meeting(Box(atom.x1, atom.top, atom.x1, atom.top).grown(atom.size / 2, atom.size / 2))
            if bar := min(
                [bar for bar in near if stacks.is_vinculum(bar, atom)], key=lambda bar: bar.width, default=None
            ):
                vincula.add(bar)
                steps.append((bar.width + 1, functools.partial(stacks.take_root, sheet, atom, bar)))
            elif atom.is_floating:
                stacks.settle(sheet, atom)
            continue
        if text in ACCENT_GLYPHS or text in ("→", "⟶", "←", "⟵", "∼"):
            steps.append((width / 2 - atom.top / 1e4, _on(sheet, atom, stacks.take_accent)))
        elif text in ("⏞", "⏟"):
            steps.append((width + 1, _on(sheet, atom, stacks.take_brace)))
        elif atom.is_floating and not brackets.is_bracket(atom):
            steps.append((0, _on(sheet, atom, stacks.settle)))
        if stacks.takes_limits(atom):
            steps.append((min(width, atom.size * _LIMIT_WIDTH), _on(sheet, atom, stacks.take_limits)))
    for opening, closing in brackets.pairs_of(list(filter(brackets.is_bracket, atoms))):
        width = _width_between(opening, closing)
        steps.append((width, functools.partial(brackets.take_brackets, sheet, opening, closing)))
    steps += [_step_for(sheet, bar, index) for bar in bars if bar not in vincula]
    for _, step in sorted(steps, key=lambda step: step[0]):
        step()


def _on(sheet: Sheet, atom: Atom, step: Callable[[Sheet, Atom], None]) -> Callable[[], None]:
    """By the time of its step, an atom may be part of another."""
    return lambda: step(sheet, atom) if sheet.holds(atom) else None


def _width_between(opening: Atom | None, closing: Atom | None) -> float:
    if opening and closing:
        return closing.x1 - opening.x0 - 1
    return math.inf if any(each and each.node.text in "{}" for each in (opening, closing)) else 0


def _step_for(sheet: Sheet, bar: Box, index: SpatialIndex[Box]) -> _Step:
    """A line over a whole numerator is as long as the fraction's bar, and must come before it."""
    near = index.meeting(bar.grown(_LINE_REACH, _TWIN_REACH))
    twins = [each for each in near if each != bar and abs(each.x0 - bar.x0) + abs(each.x1 - bar.x1) < _SAME_ENDS]
    level = [each for each in near if each != bar and abs(each.top - bar.top) < 1]
    is_line = twins and not all(stacks.sides_of(sheet, bar, twins))
    take = functools.partial(stacks.take_bar, sheet, bar, twins if is_line else [], level)
    return bar.width + (0 if is_line else 2), take
