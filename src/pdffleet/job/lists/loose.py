"""One line of `operation, source`, however it was typed or saved."""

import csv
import re
from collections.abc import Iterator, Sequence

from pdffleet.job.lists.entry import Entry, bad, entries, unknown_operation
from pdffleet.job.lists.text import LONGEST_LINE
from pdffleet.model import Operation, operation_named

_INVISIBLE = "\u200b\u200c\u200d\u200e\u200f\u202a\u202c\u2060\ufeff\x1a"
_SPACES = (
    " \t\n\r\v\f\x85\xa0\u1680\u202f\u205f\u2028\u2029\u3000" + "".join(map(chr, range(0x2000, 0x200B))) + _INVISIBLE
)
_QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’", "<": ">"}
_CLEAN = re.compile(r"(ToImage|ToText|ToHTML)\t([^\s\"'“‘<]\S*[\w/=])")
_NOTHING = re.compile(
    rf"[{_SPACES},;\"]*(#(?!N/A|REF!|VALUE!|NAME\?).*|```\w*\s*)?", re.DOTALL
)  # Excel's errors are no comments
_FIRST_WORD = re.compile(rf"[{_SPACES},;|\"'“‘]*([^{_SPACES},;|\"'”’]*)[\"'”’]?([{_SPACES},;|]*)")
LOOKS_LIKE_SOURCE = re.compile(r"(?i)://|\.pdf\b")


def is_blank(text: str) -> bool:
    """Or a comment, a spreadsheet's empty row, or the fence around a list pasted from Markdown."""
    return bool(_NOTHING.fullmatch(text))


def trim(cell: str) -> str:
    cell = cell.strip(_SPACES)
    if len(cell) > 1 and _QUOTES.get(cell[0]) == cell[-1]:
        return cell[1:-1].strip(_SPACES)
    return cell


def cells_of(text: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True)) if '"' in text else None
    except csv.Error:
        cells = None
    return [trim(cell) for cell in cells or text.split(delimiter)]


def too_long(number: int, text: str) -> Entry:
    return bad(
        number, text, f"The line is longer than the limit of {LONGEST_LINE:,} characters; are line breaks missing?"
    )


def parse(number: int, text: str, defaults: tuple[Operation, ...], base: str) -> Iterator[Entry]:
    if len(text) > LONGEST_LINE:
        if not text.startswith("#"):
            yield too_long(number, text)
    elif clean := _CLEAN.fullmatch(text):
        yield from entries(number, [clean[1]], clean[2], base)  # type: ignore[list-item]
    elif not is_blank(text):
        yield from _parse_untidy(number, text.strip(_SPACES), defaults, base)


def _parse_untidy(number: int, text: str, defaults: tuple[Operation, ...], base: str) -> Iterator[Entry]:
    if text[0] == '"' and len(whole := [cell for cell in cells_of(text.rstrip(",;"), ",") if cell]) == 1:
        if operation_named(_first_word(whole[0])[0]):  # a spreadsheet took the line for one cell
            text = whole[0]
    word, delimiter, rest = _first_word(text)
    if operation := operation_named(word):
        yield from _with_source(number, [operation], rest, delimiter, base)
        return
    for separator in "\t,; ":
        front, _, last = text.rstrip(",;").rpartition(separator)
        if front and (operation := operation_named(trim(last))):  # the columns are the other way round
            yield from _with_source(number, [operation], front, separator.replace(" ", "\t"), base)
            return
    stands_before_source = not LOOKS_LIKE_SOURCE.search(word) and ("\t" in text or "://" in rest)
    if defaults and not stands_before_source:
        yield from _with_source(number, defaults, text.lstrip(",;"), "\t", base)
    elif rest and (stands_before_source or (word.isalpha() and LOOKS_LIKE_SOURCE.search(rest))):
        yield bad(number, trim(rest), unknown_operation(word))
    elif LOOKS_LIKE_SOURCE.search(text):
        yield bad(number, text, "There is no operation; put one and a tab before the link, or pass --op ToText.")
    else:
        yield bad(number, text, "Expected an operation (ToImage, ToText or ToHTML), a tab and a link.")


def _first_word(text: str) -> tuple[str, str, str]:
    """The word, the delimiter that the line seems to use, and the rest."""
    found = _FIRST_WORD.match(text)
    assert found
    delimiter = next((mark for mark in "\t,;|" if mark in found[2]), "\t")
    return found[1], delimiter, text[found.end() :]


def _with_source(number: int, operations: Sequence[Operation], text: str, delimiter: str, base: str) -> Iterator[Entry]:
    text = re.sub(r"(?i)(?<=\.pdf)[,;]+$|(?<=\")[,;]+$|(?<=\.pdf)\s+#.*", "", text)
    cells = [cell for cell in cells_of(text, delimiter) if cell] or [""]
    if len(cells) > 1:
        # A list typed by hand does not quote a link that has a comma in it.
        whole = text.rstrip(delimiter + _SPACES)
        if delimiter == "\t" or '"' in text or cells[0].lower().endswith(".pdf") or whole.count("://") > 1:
            problem = "The line has cells after its link; remove them, or add a header that names the columns."
            yield from (bad(number, whole, problem, operation) for operation in operations)
            return
        cells = [whole]
    yield from entries(number, operations, cells[0], base)
