"""Lists whose columns have names: which column is which, and a row's entries."""

import re
from collections.abc import Iterator, Sequence
from typing import Self

import msgspec

from pdffleet.errors import UsageError
from pdffleet.job.lists.entry import Entry, bad, default_operations, entries, unknown_operation
from pdffleet.job.lists.loose import LOOKS_LIKE_SOURCE, trim
from pdffleet.model import operation_named
from pdffleet.settings import Settings

_OPERATION_NAMES = re.compile(r"(op|op[eé]ra[tcz]\w+|ac[tc]i[oó]n|aktion|command|conversion|task|mode|format|type)s?")
_SOURCE_NAMES = re.compile(
    r"((pdf|input|file|source|download|document) ?)?"
    r"(url|uri|link|href|source|src|path|file|filename|pdf|input|address|adresse|location|document|lien|enlace|quelle)s?"
)
_encode = msgspec.json.Encoder(enc_hook=str).encode


def _plain(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


def _first_match(pattern: re.Pattern[str], names: list[str]) -> int | None:
    matches = [index for index, name in enumerate(names) if pattern.fullmatch(_plain(name))]
    likeliest = (index for index in matches if re.search("op|url|link", names[index].lower()))
    return next(likeliest, matches[0] if matches else None)


def _index(name: str, names: list[str]) -> int | None:
    if name in names:
        return names.index(name)
    return next((index for index, other in enumerate(names) if _plain(other) == _plain(name) != ""), None)


class Columns:
    def __init__(self, names: list[str], source: int, settings: Settings) -> None:
        self.names = names
        self.source = source
        self._defaults = default_operations(settings.op)
        self.operation = _first_match(_OPERATION_NAMES, names)
        if self._defaults and self.operation is not None and not _plain(names[self.operation]).startswith("op"):
            self.operation = None  # a catalogue's own "type" or "format"
        if self.operation is None and len(names) == 2 and not self._defaults and not settings.url_column:
            self.operation = 1 - source
        if self.operation is None and not self._defaults:
            raise UsageError(
                "The list has no column named operation. Say what to do with its links, as in --op ToText."
            )
        self.kept = []
        for name in settings.keep:
            if (index := _index(name, names)) is None:
                raise UsageError(no_such_column("--keep", name, names))
            self.kept.append(index)

    @classmethod
    def from_header(cls, names: list[str], settings: Settings) -> Self | None:
        """None where `names` is no header."""
        if any(operation_named(name) or LOOKS_LIKE_SOURCE.search(name) for name in names):
            return None
        source = _index(settings.url_column, names) if settings.url_column else _first_match(_SOURCE_NAMES, names)
        if (
            source is None
            and not settings.url_column
            and len(names) == 2
            and _first_match(_OPERATION_NAMES, names) == 0
        ):
            source = 1
        if source is None or (sum(map(bool, names)) == 1 and not (settings.op or settings.url_column)):
            return None
        return cls(names, source, settings)

    def entries(self, number: int, row: Sequence[object], base: str) -> Iterator[Entry]:
        def cell(index: int | None) -> object:
            return row[index] if index is not None and index < len(row) else None

        source, word = (trim(str(cell(index) or "")) for index in (self.source, self.operation))
        kept = _encode([cell(index) for index in self.kept]).decode() if self.kept else None
        if operation := operation_named(word):
            yield from entries(number, [operation], source, base, kept)
        elif self._defaults and not word:
            yield from entries(number, self._defaults, source, base, kept)
        else:
            yield bad(number, source, unknown_operation(word), kept=kept)


def no_such_column(option: str, name: str, names: list[str]) -> str:
    found = ", ".join(other[:40] for other in names[:30] if other and not LOOKS_LIKE_SOURCE.search(other))
    return f"{option}: the list has no column {name!r}. " + (
        f"Its columns are: {found}." if found else "It has no header."
    )
