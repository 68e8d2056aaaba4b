"""Links footnotes to their marks. Endnotes, and footnotes on another page than their marks, stay unlinked."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pdffleet.convert.layout.blocks.paragraphs import Context
from pdffleet.convert.layout.drafts import Block, Paragraph, Table, paragraphs_in
from pdffleet.convert.layout.lines import line_of
from pdffleet.convert.layout.notes.labels import BASELINE_MARK, LABEL, is_mark, notes_of, opening, plain_label
from pdffleet.model.content.page import Run

_REACH = 4  # ems from a table down to its notes
_CONTEXT = 12  # characters before a mark
_SIGNIFICANCE = re.compile(r"(?i)p\b[-a-z ]{0,8}[<≤=]|significan")  # the stars of such a note are part of the data
_TAKES_A_POWER = re.compile(r"(?:\b(?:[^\W\d]|\d\d?|[kcmdµμn]m|ft|sin|cos|tan|log)|\d[^\W\d]{1,2}|[|‖])$")
_TAKES_A_MARK = re.compile(r"""(?:[^\W\d]{2}[)\]]?|\d{4}\)?|[.,;:!?"”’'»。，、]\)?) ?$""")
_SIGNS = ("−", "+")  # these can start an exponent
_LIKELY, _POSSIBLE, _ON_BASELINE, _UNLIKELY = 3, 2, 1, 0


class _Mark(NamedTuple):
    line: list[Run]
    run: Run
    start: int
    end: int
    likelihood: int


def with_footnotes(body: list[Block], notes: Sequence[Paragraph], page: int, context: Context) -> list[Block]:
    """Returns the body and then the page's notes, with their marks linked. A table's own notes follow that table."""
    anchors = (f"note-{page}-{count}" for count in itertools.count(1))
    blocks: list[Block] = []
    table: Table | None = None  # the table whose notes may come next
    for block in body:
        if table and isinstance(block, Paragraph) and (own := _notes_of_table(block, table, context)):
            _link(own, [table], anchors, is_repeated=True)
            blocks += own
            continue
        blocks.append(block)
        if isinstance(block, Table):
            table = block
            if own := _standing_under(table, notes):
                _link(own, [table], anchors, is_repeated=True)
                blocks += own
                notes = [note for note in notes if note not in own]
        elif table and not (isinstance(block, Paragraph) and block.box.top - table.box.bottom < _REACH * block.size):
            table = None
    if notes:
        _link(notes, blocks, anchors, is_repeated=False)
    return [*blocks, *notes]


def _standing_under(table: Table, notes: Sequence[Paragraph]) -> list[Paragraph]:
    """Returns the page's footnotes that belong to a table, for a table at the foot of a column."""
    own, above, marked = [], table.box, _marks_in([table]) if notes else {}
    for note in notes:
        if note.label in marked and above.grown(0, _REACH * note.size).meets(note.box):
            own.append(note)
            above = note.box
    return own


def _notes_of_table(paragraph: Paragraph, table: Table, context: Context) -> list[Paragraph]:
    if paragraph.purpose != "paragraph" or paragraph.heading or not LABEL.match(paragraph.text.lstrip("([")):
        return []
    if paragraph.text[0] in "*∗" and _SIGNIFICANCE.search(paragraph.text):
        return []
    lines = [line_of(line.segments, context.right_to_left) for line in paragraph.printed]  # joining changed the runs
    marked = _marks_in([table])
    own = opening(lines[0].text, lines[0].runs)
    if not own or own.label not in marked or (own.label.isalnum() and not own.is_raised):
        return []
    return notes_of(lines, marked, context)


def _link(notes: Sequence[Paragraph], blocks: list[Block], anchors: Iterator[str], is_repeated: bool) -> None:
    """Gives each note an anchor and links its likeliest marks to it. With `is_repeated`, a note may have many marks."""
    marks, chosen = _marks_in(blocks), []
    for note in notes:
        if own := marks.pop(note.label, None):
            best = max([mark.likelihood for mark in own])
            own = own if is_repeated and not note.label.isdecimal() else [m for m in own if m.likelihood == best]
            note.anchor = next(anchors)
            chosen += [(mark, note.anchor) for mark in (own if is_repeated or best == _LIKELY else own[-1:])]
    for (line, run, start, end, _), anchor in sorted(chosen, key=lambda each: -each[0].start):
        at = next(at for at, each in enumerate(line) if each is run)
        parts = [Run(run.text[start:end], run.style, f"#{anchor}"), Run(run.text[end:], run.style)]
        run.text = run.text[:start]
        line[at : at + 1] = [part for part in (run, *parts) if part.text]


def _marks_in(blocks: list[Block]) -> dict[str, list[_Mark]]:
    """Returns the possible footnote marks in the blocks, by label."""
    marks: defaultdict[str, list[_Mark]] = defaultdict(list)
    for line in [line for each in paragraphs_in(blocks) if each.purpose != "code" for line in each.lines]:
        before = ""
        for run in line:
            if run.style.shift > 0 and not before and len(line) > 1:  # an affiliation: the marks before it refer to it
                marks.pop(plain_label(run.text.strip()), None)
            elif not (run.link or run.style.formula):
                is_raised = run.style.shift > 0 and is_mark(run.text)
                for found in (LABEL if is_raised else BASELINE_MARK).finditer(run.text):
                    likelihood = _likelihood(before) if is_raised else _ON_BASELINE
                    end = found.end() + (
                        run.text.startswith(")", found.end()) and bool(is_raised) and "(" not in run.text
                    )
                    marks[plain_label(found[0])].append(_Mark(line, run, found.start(), end, likelihood))
            is_passed_over = run.style.shift > 0 and before and not run.text.endswith(_SIGNS)
            before = before if is_passed_over else (before + run.text)[-_CONTEXT:]
    return marks


def _likelihood(before: str) -> int:
    """Returns how likely it is that a superscript after this text is a footnote mark and not an exponent."""
    if _TAKES_A_POWER.search(before) or before.endswith(_SIGNS):
        return _UNLIKELY
    return _LIKELY if _TAKES_A_MARK.search(before) else _POSSIBLE
