"""A finished job as one file: Parquet, CSV, JSON lines, or a zip of the summary and its files."""

import contextlib
import csv
import io
import itertools
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import msgspec

from pdffleet import s3
from pdffleet.errors import Failure, RunError, UsageError
from pdffleet.fetch.files import s3_failures
from pdffleet.job import rows, runner, summary, tally
from pdffleet.job.extras import parquet
from pdffleet.job.folder import JobFolder, replacing
from pdffleet.job.ledger import Ledger, decode_outputs

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
_ROW_GROUP_BYTES = 32_000_000

Record = dict[str, Any]


def export(folder: JobFolder, target: Path, with_text: bool) -> int:
    """Returns the number of rows."""
    kind = target.suffix.lower()
    if kind not in (".parquet", ".csv", ".jsonl", ".zip"):
        raise UsageError(f"{target} must end in .parquet, .csv, .jsonl or .zip.")
    if not target.parent.is_dir() or target.is_dir():
        raise UsageError(f"{target} cannot be written: its folder does not exist, or it is a folder itself.")
    folder.require_job()
    with runner.disk_errors(), contextlib.closing(Ledger(folder.ledger)) as ledger:
        done, _, total = tally.count(ledger)
        if done < total or not ledger.recall("summarised"):
            raise RunError(f"The job is not finished ({done:,} of {total:,} lines). Run its command again, or wait.")
        records = _records(ledger, folder, with_text)
        names = [*rows.Row.__struct_fields__, *rows.kept_names(ledger), *["text"] * with_text]
        with replacing(target, target.parent) as file:
            if kind == ".zip":
                _write_zip(file, ledger, folder, total)
            elif kind == ".parquet":
                _write_parquet(file, records, names, ledger)
            elif kind == ".csv":
                _write_csv(file, records, names)
            else:
                file.writelines(msgspec.json.encode(record) + b"\n" for record in records)
    return total


def _records(ledger: Ledger, folder: JobFolder, with_text: bool) -> Iterator[Record]:
    settings = runner.remembered_settings(ledger)

    def text_of(path: str) -> str:
        if not path.startswith("s3://"):
            return (folder.summary.parent / path).read_text(encoding="utf-8")
        bucket, key = s3.split(path)
        try:
            with s3_failures():
                return str(s3.client("s3", settings).get_object(Bucket=bucket, Key=key)["Body"].read(), "utf-8")
        except Failure as failure:
            raise RunError(f"{path} cannot be read: {failure}") from None

    for reading in rows.read(ledger, folder):
        record, row = reading.record(), reading.row
        if with_text:
            record["text"] = text_of(row.outputs[0]) if row.operation == "ToText" and row.outputs else None
        yield record


def _write_csv(file: IO[bytes], records: Iterator[Record], names: list[str]) -> None:
    def cell(value: object) -> object:
        text = "; ".join(map(str, value)) if isinstance(value, list) else value
        is_formula = isinstance(text, str) and (
            text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r"))
        )
        return f"'{text}" if is_formula else text

    # The byte-order mark makes Excel read UTF-8. Quotes keep a cell whole where ";" is the separator.
    with io.TextIOWrapper(file, encoding="utf-8-sig", newline="") as text:
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        csv.writer(text).writerow(map(cell, names))
        writer.writerows(map(cell, record.values()) for record in records)


def _write_parquet(file: IO[bytes], records: Iterator[Record], names: list[str], ledger: Ledger) -> None:
    arrow = parquet()
    strings = arrow.list_(arrow.string())
    types = dict.fromkeys(("line", "http_status", "attempts", "page_count"), arrow.int64())
    types |= {"outputs": strings, "warnings": strings}
    nested = []
    for index, name in enumerate(rows.kept_names(ledger)):
        query = "SELECT json_type(kept, ?) AS kind FROM lines WHERE kind != 'null'"
        (kind,) = ledger.database.execute(query, (f"$[{index}]",)).fetchone() or ("text",)
        known = {"integer": arrow.int64(), "real": arrow.float64(), "true": arrow.bool_(), "false": arrow.bool_()}
        types[name] = known.get(kind, arrow.string())
        nested += [name] * (kind in ("array", "object"))
    schema = arrow.schema([(name, types.get(name, arrow.string())) for name in names])

    with arrow.parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        group, size = [], 0
        for record in records:
            group.append(record | {name: msgspec.json.encode(record[name]).decode() for name in nested})
            size += 1000 + len(record.get("text") or "")
            if size > _ROW_GROUP_BYTES:
                writer.write_table(arrow.Table.from_pylist(group, schema))
                group, size = [], 0
        writer.write_table(arrow.Table.from_pylist(group, schema))


def _write_zip(file: IO[bytes], ledger: Ledger, folder: JobFolder, total: int) -> None:
    """The ledger stays out: it holds links with their passwords."""
    query = """SELECT outputs FROM results WHERE outputs IS NOT NULL AND EXISTS (
        SELECT 1 FROM lines WHERE task = results.task AND operation = results.operation)"""
    names = (output.name for (outputs,) in ledger.database.execute(query) for output in decode_outputs(outputs))
    outputs = (folder.root / name for name in names if not name.startswith("s3://"))
    with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
        for path in itertools.chain([folder.summary, folder.results], summary.page_files(folder, total), outputs):
            packing = zipfile.ZIP_STORED if path.suffix in (".png", ".jpg", ".webp") else zipfile.ZIP_DEFLATED
            archive.write(path, os.path.relpath(path, folder.summary.parent), packing)
