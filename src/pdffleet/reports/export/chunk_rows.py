"""Exports a table for --chunks: a row for each chunk, with the fields of its line."""

from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from pdffleet.errors import RunError, UsageError
from pdffleet.model.formats import CHUNKS
from pdffleet.model.outcome import StoredFile, decode_outputs
from pdffleet.plurals import counted
from pdffleet.reports import rows
from pdffleet.reports.export import tables
from pdffleet.store import option_sets
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.ledger import reports
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.storage import Storage


class _Place(msgspec.Struct):
    page: int
    box: list[float]


class _Chunk(msgspec.Struct):
    id: str
    text: str
    headings: list[str]
    kind: str
    places: list[_Place]


_FIELDS = (*_Chunk.__struct_fields__, "chunk_index")
_decode = msgspec.json.Decoder(_Chunk).decode_lines


def write(ledger: Ledger, folder: JobFolder, target: Path, notice: Callable[[str], None]) -> int:
    """Writes the table, holding one document's chunks in memory at a time. Returns the number of chunks."""
    if CHUNKS.name not in reports.operations(ledger):
        raise UsageError("The job has no ToChunks line. Chunks come from a job that is run with --op chunks.")
    storage, kept = Storage(folder, option_sets.remembered_options(ledger).aws), rows.kept_names(ledger)
    names = [_prefixed(name) for name in rows.record_fields(tuple(kept), ())]
    written = lacking = 0

    def records() -> Iterator[tables.Record]:
        nonlocal written, lacking
        for detail in rows.read(ledger, folder):
            if detail.row.operation == CHUNKS.name and not detail.is_waiting:
                chunks = [
                    each for file in decode_outputs(detail.stored_outputs or "[]") for each in _read(file, storage)
                ]
                written += len(chunks)
                lacking += not chunks
                line = dict(zip(names, detail.record().values(), strict=True))
                for index, chunk in enumerate(chunks):
                    yield msgspec.to_builtins(chunk) | {"chunk_index": index} | line

    tables.write_records(target, records(), [*_FIELDS, *names], list(map(_prefixed, kept)), ledger)
    if lacking:
        notice(f"With no chunks, since they failed or have no text: {counted(lacking, 'line')}.")
    return written


def _prefixed(name: str) -> str:
    """Returns a column's name, prefixed with "input_" if it clashes with a field of a chunk."""
    return f"input_{name}" if name.lower() in _FIELDS else name


def _read(file: StoredFile, storage: Storage) -> list[_Chunk]:
    remedy = "Move it away if it was edited, run the job's command, and export again."
    try:
        if len(data := storage.read(file)) >= file.size:
            return _decode(data)
    except msgspec.DecodeError as error:
        raise RunError(f"{storage.address_of(file.name)} holds no chunks ({error}). {remedy}") from None
    raise RunError(f"{storage.address_of(file.name)} is cut short. {remedy}")
