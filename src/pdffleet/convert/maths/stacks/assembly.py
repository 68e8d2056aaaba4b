"""Builds every stack on a page, from the narrowest to the widest, so that inner stacks are built first."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter, itemgetter

from pdffleet.convert.marks import Box
from pdffleet.convert.maths.atoms import Atom, Sheet
from pdffleet.convert.maths.stacks import accents, brackets, fractions, limits
from pdffleet.convert.maths.stacks.placing import move_to_baseline
from pdffleet.convert.maths.stacks.signs import join_signs
from pdffleet.convert.spatial_index import SpatialIndex

# In points.
_SAME_ENDS = 0.6
_STACK_REACH, _LINE_REACH = 25, 150  # down the page, and along the line
_LATER = 1  # added to a width, for a stack that holds another of the same width

_WIDEST_OPERATOR = 1.5  # ems: an operator counts as no wider, so that it is built before the stack that holds it

_Step = tuple[float, Callable[[], None]]  # the width of a stack, and the function that builds it


def assemble(sheet: Sheet, bars: list[Box]) -> None:
    used = {bar for atom in sheet.atoms() for bar in atom.bars}
    bars = join_signs(sheet, [bar for bar in bars if bar not in used])
    index, atoms = SpatialIndex(bars), sheet.atoms()
    roots = {bar: atom for atom in atoms if atom.node.text == "√" and (bar := _bar_of(atom, index))}
    radicals = set(roots.values())
    steps = [step for atom in atoms if atom not in radicals for step in _steps_for(atom, sheet)]
    steps += [(bar.width + _LATER, partial(fractions.take_root, sheet, atom, bar)) for bar, atom in roots.items()]
    for pair in brackets.pairs_of(list(filter(brackets.is_bracket, atoms))):
        steps.append((_width_between(*pair), partial(brackets.take_brackets, sheet, *pair)))
    steps += [_step_for(bar, sheet, index) for bar in bars if bar not in roots]
    for _, step in sorted(steps, key=itemgetter(0)):
        step()


def _bar_of(radical: Atom, bars: SpatialIndex[Box]) -> Box | None:
    near = bars.meeting(Box(radical.x1, radical.top, radical.x1, radical.top).grown(radical.size / 2, radical.size / 2))
    return min([bar for bar in near if fractions.is_bar_of(radical, bar)], key=attrgetter("width"), default=None)


def _steps_for(atom: Atom, sheet: Sheet) -> Iterator[_Step]:
    """Yields the build steps that an atom needs. Of two accents on one letter, the lower comes first."""
    text, width = atom.node.text, atom.x1 - atom.x0
    if text in accents.MAY_BE_ACCENTS:
        rank = max(width, accents.WIDE * atom.size)  # so that only their heights order ordinary accents
        yield rank / 2 - atom.top / 1e4, partial(_if_still_there, accents.take_accent, sheet, atom)
    elif text in ("⏞", "⏟"):
        yield width + _LATER, partial(_if_still_there, accents.take_brace, sheet, atom)
    elif atom.is_floating and not brackets.is_bracket(atom):
        yield 0, partial(_if_still_there, move_to_baseline, sheet, atom)
    elif atom.node.kind in ("open", "close") and not atom.is_floating:
        yield 0, partial(_if_still_there, brackets.fit_to_script, sheet, atom)
    if limits.takes_limits(atom):
        yield min(width, _WIDEST_OPERATOR * atom.size), partial(_if_still_there, limits.take_limits, sheet, atom)


def _if_still_there(step: Callable[[Sheet, Atom], None], sheet: Sheet, atom: Atom) -> None:
    """Runs the step, unless an earlier step has made the atom part of another."""
    if sheet.holds(atom):
        step(sheet, atom)


def _width_between(opening: Atom | None, closing: Atom | None) -> float:
    """Returns the width by which a pair of brackets is ordered. A lone brace comes last, as its extent is unknown."""
    if opening and closing:
        return closing.x1 - opening.x0 - _LATER
    return math.inf if any(each and each.node.text in ("{", "}") for each in (opening, closing)) else 0


def _step_for(bar: Box, sheet: Sheet, bars: SpatialIndex[Box]) -> _Step:
    """Returns a bar's build step. An overline on a whole numerator is as long as the fraction bar, but comes first."""
    near = [each for each in bars.meeting(bar.grown(_LINE_REACH, _STACK_REACH)) if each != bar]
    beside_bars = [each for each in near if abs(each.top - bar.top) < 1]
    covering = [each for each in near if max(0, each.x0 - bar.x0) + max(0, bar.x1 - each.x1) < _SAME_ENDS]
    wider = [each for each in covering if each.width > bar.width + _SAME_ENDS]
    if len(covering) > len(wider) and not all(fractions.sides_of(sheet, bar, covering)):
        return bar.width, partial(fractions.take_bar, sheet, bar, covering, beside_bars)
    return bar.width + 2 * _LATER, partial(fractions.take_bar, sheet, bar, wider, beside_bars)
