"""A text list, with or without a header, and a title above that."""

import csv
import itertools
from collections import deque
from collections.abc import Iterator

from pdffleet.errors import UsageError
from pdffleet.job.lists import loose
from pdffleet.job.lists.columns import Columns, no_such_column
from pdffleet.job.lists.entry import Entry, bad, default_operations
from pdffleet.job.lists.text import LONGEST_LINE, Line
from pdffleet.model import operation_named
from pdffleet.settings import Settings

_HEADER_WITHIN = 100  # lines


def read(lines: Iterator[Line], settings: Settings, base: str) -> Iterator[Entry]:
    defaults = default_operations(settings.op)
    head = list(itertools.islice(lines, _HEADER_WITHIN))
    if head and head[0][1].strip('"').lower().startswith("sep="):  # Excel's note to itself
        del head[0]
    header = None
    if found := _find_header(head, settings):
        at, columns, delimiter = found
        header, head = head[at][1].lstrip("\ufeff"), head[at + 1 :]
        if settings.url_column or settings.keep or sum(map(bool, columns.names)) > 1 + (columns.operation is not None):
            yield from _read_table(itertools.chain(head, lines), header, columns, delimiter, settings, base)
            return
    elif settings.url_column or settings.keep:
        first = next((text for _, text in head if not loose.is_blank(text)), "")
        option, name = ("--url-column", settings.url_column) if settings.url_column else ("--keep", settings.keep[0])
        raise UsageError(no_such_column(option, name, max((loose.cells_of(first, mark) for mark in ",;\t"), key=len)))
    for number, text in itertools.chain(head, lines):
        if header is None or text.lstrip("\ufeff") != header:  # lists that were joined repeat it
            yield from loose.parse(number, text, defaults, base)


def _find_header(head: list[Line], settings: Settings) -> tuple[int, Columns, str] | None:
    """What stands above a header is a title, so the search ends at the first line that could be work."""
    for at, (_, text) in enumerate(head):
        if len(text) > LONGEST_LINE:
            return None
        if loose.is_blank(text) and not text.startswith(("#,", "#;", "#\t")):
            continue
        spaced = "\t".join(text.split())
        ways = [(loose.cells_of(text, mark), mark) for mark in "\t,;|"]
        ways.sort(key=lambda way: -len(way[0]))
        if len(ways[0][0]) == 1 and len(two := loose.cells_of(spaced, "\t")) == 2 and two[0].lower().startswith("op"):
            ways.insert(0, (two, "\t"))
        names, delimiter = ways[0]
        if columns := Columns.from_header(names, settings):
            return at, columns, delimiter
        if not settings.url_column and _could_be_work(text, names):
            return None
    return None


def _could_be_work(text: str, cells: list[str]) -> bool:
    first = (text.split() or [""])[0]
    if any(operation_named(cell) for cell in [first, *cells]):
        return True
    return any(loose.LOOKS_LIKE_SOURCE.search(cell) and " " not in cell for cell in cells)


def _read_table(
    lines: Iterator[Line], header: str, columns: Columns, delimiter: str, settings: Settings, base: str
) -> Iterator[Entry]:
    unread: deque[Line] = deque()

    def take() -> Line | None:
        return unread.popleft() if unread else next(lines, None)

    while line := take():
        number, text = line
        # In a catalogue, #12 may be an id.
        is_id = bool(settings.url_column) and text[:1] == "#" and text[1:2] != " " and delimiter in text
        if (loose.is_blank(text) and not is_id) or text.lstrip("\ufeff") == header:
            continue
        taken: list[Line] = []
        while len(text) <= LONGEST_LINE and (row := _row(text, delimiter)) is None and (more := take()):
            taken.append(more)  # a quoted cell may run over several lines
            text += "\n" + more[1]
        if len(text) <= LONGEST_LINE and row:
            yield from columns.entries(number, row, base)
            continue
        unread.extendleft(reversed(taken))  # one stray quote must not swallow the lines after it
        if len(line[1]) > LONGEST_LINE:
            yield loose.too_long(*line)
        elif taken or row is None:
            yield bad(*line, "A quotation mark is opened and never closed.")
        else:
            yield from columns.entries(number, loose.cells_of(text, delimiter), base)


def _row(text: str, delimiter: str) -> list[str] | None:
    """None where a quote is still open, and empty where the quoting is wrong."""
    try:
        return next(csv.reader([text], delimiter=delimiter, skipinitialspace=delimiter != "\t", strict=True))
    except csv.Error as error:
        return None if "unexpected end" in str(error) else []
