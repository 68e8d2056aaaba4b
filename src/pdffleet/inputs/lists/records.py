"""Lists whose records name their own fields: JSON Lines and Parquet."""

import itertools
import json
from collections.abc import Iterator

from pdffleet.errors import UsageError
from pdffleet.extras import parquet
from pdffleet.inputs.entry import EntryMaker, bad, too_long
from pdffleet.inputs.lists import loose
from pdffleet.inputs.lists.cells import SPACES, why_empty
from pdffleet.inputs.lists.columns import Columns
from pdffleet.inputs.lists.header import HEAD
from pdffleet.inputs.lists.text import LONGEST_LINE, Line
from pdffleet.model.entry import Entry

_decode = json.JSONDecoder(parse_constant=lambda _: None).decode  # Python writes NaN for a missing value


def is_json_lines(head: list[Line]) -> bool:
    others = [text for _, text in head if not _object(text)]
    return len(others) < len(head) and not any(loose.operation_and_rest(text) for text in others if "{" not in text)


def read_json_lines(head: list[Line], lines: Iterator[Line], maker: EntryMaker) -> Iterator[Entry]:
    first = [record for _, text in head if (record := _object(text))]
    names = list(dict.fromkeys(name for record in first for name in record))
    columns = Columns(names, [list(map(record.get, names)) for record in first], maker)
    for number, text in itertools.chain(head, lines):
        if (record := _object(text)) is not None:
            yield from columns.entries(number, list(map(record.get, names)))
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
        record: dict[str, object] = _decode(text)
    except (ValueError, RecursionError):
        return None
    return record


def read_parquet(path: str, maker: EntryMaker) -> Iterator[Entry]:
    arrow = parquet()
    try:
        file = arrow.parquet.ParquetFile(path)
        names = file.schema_arrow.names
        first = (record for batch in itertools.islice(file.iter_batches(HEAD), 1) for record in batch.to_pylist())
        columns = Columns(names, (list(map(record.get, names)) for record in first), maker)
        needed = sorted({columns.source, *columns.kept, *([] if columns.operation is None else [columns.operation])})
        batches = file.iter_batches(10_000, columns=[names[index] for index in needed])
        for number, record in enumerate((record for batch in batches for record in batch.to_pylist()), 1):
            yield from columns.entries(number, list(map(record.get, names)))
    except arrow.ArrowException as error:
        raise UsageError(f"{path} is a damaged Parquet file: {error}") from None
