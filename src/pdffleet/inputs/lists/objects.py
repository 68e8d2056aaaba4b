"""Reads a list that a Python program passes in: lines, paths, pairs, dictionaries or a data frame."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from pdffleet.errors import UsageError
from pdffleet.inputs.entry import EntryMaker, bad, unknown_operation
from pdffleet.inputs.lists import delimited, text
from pdffleet.inputs.lists.cells import source_in
from pdffleet.inputs.lists.columns import columns_of, source_column
from pdffleet.inputs.lists.header import HEAD
from pdffleet.model.entry import Entry
from pdffleet.model.formats import operation_named

_ROWS_AT_A_TIME = 1000
_KINDS = "a string such as 'ToText\\thttps://…', a path, an (operation, source) pair or a dictionary"


def read(source: Iterable[object], maker: EntryMaker) -> Iterator[Entry]:
    """Yields the entries of items of any mix of types. Consecutive strings are read as the lines of a file."""
    for kind, items in itertools.groupby(_numbered(items_of(source), maker), lambda item: type(item[1])):
        if kind is str:
            yield from delimited.read(items, maker)
        elif kind is dict:
            yield from _read_records(items, maker)
        else:
            yield from (entry for number, pair in items for entry in _entries_of_pair(number, pair, maker))


def items_of(source: Any) -> Iterator[object]:
    """Returns the items as strings, dictionaries, pairs or None, which no longer depend on `source`."""
    return map(_item, _rows_of(source))


def _rows_of(source: Any) -> Iterator[object]:
    """Returns an iterator of rows. Data frames are recognised by their methods, so their packages are not imported."""
    kind = type(source)
    if hasattr(kind, "itertuples"):  # pandas
        names = list(source.columns)
        return (dict(zip(names, row, strict=True)) for row in source.itertuples(index=False, name=None))
    if hasattr(kind, "iter_rows") and hasattr(kind, "schema"):  # polars
        return (row for row in source.iter_rows(named=True))
    if hasattr(kind, "to_pylist"):  # pyarrow's tables, batches and arrays
        starts = range(0, len(source), _ROWS_AT_A_TIME)
        return (row for start in starts for row in source.slice(start, _ROWS_AT_A_TIME).to_pylist())
    if hasattr(kind, "read_next_batch"):
        return (row for batch in source for row in _rows_of(batch))
    if isinstance(source, bytes | bytearray | memoryview):
        raise UsageError("The list is bytes. To convert a PDF that is in memory, use pdffleet.convert_pdf.")
    if hasattr(kind, "collect"):
        raise UsageError(f"The list is a {kind.__name__}, which has no rows yet. Give its .collect().")
    if isinstance(source, Mapping) and source_column(list(map(str, source)), None) is not None:
        raise UsageError("The list is one dictionary. Give a list of them, one for each line.")
    try:
        return (item for item in source)
    except TypeError:
        raise UsageError(f"The list must be a path, an iterable or a data frame, not {kind.__name__}.") from None


def _item(item: Any) -> object:
    if isinstance(item, str):
        return item
    if isinstance(item, os.PathLike):
        return None, item
    if isinstance(item, Mapping):
        return _record(item.items())
    if hasattr(item, "_fields") or hasattr(item, "keys"):  # a named tuple, or a row of a database or a data frame
        names = list(item._fields if hasattr(item, "_fields") else item.keys())
        if len(names) != 2 or not operation_named(str(next(iter(item)))):
            return _record(zip(names, item, strict=True))
        item = tuple(item)
    item = _plain(item)
    if item is None:
        return None
    if isinstance(item, Sequence) and not isinstance(item, bytes | bytearray):
        if len(item) not in (1, 2):
            raise UsageError(f"A pair is an operation and a source, but this one has {len(item)} parts.")
        return _plain(item[0]) if len(item) == 2 else None, _plain(item[-1])
    raise UsageError(f"A line must be {_KINDS}, not {type(item).__name__}.")


def _record(fields: Iterable[tuple[object, object]]) -> dict[str, object]:
    return {str(name): _plain(value) for name, value in fields}


def _plain(value: Any) -> Any:
    """Turns NumPy's values into Python's, and every kind of missing value into None."""
    if isinstance(value, str):
        return str.__str__(value)
    kind = type(value).__name__
    if kind == "datetime64":  # `tolist` would give a count of nanoseconds
        return None if value != value else str(value)
    if hasattr(value, "tolist"):
        value = value.tolist()
    return None if kind in ("NAType", "NaTType") or (isinstance(value, float) and value != value) else value


def _numbered(items: Iterator[object], maker: EntryMaker) -> Iterator[tuple[int, Any]]:
    numbers = itertools.count(1)
    for item in items:
        if item is None:
            maker.skip(next(numbers), "blank", "")
        elif isinstance(item, str):
            yield from ((next(numbers), line) for _, line in text.split_lines([item.rstrip("\r\n") + "\n"]))
        else:
            yield next(numbers), item


def _read_records(records: Iterator[tuple[int, dict[str, object]]], maker: EntryMaker) -> Iterator[Entry]:
    head = list(itertools.islice(records, HEAD))
    columns = columns_of([record for _, record in head], maker)
    for number, record in itertools.chain(head, records):
        yield from columns.entries_of_record(number, record)


def _entries_of_pair(number: int, pair: tuple[object, object], maker: EntryMaker) -> list[Entry]:
    word, source = pair
    if maker.options.keep:
        raise UsageError("keep needs dictionaries or a data frame, since paths and pairs have no named columns.")
    if source is not None and not isinstance(source, str | os.PathLike):
        raise UsageError(f"The source of line {number} must be a string or a path, not {type(source).__name__}.")
    given = os.fsdecode(source) if isinstance(source, os.PathLike) else source_in(source)
    operations = maker.defaults
    if name := source_in(word):
        if not (operation := operation_named(name)):
            return [bad(number, given, unknown_operation(name))]
        operations = (operation,)
    elif not operations:
        if word is None and number == 1:  # a usage error, as for a folder; later, only the line fails
            raise UsageError('The list names no operation. Say what to do with its sources, as in op="ToText".')
        return [bad(number, given, "There is no operation; give a pair, or the option op.")]
    if not isinstance(source, os.PathLike):
        return maker.entries(number, operations, given)
    # An absolute path is never mistaken for a link, whatever the file is called.
    entries = maker.entries_of_one(number, operations, os.path.join(maker.base, os.path.expanduser(given)))
    return [entry if entry.problem else entry._replace(url=given) for entry in entries]
