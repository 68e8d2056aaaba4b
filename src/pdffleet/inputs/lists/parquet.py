"""Reads a Parquet list, in batches that fit in memory however far its values expand."""

import itertools
from collections.abc import Iterator
from typing import Any

from pdffleet.errors import UsageError
from pdffleet.extras import parquet
from pdffleet.inputs.entry import EntryMaker
from pdffleet.inputs.lists.budget import CELL, Budget, size_of
from pdffleet.inputs.lists.columns import Columns
from pdffleet.inputs.lists.header import HEAD
from pdffleet.model.entry import Entry

_LARGEST_BATCH = 1000  # rows


def read(path: str, maker: EntryMaker) -> Iterator[Entry]:
    arrow, budget = parquet(), Budget(path)
    try:
        file = arrow.parquet.ParquetFile(path)
        names = file.schema_arrow.names
        columns = Columns(names, _sample(path, file, budget), maker)
        indexes = {columns.source, columns.operation, *columns.kept}
        needed = [name for index, name in enumerate(names) if index in indexes]
        for number, record in enumerate(_records(path, file, needed, _LARGEST_BATCH, budget), 1):
            yield from columns.entries_of_record(number, record, budget)
    except arrow.ArrowException as error:
        raise UsageError(f"{path} is a damaged Parquet file: {error}") from None


def _sample(path: str, file: Any, budget: Budget) -> Iterator[list[object]]:
    names = file.schema_arrow.names
    for record in itertools.islice(_records(path, file, names, HEAD, budget), HEAD):
        budget.spend(size_of(record))
        yield list(map(record.get, names))


def _records(path: str, file: Any, names: list[str], most_rows: int, budget: Budget) -> Iterator[dict[str, object]]:
    """Yields the rows of the named columns. Each row group is charged to the budget before it is decompressed."""
    leaves = [index for index, parts in enumerate(file.reader.column_paths) if parts[0] in names]
    for group in range(file.num_row_groups):
        longest_row = 1
        for leaf in leaves:
            column, chunk = file.schema.column(leaf), file.metadata.row_group(group).column(leaf)
            values = chunk.num_values if column.max_repetition_level else min(chunk.num_values, most_rows)
            budget.spend(chunk.total_uncompressed_size + values * (CELL + column.length))
            if column.max_repetition_level and column.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page:
                budget.spend(_size_of_lists(path, file, group, leaf))
            else:
                longest_row += chunk.total_uncompressed_size  # an upper bound on the length of any one value
        # A batch gets a quarter of the budget, since it is held twice, and Arrow's buffers grow by doubling.
        rows = min(budget.total // 4 // longest_row + 1, most_rows)
        for batch in file.iter_batches(rows, [group], names, use_threads=False):
            yield from batch.to_pylist()


def _size_of_lists(path: str, file: Any, group: int, leaf: int) -> int:
    """Returns the size of a column of string lists without expanding it, as a row can repeat a string endlessly."""
    import pyarrow.compute as compute

    size, encoded = 0, parquet().parquet.ParquetFile(path, metadata=file.metadata, read_dictionary=[leaf])
    for array in encoded.reader.read_row_group(group, [leaf]).column(0).chunks:
        while array.type.num_fields:  # down through lists and structs
            array = array.values if hasattr(array, "values") else array.field(0)
        if hasattr(array, "dictionary"):
            size += compute.sum(compute.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    return size
