"""Parses one `operation, source` line leniently, however it was typed or saved."""

import re
from collections.abc import Sequence

from pdffleet.inputs.entry import EntryMaker, bad, too_long, unknown_operation
from pdffleet.inputs.lists.cells import SPACES, cut, trim, why_empty
from pdffleet.inputs.lists.spelling import mentions_source
from pdffleet.inputs.lists.text import LONGEST_LINE
from pdffleet.model.entry import Entry
from pdffleet.model.formats import ANY_OPERATION, FORMATS, Operation, operation_named

# Most lines match one of these two patterns, and need no further parsing.
_CLEAN = re.compile(f"({'|'.join(FORMATS)})" + r"\t([^\s\"'“‘<]\S*[\w/=])")
_BARE = re.compile(r"(?![Tt][Oo]| )(https?://[\w./:%?&=~+-]+|[\w ./-]+\.pdf)", re.A)
_FIRST_WORD = re.compile(rf"[{SPACES},;|\"'“‘]*([^{SPACES},;|\"'”’]*)[\"'”’]?([{SPACES},;|]*)")
_AFTER_SOURCE = re.compile(r"(?i)(?<=\.pdf)[,;]++$|(?<=\")[,;]++$|(?<=\.pdf)\s++#.*")  # empty cells, or a comment


def parse(number: int, text: str, maker: EntryMaker) -> list[Entry]:
    if len(text) > LONGEST_LINE and not text.startswith("#"):
        return [too_long(number, text)]
    if clean := _CLEAN.fullmatch(text):
        return maker.entries(number, [clean[1]], clean[2])
    if maker.defaults and _BARE.fullmatch(text):
        return maker.entries(number, maker.defaults, text)
    if reason := why_empty(text):
        maker.skip(number, reason, text)
        return []
    text = text.strip(SPACES)
    if named := operation_and_rest(text):
        return _entries(number, [named[0]], named[1], named[2], maker)
    word, _, rest = _first_word(text)
    is_split = bool(maker.options.split and maker.options.split in text)
    is_misspelt = not mentions_source(word) and ("\t" in text or ("://" in rest and not is_split))
    if maker.defaults and not is_misspelt:
        return _entries(number, maker.defaults, text.lstrip(",;"), "\t", maker)
    if rest and (is_misspelt or (word.isalpha() and mentions_source(rest))):
        return [bad(number, trim(rest), unknown_operation(word))]
    if mentions_source(text):
        return [bad(number, text, "There is no operation; put one and a tab before the link, or pass --op ToText.")]
    return [bad(number, text, f"Expected an operation ({ANY_OPERATION}), a tab and a link.")]


def operation_and_rest(text: str) -> tuple[Operation, str, str] | None:
    """Returns the operation at either end of a line, the rest of the line, and its delimiter."""
    if text.startswith('"') and len(whole := list(filter(None, cut(text.rstrip(",;"), ",")))) == 1:
        if operation_named(_first_word(whole[0])[0]):  # a spreadsheet saved the whole line as one cell
            text = whole[0]
    word, delimiter, rest = _first_word(text)
    if operation := operation_named(word):
        return operation, rest, delimiter
    for separator in "\t,; ":
        front, _, last = text.rstrip(",;").rpartition(separator)
        if front and (operation := operation_named(trim(last))):
            return operation, front, separator.replace(" ", "\t")
    return None


def _first_word(text: str) -> tuple[str, str, str]:
    """Returns the first word, the delimiter that the line seems to use, and the rest."""
    found = _FIRST_WORD.match(text)
    assert found
    delimiter = next((mark for mark in "\t,;|" if mark in found[2]), "\t")
    return found[1], delimiter, text[found.end() :]


def _entries(number: int, operations: Sequence[Operation], text: str, delimiter: str, maker: EntryMaker) -> list[Entry]:
    text = _AFTER_SOURCE.sub("", text)
    cells = list(filter(None, cut(text, delimiter))) or [""]
    if len(cells) == 1:
        return maker.entries(number, operations, cells[0])
    whole = text.rstrip(delimiter + SPACES)
    # A list typed by hand does not quote a link that has a comma in it.
    is_one_link = not (delimiter == "\t" or '"' in text or cells[0].lower().endswith(".pdf") or whole.count("://") > 1)
    if is_one_link or delimiter in (maker.options.split or ""):
        return maker.entries(number, operations, whole)
    problem = "The line has cells after its link; remove them, add a header that names the columns, or use --split."
    return [bad(number, whole, problem, operation) for operation in operations]
