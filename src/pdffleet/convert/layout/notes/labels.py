"""Recognises footnote labels, and splits lines into footnotes at those labels."""

import re
import unicodedata
from collections.abc import Container, Sequence
from typing import NamedTuple

from pdffleet.convert.layout.blocks.breaks import SENTENCE_ENDS, margins_of, wrapped_lines
from pdffleet.convert.layout.blocks.paragraphs import Context, paragraph_of_lines, runs_after
from pdffleet.convert.layout.drafts import Paragraph
from pdffleet.convert.layout.lines import Line, line_of, segments_of
from pdffleet.convert.marks import NARROWEST_GUTTER, Span
from pdffleet.model.content.page import Run

# In ems.
_LOWEST_MARK, _HIGHEST_MARK = 0.15, 0.8  # above the baseline
_SPACE = 0.25

RAISED_FIGURES = "[¹²³⁴-⁹][⁰¹²³⁴-⁹]*"
_SIGNS = r"[*∗]{1,4}|†{1,3}|‡{1,3}|§§?|¶¶?|[⋆★☆]{1,3}|[‖∥#]"
_HALF_RAISED = "[123][⁴-⁹]"  # some fonts map their superscript 0 to 3 to plain digits
LABEL = re.compile(rf"{_HALF_RAISED}|\d{{1,3}}(?!\d)|{RAISED_FIGURES}|{_SIGNS}|[ivx]{{2,4}}\b|[a-z](?![a-z])")
is_mark = re.compile(rf"(?:[\s,\[(]*(?>{LABEL.pattern})[\])]?){{1,6}}[\s,.]*").fullmatch
# A font may have raised glyphs of its own, so that a mark's coordinates put it on the baseline.
BASELINE_MARK = re.compile(
    rf"(?:{RAISED_FIGURES}|[*∗]{{1,3}}|[†‡]|(?:(?<=[a-z]{{3}})|(?<=\w\w[.,;:?”’)])(?<!\d[.,:])|(?<=[.,][”’)])|(?<=\)[.,]))\d{{1,3}})"
    r"(?![.,;:)]?[\w*])"
)
_OPENING = re.compile(rf"[\[(]?({LABEL.pattern})(?:[\])]|\.(?!\d))?+\s*(?=\S)")


class Opening(NamedTuple):
    label: str
    length: int  # characters, including the label's brackets and the space after it
    is_raised: bool


def plain_label(printed: str) -> str:
    """Returns a label in normalised form, since a mark and its footnote may use different fonts."""
    return unicodedata.normalize("NFKC", printed).replace("∗", "*")


def is_raised(mark: Span, text: Span) -> bool:
    return mark.size < text.size and _LOWEST_MARK * text.size < text.y - mark.y < _HIGHEST_MARK * text.size


def opening(text: str, runs: Sequence[Run] = ()) -> Opening | None:
    """Returns the footnote label that a line starts with, or None."""
    if len(runs) > 1 and runs[0].style.shift > 0:
        found = LABEL.search(runs[0].text) if is_mark(runs[0].text) else None
        return found and Opening(plain_label(found[0]), len(text) - len(text[len(runs[0].text) :].lstrip()), True)
    if not (found := _OPENING.match(text)) or (found[1].isalpha() and text[found.end()].islower()):
        return None
    return Opening(plain_label(found[1]), found.end(), found[1].isdigit() and not found[1][0].isdecimal())


def notes_of(lines: list[Line], marked: Container[str], context: Context) -> list[Paragraph]:
    """Splits the lines into footnotes. Text before the first label becomes a footnote without a label.

    `marked` holds the labels whose marks occur in the text.
    """
    margins = margins_of(lines)
    parts = [part for line in lines for part in _run_in_parts(line, marked, context)]
    groups: list[tuple[Opening | None, list[Line]]] = []
    for part in parts:
        own = opening(part.text, part.runs)
        if not groups:
            groups.append(
                (
                    own if own and (own.is_raised or own.label in marked or part.text[own.length].isupper()) else None,
                    [part],
                )
            )
        elif own and (own.is_raised or _starts_note(own, groups[-1][0], groups[-1][1][-1], marked, margins[1])):
            groups.append((own, [part]))
        else:
            groups[-1][1].append(part)
    return [_note(own, group, wrapped_lines(group, margins), context) for own, group in groups]


def _starts_note(own: Opening, previous: Opening | None, above: Line, marked: Container[str], right: float) -> bool:
    """Returns whether a label on the baseline starts a footnote, and is not a number in a wrapped sentence."""
    has_ended = not above.text[-1].isalnum() or "/" in above.segments[-1].last_word or above.x1 < right - 2 * above.size
    if not (previous and previous.label.isdecimal() and own.label.isdecimal()):
        return has_ended and own.label in marked
    is_next = int(own.label) == int(previous.label) + 1 and not previous.is_raised
    return is_next and (has_ended or own.label in marked)


def _run_in_parts(line: Line, marked: Container[str], context: Context) -> list[Line]:
    """Splits a line before each label inside it, for footnotes that are run together or printed side by side."""
    spans, cuts = line.spans, [0]
    for at in range(2, len(spans) - 1):
        span, gap = spans[at], (spans[at].x0 - spans[at - 1].x1) / line.size
        is_label = is_raised(span, spans[at + 1]) and gap > max(_SPACE, (spans[at + 1].x0 - span.x1) / line.size - 0.1)
        if (is_label or gap > NARROWEST_GUTTER) and LABEL.fullmatch(span.text) and plain_label(span.text) in marked:
            cuts.append(at)
    parts = [spans[start:end] for start, end in zip(cuts, [*cuts[1:], None], strict=True)]
    return [line_of(segments_of(part), context.right_to_left) for part in parts] if len(parts) > 1 else [line]


def _note(own: Opening | None, lines: list[Line], wrapped: list[bool], context: Context) -> Paragraph:
    for at, line in enumerate(lines[:-1]):
        wrapped[at] |= not line.text.endswith(SENTENCE_ENDS)
    note = paragraph_of_lines(lines, wrapped, context)
    note.purpose = "footnote"
    if own:
        note.label, note.lines[0] = own.label, runs_after(note.lines[0], own.length)
    return note
