"""Identifies the link, operation and --keep columns of a table with a header, and makes each row's entries."""

import re
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from pdffleet import quoting
from pdffleet.errors import UsageError
from pdffleet.inputs.entry import EntryMaker, bad, printable, unknown_operation
from pdffleet.inputs.lists.budget import Budget
from pdffleet.inputs.lists.cells import shown, source_in, unknown_formula
from pdffleet.inputs.lists.spelling import is_link, mentions_source
from pdffleet.inputs.lists.text import LONGEST_LINE
from pdffleet.model.entry import Entry
from pdffleet.model.formats import operation_named
from pdffleet.redaction import without_user_info

_OPERATION_NAMES = re.compile(r"(op|op[eé]ra[tcz]\w+|ac[tc]i[oó]n|aktion|command|conversion|task|mode|format|type)s?")
_SOURCE_NAMES = re.compile(
    r"((pdf|input|file|source|download|document) ?)?"
    r"(url|uri|link|href|source|src|path|file|filename|pdf|input|address|adresse|location|document|lien|enlace|quelle)s?"
)
_SURE_NAME = re.compile(r"(?i)op|url|link")  # in a catalogue, "source" or "type" may mean something else
_encode = msgspec.json.Encoder(enc_hook=str).encode


def source_column(names: list[str], url_column: str | None) -> int | None:
    if url_column:
        return _indexes([url_column], names)[0]
    source = _first_match(_SOURCE_NAMES, names)
    if source is None and len(names) == 2 and _first_match(_OPERATION_NAMES, names) == 0:
        return 1
    return source


class Columns:
    def __init__(self, names: list[str], sample: Iterable[Sequence[object]], maker: EntryMaker) -> None:
        """`sample` is the first rows, which show where the links are if the names do not."""
        self.names, self._maker, options = names, maker, maker.options
        source = source_column(names, options.url_column)
        self.operation = _first_match(_OPERATION_NAMES, names)
        is_pair = len(names) == 2 and self.operation is not None
        is_sure = source is not None and (options.url_column or is_pair or _SURE_NAME.search(names[source]))
        rows = [] if is_sure and len(names) != 2 else list(sample)
        counts = [] if is_sure else count_sources(rows, maker)
        if source is None or (any(counts) and not any(counts[source : source + 1])):
            raise UsageError(no_link_column(names, counts, maker))
        self.source = source
        if sum(_plain(name) == _plain(names[source]) != "" for name in names) > 1:
            maker.notice(f"Several columns are named {printable(names[source])!r}, and only the first is read.")
        if maker.defaults and self.operation is not None and not _plain(names[self.operation]).startswith("op"):
            self.operation = None
        if self.operation is None and not maker.defaults:
            if len(names) != 2 or options.url_column or not _has_operation(rows, 1 - source):
                raise UsageError(
                    "The list has no column named operation. Say what to do with its links, as in --op ToText."
                )
            self.operation = 1 - source
        self.kept = []
        for name, index in zip(options.keep, _indexes(options.keep, names), strict=True):
            if index is None:
                raise UsageError(no_such_column("--keep", name, names))
            self.kept.append(index)

    def entries_of_record(self, number: int, record: Mapping[str, object], budget: Budget | None = None) -> list[Entry]:
        return self.entries(number, list(map(record.get, self.names)), budget)

    def entries(self, number: int, row: Sequence[object], budget: Budget | None = None) -> list[Entry]:
        cell, word = _cell(row, self.source), source_in(shown(_cell(row, self.operation)))
        kept_cells = [shown(_cell(row, index)) for index in self.kept]
        sources = list(map(source_in, cell)) if isinstance(cell, list) and cell else [source_in(cell)]
        if budget:
            budget.spend_on_row(sources, [word, *kept_cells], self._maker.options.split)
        try:
            kept = _encode(without_user_info(kept_cells)).decode() if kept_cells else None
        except (UnicodeError, RecursionError):
            problem = "A --keep column holds bytes that are not text, or is nested too deeply."
            return [bad(number, source_in(cell), problem)]
        operations = self._maker.defaults
        if word or not operations:
            if not (operation := operation_named(word)):
                return [bad(number, source_in(cell), unknown_operation(word), kept=kept)]
            operations = (operation,)
        if unknown := unknown_formula([cell, _cell(row, self.operation)]):
            return [bad(number, *unknown, operation, kept) for operation in operations]
        if sources == [""]:
            problem = f"There is no link: the column {printable(self.names[self.source])!r} is empty in this row."
            return [bad(number, "", problem, operation, kept) for operation in operations]
        if max(map(len, sources)) > LONGEST_LINE:
            problem = f"The cell is longer than the limit of {LONGEST_LINE:,} characters; give its links a row each."
            return [bad(number, sources[0], problem, operation, kept) for operation in operations]
        return [entry for source in sources for entry in self._maker.entries(number, operations, source, kept)]


