"""Replaces each formula's glyphs with one span, so that layout treats a formula as a word."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from pdffleet.convert.characters import LOST, clean
from pdffleet.convert.marks import NARROWEST_GUTTER, Box, FormulaSpan, Span
from pdffleet.convert.maths.atoms import SCRIPT_SIZE, Atom, gap_between
from pdffleet.convert.sequences import runs_of
from pdffleet.model.content.formula import NO_BRACKET, QUAD, THIN, Node
from pdffleet.model.content.formula_text import text_of_formula
from pdffleet.model.content.page import PLAIN, Formula, Style

# In ems.
_SPACE = 0.15
_ROOM = 0.3  # the gap that a script or an italic letter may leave before punctuation


def with_formulas(spans: list[Span], found: list[tuple[Atom, list[Atom]]]) -> list[Span]:
    """Returns the spans with each formula in place of its first glyph. Spans that a formula overlaps are split.

    `found` pairs each formula with the atoms beside it.
    """
    owners = {index: whole for whole, _ in found for index in whole.glyphs}
    rows = dict(found)
    parts: list[Span] = []
    for span in spans:
        if owners.keys().isdisjoint(range(span.start, span.end)):
            parts.append(span)
            continue
        for part in _cut(span, owners):
            if not (whole := owners.get(part.start)):
                parts.append(part)
            elif whole in rows:
                parts.append(_span_of(whole, rows.pop(whole), part))
    parts = _in_their_lines(parts)
    for previous, part in itertools.pairwise(parts):
        if type(previous) is FormulaSpan and part.text[0] in ".,;:)" and 0 < part.x0 - previous.x1 < _ROOM * part.size:
            previous.x1 = part.x0
        if type(previous) is FormulaSpan or type(part) is FormulaSpan:
            follows_word = type(previous) is not FormulaSpan and previous.text[-2:].isalpha() and part.spaced
            part.spaced = not -1 < (part.x0 - previous.x1) / part.size < (0 if follows_word else _SPACE)
    return parts


def as_word(tree: Node, serial: int = 0) -> Formula:
    """Returns the formula with placeholder text that has no spaces, so that layout keeps it whole."""
    return Formula(tree, "".join(text_of_formula(tree).split()), serial)


def symbols_of(formula: Atom) -> str:
    """Returns the symbols of a formula that could not be parsed, as text that implies no structure."""
    return " ".join(filter(None, [clean(text).strip(f" {LOST}{QUAD}{THIN}") for text in _texts(formula.node)])) or LOST


def _texts(node: Node) -> Iterator[str]:
    """Yields a node's symbols, brackets and accents. A root gets brackets, or its extent would be misread."""
    marks = node.text.replace(NO_BRACKET, " ") if node.kind == "fenced" else ("√(", ")") * (node.kind == "root")
    yield from marks[:1]
    for part in node.parts:
        yield from _texts(part)
    yield from marks[1:]
    if node.kind in ("over", "under") or not node.parts:
        yield node.text


def _cut(span: Span, owners: dict[int, Atom]) -> Iterator[Span]:
    """Yields the parts of a span, each wholly inside one formula or outside all."""
    if len(set(map(owners.get, range(span.start, span.end)))) == 1:
        yield span
    elif span.has_spaces:
        for word in span.words():
            yield from _cut(word, owners)
    else:
        runs = runs_of(span.glyphs(), lambda run, glyph: owners.get(glyph.start) is owners.get(run[0].start))
        for run in runs:
            first, last, text = run[0], run[-1], clean("".join([glyph.text for glyph in run])).replace(LOST, "")
            if text or first.start in owners:
                spaced = span.spaced and run is runs[0]
                yield replace(span, text=text, x0=first.x0, x1=last.x1, start=first.start, end=last.end, spaced=spaced)


def _span_of(whole: Atom, row: list[Atom], first: Span) -> FormulaSpan:
    """Returns a formula's span, styled like the prose beside it, so that a heading or a paragraph stays whole."""
    words = [term for term in row if term.is_word and term.prose and gap_between(term, whole) > 0]
    nearest = min(words, key=lambda word: gap_between(word, whole), default=None)
    like = nearest.prose if nearest else None
    style, size = (Style(like.style.bold, like.style.italic), like.size) if like else (PLAIN, whole.size)
    if whole.is_faulty:
        text = symbols_of(whole)
    else:
        formula = as_word(whole.node, first.start)
        text, style = formula.text, replace(style, formula=formula)
    size = size if size > whole.size * SCRIPT_SIZE**3 else whole.size
    rest = first.angle, first.tag, (like or first).font, (like or first).colour, first.start, first.start
    place = whole.x0, whole.x1, whole.y
    return FormulaSpan(text, *place, size, style, first.spaced, *rest, box=Box.around([whole]), indexes=whole.glyphs)


def _in_their_lines(spans: list[Span]) -> list[Span]:
    """Returns the spans with each formula next to its neighbour, since LibreOffice draws it after the paragraph."""
    trios = zip([None, *spans], spans, [*spans[1:], None], strict=False)
    lone = [
        each
        for before, each, after in trios
        if type(each) is FormulaSpan and not (_touch(before, each) or _touch(each, after))
    ]
    if not lone:
        return spans
    lines: defaultdict[int, list[Span]] = defaultdict(list)
    for span in spans:
        if type(span) is not FormulaSpan:
            lines[round(span.y)].append(span)
    places: dict[Span, float] = {span: at for at, span in enumerate(spans)}
    for formula in lone:
        line = [span for step in (0, -1, 1) for span in lines.get(round(formula.y) + step, ())]
        if neighbour := next((each for each in line if _touch(each, formula) or _touch(formula, each)), None):
            places[formula] = places[neighbour] + (0.5 if neighbour.x0 < formula.x0 else -0.5)
            formula.tag = neighbour.tag
    return sorted(spans, key=places.__getitem__)


def _touch(left: Span | None, right: Span | None) -> bool:
    if not (left and right):
        return False
    return abs(left.y - right.y) < left.size / 2 and -_SPACE < (right.x0 - left.x1) / left.size < NARROWEST_GUTTER
