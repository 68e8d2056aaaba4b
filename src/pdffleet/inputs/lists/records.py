"""Reads a list in JSON Lines."""

import itertools
import json
from collections.abc import Iterator

from pdffleet.inputs.entry import EntryMaker, bad, too_long
from pdffleet.inputs.lists import loose
from pdffleet.inputs.lists.cells import SPACES, why_empty
from pdffleet.inputs.lists.columns import columns_of
from pdffleet.inputs.lists.text import LONGEST_LINE, Line
from pdffleet.model.entry import Entry

_decode = json.JSONDecoder(parse_constant=lambda _: None).decode  # Python writes NaN for a missing value


def is_json_lines(head: list[Line]) -> bool:
    others = [text for _, text in head if not _object(text)]
    return len(others) < len(head) and not any(loose.operation_and_rest(text) for text in others if "{" not in text)


def read_json_lines(head: list[Line], lines: Iterator[Line], maker: EntryMaker) -> Iterator[Entry]:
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
        record: dict[str, object] = _decode(text)
    except (ValueError, RecursionError):
        return None
    return record