def columns_of(records: Sequence[Mapping[str, object]], maker: EntryMaker) -> Columns:
    """Returns the columns that the keys of a list's first records define."""
    names = list(dict.fromkeys(name for record in records for name in record))
    return Columns(names, [list(map(record.get, names)) for record in records], maker)


def is_source(cell: object, maker: EntryMaker) -> bool:
    """Returns whether a cell is clearly a source, and not a sentence that mentions one."""
    text = source_in(cell[0] if isinstance(cell, list) and cell else cell)
    return is_link(text) or (mentions_source(text) and " " not in text) or maker.is_file(text)


def count_sources(rows: Sequence[Sequence[object]], maker: EntryMaker) -> list[float]:
    """Counts each column's sources. One without "pdf" in it counts half, since it may be a record's web page."""
    counts = [0.0] * max(map(len, rows), default=0)
    for row in rows:
        for index, cell in enumerate(row):
            if cell and is_source(cell, maker):
                counts[index] += 1 if "pdf" in source_in(cell).lower() else 0.5
    return counts


def no_such_column(option: str, name: str, names: list[str]) -> str:
    found = ", ".join(printable(other)[:40] for other in names[:30] if other and not mentions_source(other))
    return f"{option}: the list has no column {name!r}. " + (
        f"Its columns are: {found}." if found else "It has no header."
    )


def no_link_column(names: list[str], counts: list[float], maker: EntryMaker) -> str:
    """Returns the message for a table with no usable column of links. It suggests the likeliest column."""
    asked, likely = maker.options.url_column, counts.index(max(counts)) if any(counts) else None
    if likely is None and not asked:
        remedy = "Name the column of links with --url-column. In JSON it must be a key of the record, not nested."
        return f"{no_such_column('No links were found', 'url', names)} {remedy}"
    start = f"{no_such_column('--url-column', asked, names)} " if asked else ""
    if likely is None:
        return start.rstrip()
    if not (name := printable(str(_cell(names, likely) or ""))):
        return f"{start}The links seem to be in column {likely + 1}. Name it in a header, as url or for --url-column."
    has_operation = maker.defaults or _first_match(_OPERATION_NAMES, names) is not None
    return f"{start}The links seem to be in the column {name!r}. If so, add --url-column {quoting.in_quotes(name)}" + (
        "." if has_operation else ", and say what to do with them, as in --op ToText."
    )


def _has_operation(rows: Sequence[Sequence[object]], index: int) -> bool:
    """Returns whether a column holds an operation, or is empty in all these rows."""
    words = [word for row in rows if len(row) > 1 and (word := source_in(row[index]))]
    return not words or any(word.lower().startswith("to") or operation_named(word) for word in words)


def _cell(row: Sequence[object], index: int | None) -> object:
    return row[index] if index is not None and index < len(row) else None


def _plain(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


def _first_match(pattern: re.Pattern[str], names: list[str]) -> int | None:
    matches = [index for index, name in enumerate(names) if pattern.fullmatch(_plain(name))]
    return next((index for index in matches if _SURE_NAME.search(names[index])), matches[0] if matches else None)


def _indexes(wanted: Sequence[str], names: list[str]) -> list[int | None]:
    """Returns each wanted name's column index: an exact match, or else one that ignores case and punctuation."""
    exact: dict[str, int] = {}
    alike: dict[str, int] = {}
    for index, name in enumerate(names):
        exact.setdefault(name, index)
        if plain := _plain(name):
            alike.setdefault(plain, index)
    return [exact.get(name, alike.get(_plain(name))) for name in wanted]
