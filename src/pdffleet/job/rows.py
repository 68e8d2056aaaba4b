"""The ledger read as one row for each line, in input order."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from pdffleet.engines.backlog import BITS
from pdffleet.job.folder import JobFolder
from pdffleet.job.ledger import Ledger, decode_outputs

_NAMES = {bit: name for name, bit in BITS.items()}


class Row(Struct, gc=False):
    """The fields of results.jsonl."""

    line: int
    operation: str | None
    url: str
    status: str
    outputs: list[str]
    error: str | None
    message: str | None
    warnings: list[str]
    http_status: int | None
    final_url: str | None
    attempts: int | None
    page_count: int | None


class Reading(Struct, gc=False):
    row: Row
    snippet: str | None
    kept: dict[str, object]

    def record(self) -> dict[str, Any]:
        return msgspec.structs.asdict(self.row) | self.kept


def kept_names(ledger: Ledger) -> list[str]:
    """The --keep columns. One named like a field of ours gets a prefix."""
    names = msgspec.json.decode(ledger.recall("kept") or "[]", type=list[str])
    return [f"input_{name}" if name.lower() in (*Row.__struct_fields__, "text") else name for name in names]


def read(ledger: Ledger, folder: JobFolder) -> Iterator[Reading]:
    """For a job with no line waiting."""
    names = kept_names(ledger)
    nothing_kept = dict.fromkeys(names)
    query = """
        SELECT line, operation, url, iif(problem IS NULL, error, 'bad_line'), coalesce(problem, message),
               outputs, warnings, snippet, kept, http_status, final_url, attempts, page_count
        FROM lines LEFT JOIN results USING (task, operation) ORDER BY lines.rowid"""
    for line, bit, url, error, message, outputs, warnings, snippet, kept, *download in ledger.database.execute(query):
        paths = [folder.relative(output.name) for output in decode_outputs(outputs)] if outputs else []
        status = "error" if error else "ok"
        row = Row(line, _NAMES.get(bit), url, status, paths, error, message, (warnings or "").split(), *download)
        yield Reading(row, snippet, dict(zip(names, msgspec.json.decode(kept), strict=True)) if kept else nothing_kept)
