"""Reads a JSON array of links or records, an item at a time. An item's position in the array is its line number."""

import itertools
import json
import re
from collections.abc import Iterator

from pdffleet.errors import UsageError
from pdffleet.inputs.entry import EntryMaker, bad
from pdffleet.inputs.lists import loose
from pdffleet.inputs.lists.columns import columns_of
from pdffleet.inputs.lists.header import HEAD
from pdffleet.model.entry import Entry
from pdffleet.model.formats import operation_named

LONGEST_ITEM = 1_000_000  # characters
DECODER = json.JSONDecoder(parse_constant=lambda _: None)  # Python writes NaN for a missing value

_TOO_LONG = f"it is longer than the limit of {LONGEST_ITEM:,} characters"
_SPACE = re.compile(r"[ \t\r\n]*")
_START = re.compile(r"""\[(\s*+(\{\s*+["'}]|\[\s*+"|(null|NaN|"([^"\\]|\\.)*+")\s*+,|"[^"\n]*+\Z)|[ \t]*+[\r\n])""")


def starts(head: str) -> bool:
    """Returns whether the text starts a JSON array, even a damaged one, and not a line such as "[1] report.pdf"."""
    if not (head := head.lstrip()).startswith("["):
        return False
    try:
        array, end = DECODER.raw_decode(head)
    except (ValueError, RecursionError):
        return bool(_START.match(head))
    if not (rest := head[end:].lstrip()) or "\n" in head[:end]:
        return True
    return any(isinstance(item, dict) or (isinstance(item, str | list) and rest[0] in "[,") for item in array)


def read(chunks: Iterator[str], name: str, maker: EntryMaker) -> Iterator[Entry]:
    items, columns = enumerate(_items(_Scanner(chunks), name), 1), None
    while batch := list(itertools.islice(items, HEAD)):
        records = [item for _, item in batch if isinstance(item, dict)]
        if not columns and (records or maker.options.keep or maker.options.url_column):
            columns = columns_of(records, maker)
        for number, item in batch:
            match item:
                case dict() if columns:
                    yield from columns.entries_of_record(number, item)
                case None:
                    maker.skip(number, "blank", "")
                case str() if not re.search("[\r\n]", item := item.strip()):
                    yield from loose.parse(number, item, maker)
                case [str(word), str(source)] if operation := operation_named(word):
                    yield from maker.entries(number, [operation], source.strip())
                case _:
                    problem = 'The item is not one link, nor a record such as {"url": "https://…"}.'
                    yield bad(number, item if isinstance(item, str) else "", problem)


class _Scanner:
    """A sliding window on the text, which always holds the whole next item unless that is over the limit."""

    def __init__(self, chunks: Iterator[str]) -> None:
        self._chunks, self._text, self._at = chunks, "", 0

    def take(self, mark: str) -> bool:
        """Skips white space, and consumes `mark` if it is next. Returns whether it was. "" matches the end."""
        while True:
            while len(self._text) - self._at <= LONGEST_ITEM and (chunk := next(self._chunks, None)) is not None:
                self._text, self._at = self._text[self._at :] + chunk, 0
            space = _SPACE.match(self._text, self._at)
            if not space or not space[0]:
                break
            self._at = space.end()
        is_next = self._text[self._at : self._at + 1] == mark
        self._at += len(mark) if is_next else 0
        return is_next

    def item(self) -> object:
        start = self._at
        try:
            item, self._at = DECODER.raw_decode(self._text, start)
        except json.JSONDecodeError as error:
            end = len(self._text) if error.msg.startswith("Unterminated") else error.pos + len(r"\u0000")
            raise ValueError(_TOO_LONG if end - start > LONGEST_ITEM else error.msg.removesuffix(" at")) from None
        if self._at - start > LONGEST_ITEM:
            raise ValueError(_TOO_LONG)
        return item


def _items(scanner: _Scanner, name: str) -> Iterator[object]:
    count = 0
    scanner.take("[")
    try:
        while not scanner.take("]"):
            if count and not scanner.take(","):
                raise ValueError("the file ends before the array does" if scanner.take("") else "a comma is missing")
            if scanner.take("]"):  # a trailing comma is harmless
                break
            yield scanner.item()
            count += 1
        if not scanner.take(""):
            raise ValueError("more text follows the array")
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f"{name} is a JSON array that cannot be read at item {count + 1:,}: {error}. "
            "Repair it, or save the links as plain text, CSV or JSON Lines."
        ) from None
