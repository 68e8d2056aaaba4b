"""Reads a text list: plain lines, JSON Lines, or CSV under a header."""

import contextlib
import csv
import itertools
import re
from collections.abc import Iterator

from pdffleet.inputs.entry import EntryMaker, bad, too_long
from pdffleet.inputs.lists import header, loose
from pdffleet.inputs.lists.cells import SPACES, Row, cut, why_empty
from pdffleet.inputs.lists.columns import Columns, columns_of
from pdffleet.inputs.lists.json_array import DECODER
from pdffleet.inputs.lists.text import LONGEST_LINE, Line
from pdffleet.model.entry import Entry

_SEP_LINE = re.compile(r'(?i)"?sep=.?"?[,;\s]*')  # Excel's "sep=;" line, which declares the delimiter


def read(lines: Iterator[Line], maker: EntryMaker) -> Iterator[Entry]:
    head = list(itertools.islice(lines, header.HEAD))
    if _is_json_lines(head):
        yield from _read_json_lines(head, lines, maker)
        return
    if head and _SEP_LINE.fullmatch(head[0][1]):
        maker.skip(1, "comment", head.pop(0)[1])

    short = list(itertools.takewhile(lambda line: len(line[1]) <= LONGEST_LINE, head))

    def rows_from(top: Row) -> Iterator[list[str]]:
        below = (text + "\n" for number, text in short if number >= top.number and text)
        with contextlib.suppress(csv.Error):  # a stray quote makes a cell too long
            yield from csv.reader(below, delimiter=_delimiter(top.text), skipinitialspace=True)

    rest, heading = itertools.chain(head, lines), None
    if found := header.read([Row(number, text, _cells(text)) for number, text in short], rows_from, maker):
        top, columns = found
        rest = itertools.chain((line for line in head if line[0] > top.number), lines)
        heading = top.text.lstrip("\ufeff")
        has_other_columns = sum(map(bool, columns.names)) > (1 if columns.operation is None else 2)
        if has_other_columns or maker.options.url_column or maker.options.keep:
            yield from _read_table(rest, heading, columns, maker)
            return
    for number, text in rest:
        if heading and text.lstrip("\ufeff") == heading:  # concatenated lists repeat the header
            maker.skip(number, "header", text)
        else:
            yield from loose.parse(number, text, maker)


def _is_json_lines(head: list[Line]) -> bool:
    others = [text for _, text in head if not _object(text)]
    return len(others) < len(head) and not any(loose.operation_and_rest(text) for text in others if "{" not in text)


def _read_json_lines(head: list[Line], lines: Iterator[Line], maker: EntryMaker) -> Iterator[Entry]:
    columns = columns_of([record for _, text in head if (record := _object(text))], maker)
    for number, text in itertools.chain(head, lines):
        if (record := _object(text)) is not None:
            yield from columns.entries_of_record(number, record)
        elif reason := why_empty(text):
            maker.skip(number, reason, text)
        elif len(text) > LONGEST_LINE:
            yield too_long(number, text)
        else:
            yield bad(number, text, 'The line is not a JSON object, such as {"url": "https://…"}.')


def _object(text: str) -> dict[str, object] | None:
    if len(text) > LONGEST_LINE or not (text := text.strip(SPACES)).startswith("{"):
        return None
    try:
        record: dict[str, object] = DECODER.decode(text)
    except (ValueError, RecursionError):
        return None
    return record


def _delimiter(text: str) -> str:
    """Returns the delimiter that gives the most cells."""
    return max("\t,;|", key=lambda mark: len(cut(text, mark)))


def _cells(text: str) -> list[str]:
    cells = cut(text, _delimiter(text))
    typed = cut("\t".join(text.split()), "\t")  # as in "operation url"
    return typed if len(cells) == 1 and len(typed) == 2 and typed[0].lower().startswith("op") else cells


def _read_table(lines: Iterator[Line], heading: str, columns: Columns, maker: EntryMaker) -> Iterator[Entry]:
    delimiter = _delimiter(heading)
    dialect = csv.reader([], delimiter=delimiter, skipinitialspace=delimiter != "\t").dialect
    opens_with_data = maker.options.url_column or 0 not in (columns.source, columns.operation)
    unread: list[Line] = []  # a stack of the lines consumed after a stray quote, the next one last
    while line := unread.pop() if unread else next(lines, None):
        number, text = line
        # In a catalogue, #12 may be an ID.
        is_id = opens_with_data and text[:1] == "#" and text[1:2] != " " and delimiter in text
        if reason := "header" if text.lstrip("\ufeff") == heading else not is_id and why_empty(text):
            maker.skip(number, reason, text)
        elif len(text) > LONGEST_LINE:
            yield too_long(number, text)
        elif not (cells := next(csv.reader([text + "\n"], dialect)))[-1].endswith("\n"):
            yield from columns.entries(number, cells)
        elif not unread and (cells := _multiline_row(text, lines, delimiter, unread)):
            yield from columns.entries(number, cells)
            while unread:
                more, text = unread.pop()
                maker.skip(more, "part of the row above", text)
        else:
            yield bad(number, text, "A quotation mark is opened and never closed.")


def _multiline_row(first: str, lines: Iterator[Line], delimiter: str, taken: list[Line]) -> list[str]:
    """Returns the cells of a row whose quoted cell spans lines, or [] for a stray quote. Adds the lines to `taken`."""

    def feed() -> Iterator[str]:
        length = len(first)
        yield first + "\n"
        for line in lines:
            taken.append(line)
            if (length := length + 1 + len(line[1])) > LONGEST_LINE:
                return
            yield line[1] + "\n"

    try:
        return next(csv.reader(feed(), delimiter=delimiter, skipinitialspace=delimiter != "\t", strict=True))
    except csv.Error:
        return []
    finally:
        taken.reverse()
