"""Exports a job's rows as one table: Parquet, CSV, JSON Lines or a workbook."""

import csv
import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import msgspec

from pdffleet.extras import parquet
from pdffleet.model.formats import FORMATS
from pdffleet.model.outcome import decode_outputs
from pdffleet.quoting import as_cell
from pdffleet.reports import rows
from pdffleet.reports.export import workbook
from pdffleet.store import option_sets
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.ledger import reports
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.storage import Storage

ENDINGS = (".xlsx", ".csv", ".parquet", ".jsonl")

_ROW_GROUP_BYTES = 32_000_000

Record = dict[str, Any]


def write(
    ledger: Ledger, folder: JobFolder, target: Path, only_failed: bool, with_text: bool, notice: Callable[[str], None]
) -> None:
    records = _records(ledger, folder, only_failed, with_text)
    names = list(rows.record_fields(tuple(rows.kept_names(ledger)), ("text",) if with_text else ()))
    if target.suffix.lower() != ".xlsx":
        write_records(target, records, names, rows.kept_names(ledger), ledger)
        return
    with target.open("wb") as file:
        count = reports.lines_with_a_result(ledger, only_failed)
        for text in workbook.write(file, records, count, names, scratch=target.parent):
            notice(text)


def write_records(target: Path, records: Iterator[Record], names: list[str], kept: list[str], ledger: Ledger) -> None:
    """Writes Parquet, CSV or JSON Lines, by the target's ending. `kept` are the names of the --keep columns."""
    with target.open("wb") as file:
        if (ending := target.suffix.lower()) == ".parquet":
            _write_parquet(file, records, names, kept, ledger)
        elif ending == ".csv":
            _write_csv(file, records, names)
        else:
            file.writelines(msgspec.json.encode(record) + b"\n" for record in records)


def _records(ledger: Ledger, folder: JobFolder, only_failed: bool, with_text: bool) -> Iterator[Record]:
    storage = Storage(folder, option_sets.remembered_options(ledger).aws)
    for detail in rows.read(ledger, folder):
        row = detail.row
        if detail.is_waiting or (only_failed and not row.error):
            continue
        if not with_text:
            yield detail.record()
        elif row.operation and row.outputs and FORMATS[row.operation].is_plain_text:
            file, *_ = decode_outputs(detail.stored_outputs or "")
            yield detail.record(text=storage.read(file).decode(errors="replace"))
        else:
            yield detail.record(text=None)


def _write_csv(file: IO[bytes], records: Iterator[Record], names: list[str]) -> None:
    def cell(value: object) -> object:
        if isinstance(value, dict) or (isinstance(value, list) and value and isinstance(value[0], dict)):
            return msgspec.json.encode(value).decode()
        text = "; ".join(map(str, value)) if isinstance(value, list) else value
        return as_cell(text) if isinstance(text, str) else text

    # The byte-order mark makes Excel read UTF-8. Quotes keep a cell whole where ";" is the separator.
    with io.TextIOWrapper(file, encoding="utf-8-sig", newline="") as text:
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        csv.writer(text).writerow(map(cell, names))
        writer.writerows(map(cell, record.values()) for record in records)


def _write_parquet(
    file: IO[bytes], records: Iterator[Record], names: list[str], kept: list[str], ledger: Ledger
) -> None:
    arrow = parquet()
    strings, pages = arrow.list_(arrow.string()), arrow.list_(arrow.int64())
    types = dict.fromkeys(("line", "http_status", "attempts", "page_count", "pdf_size"), arrow.int64())
    types |= {"outputs": strings, "warnings": strings, "failed_pages": pages, "scanned_pages": pages}
    types |= dict.fromkeys(("pdf_tagged", "pdf_encrypted"), arrow.bool_())
    types["warning_pages"] = arrow.map_(arrow.string(), pages)
    place = arrow.struct([("page", arrow.int64()), ("box", arrow.list_(arrow.float64()))])
    types |= {"headings": strings, "places": arrow.list_(place), "chunk_index": arrow.int64()}
    nested = []
    for index, name in enumerate(kept):
        kind = reports.kept_type(ledger, index)
        known = {"integer": arrow.int64(), "real": arrow.float64(), "true": arrow.bool_(), "false": arrow.bool_()}
        types[name] = known.get(kind, arrow.string())
        nested += [name] * (kind in ("array", "object", "mixed"))
    schema = arrow.schema([(name, types.get(name, arrow.string())) for name in names])

    with arrow.parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        group, size = [], 0
        for record in records:
            not_text = (name for name in nested if not isinstance(record[name], str | None))
            group.append(record | {name: msgspec.json.encode(record[name]).decode() for name in not_text})
            size += 1000 + len(record.get("text") or "")
            if size > _ROW_GROUP_BYTES:
                writer.write_table(arrow.Table.from_pylist(group, schema))
                group, size = [], 0
        writer.write_table(arrow.Table.from_pylist(group, schema))
