"""Opens INPUT, whatever it is: a text list, Parquet, a folder of PDFs, standard input, or lines from Python."""

import hashlib
import itertools
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from pdffleet.errors import UsageError
from pdffleet.job.extras import parquet
from pdffleet.job.lists import delimited, text
from pdffleet.job.lists.columns import Columns, no_such_column
from pdffleet.job.lists.entry import Entry, default_operations, entries
from pdffleet.settings import Settings

Input = str | os.PathLike[str] | Iterable[str]


def read(source: Input, settings: Settings) -> Iterator[Entry]:
    """Raises at once, not at the first entry, for a list that is missing, empty or no list."""
    default_operations(settings.op)
    name = "The list"
    if isinstance(source, str | os.PathLike):
        name = "Standard input" if source == "-" else os.fspath(source)
        stream = _read_path(os.fspath(source), name, settings)
    else:
        stream = delimited.read(text.split_lines(map(_as_line, source)), settings, os.getcwd())
    if (first := next(stream, None)) is None:
        raise UsageError(f"{name} holds no links. A line reads: ToText, a tab, and a link.")
    return itertools.chain([first], stream)


def fingerprint(source: Input, settings: Settings) -> str | None:
    """The same for a file that would be read the same; None for what cannot be read twice."""
    if not isinstance(source, str | os.PathLike) or source == "-" or not os.path.isfile(source):
        return None
    with open(source, "rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return repr((digest, os.path.abspath(source), settings.op, settings.url_column, settings.keep, settings.encoding))


def _as_line(line: object) -> str:
    if not isinstance(line, str):
        raise UsageError(f"A line must be a string, such as 'ToText\\thttps://…', not {type(line).__name__}.")
    return line.rstrip("\r\n") + "\n"


def _read_path(path: str, name: str, settings: Settings) -> Iterator[Entry]:
    base = os.getcwd()
    try:
        if path == "-":
            yield from delimited.read(text.lines_of(sys.stdin.buffer, name, settings.encoding), settings, base)
        elif os.path.isdir(path):
            yield from _read_folder(os.path.abspath(path), settings)
        else:
            with open(path, "rb") as file:
                base = os.path.dirname(os.path.abspath(path)) if file.seekable() else base
                if file.peek(4).startswith(b"PAR1"):
                    yield from _read_parquet(path, settings, base)
                else:
                    yield from delimited.read(text.lines_of(file, name, settings.encoding), settings, base)
    except OSError as error:
        hint = " INPUT is a file of links, not a link." if "://" in path else ""
        raise UsageError(f"The list {name} cannot be read: {error.strerror or error}.{hint}") from None


def _read_folder(root: str, settings: Settings) -> Iterator[Entry]:
    operations = default_operations(settings.op)
    if not operations:
        raise UsageError(f"{root} is a folder, not a list. To convert the PDFs in it, add --op, as in --op ToImage.")

    def refuse(error: OSError) -> None:
        raise UsageError(f"The folder {error.filename} cannot be read: {error.strerror}.")

    number = 0
    for folder, inner, files in os.walk(root, onerror=refuse):
        inner.sort()
        for file in sorted(files):
            if file.lower().endswith(".pdf") and not file.startswith("._"):  # macOS leaves ._ files on other disks
                number += 1
                path = Path(folder, file)
                for entry in entries(number, operations, os.fspath(path), root):
                    yield entry if entry.problem else entry._replace(url=path.relative_to(root).as_posix())
    if not number:
        raise UsageError(f"The folder {root} holds no .pdf file.")


def _read_parquet(path: str, settings: Settings, base: str) -> Iterator[Entry]:
    arrow = parquet()
    try:
        file = arrow.parquet.ParquetFile(path)
        names = file.schema_arrow.names
        if not (found := Columns.from_header(names, settings)):
            raise UsageError(no_such_column("--url-column", settings.url_column or "url", names))
        needed = sorted({found.source, *found.kept, *([] if found.operation is None else [found.operation])})
        batches = file.iter_batches(10_000, columns=[names[index] for index in needed])
        for number, record in enumerate((record for batch in batches for record in batch.to_pylist()), 1):
            yield from found.entries(number, [record.get(name) for name in names], base)
    except arrow.ArrowException as error:
        raise UsageError(f"{path} is a damaged Parquet file: {error}") from None
