"""Opens INPUT, whatever it is: a list, one PDF or link, a folder, prefix or archive of PDFs, or Python's objects."""

import gzip
import hashlib
import io
import itertools
import os
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, cast

from pdffleet import s3
from pdffleet.errors import UsageError
from pdffleet.fetch import sniff
from pdffleet.fetch.archives import kinds
from pdffleet.inputs import archives, collection, folders
from pdffleet.inputs.entry import EntryMaker, OnSkip
from pdffleet.inputs.lists import delimited, json_array, objects, parquet, spelling, text
from pdffleet.model.entry import Entry
from pdffleet.options.parts import AwsOptions, ListOptions
from pdffleet.redaction import redact_listed

Input = str | os.PathLike[str] | Iterable[Any]


_MOST_SKIPPED = 2_000_000  # blank lines and comments allowed with `most_lines`; more than a sheet can hold


class TooManyLines(UsageError):
    """The list is longer than its options allow."""


def read(
    source: Input,
    options: ListOptions,
    skip: OnSkip = lambda number, reason, text: None,
    aws: AwsOptions | None = None,
    notice: Callable[[str], None] = lambda text: None,
) -> Iterator[Entry]:
    """Returns the entries of INPUT. If it is missing, empty or not a list, this call raises, not the iteration."""
    if options.most_lines:
        skip = _limited_skip(skip)
    maker, name = EntryMaker(options, base_of(source), skip, aws, notice), "The list"
    if isinstance(source, str | os.PathLike):
        name = "Standard input" if source == "-" else redact_listed(os.fspath(source))
        stream = _read_path(os.fspath(source), name, maker)
    else:
        stream = objects.read(source, maker)
    if (first := next(stream, None)) is None:
        raise UsageError(f"{name} holds no links. A line reads: ToText, a tab, and a link.")
    entries = itertools.chain([first], stream)
    return _limited(entries, options.most_lines) if options.most_lines else entries


def _limited(entries: Iterator[Entry], most: int) -> Iterator[Entry]:
    yield from itertools.islice(entries, most)
    if next(entries, None):
        raise TooManyLines(f"A job may have {most:,} lines, and a link counts once for each format. Split the list.")


def _limited_skip(skip: OnSkip) -> OnSkip:
    skipped = itertools.count(1)

    def counting(number: int, reason: str, text: str) -> None:
        if next(skipped) > _MOST_SKIPPED:
            raise TooManyLines(f"The list has over {_MOST_SKIPPED:,} lines with no link. Remove them.")
        skip(number, reason, text)

    return counting


def path_of(source: Input) -> str | None:
    if not isinstance(source, str | os.PathLike) or source == "-":
        return None
    path = os.fspath(source)
    return None if spelling.is_link(path) and not os.path.exists(path) else path


def base_of(source: Input) -> str:
    """Returns the folder against which the list's relative paths are resolved."""
    path = os.path.abspath(path_of(source) or os.curdir)
    return path if os.path.isdir(path) else os.path.dirname(path) if os.path.isfile(path) else os.getcwd()


def fingerprint(source: Input, options: ListOptions, aws: AwsOptions) -> str | None:
    """Returns a string that changes whenever the list's lines do, or None if the list must be read at every run."""
    if not isinstance(source, str | os.PathLike) or source == "-":
        return None
    if (files := _files_with_archives(os.fspath(source), options, aws)) is not None:
        return repr((collection.digest(files, aws), options.op, options.keep))
    if not (path := path_of(source)) or not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        # Earlier releases took wrong links from some workbooks, so their jobs read the list again.
        revision = "+2" if file.peek().startswith(kinds.ZIP_MAGIC) else ""
        digest = hashlib.file_digest(file, "sha256").hexdigest() + revision
    first = (digest, os.path.abspath(path), options.op, options.url_column, options.keep, options.encoding)
    return repr((*first, options.split, options.sheet) if options.split or options.sheet else first)


def _read_path(path: str, name: str, maker: EntryMaker) -> Iterator[Entry]:
    try:
        if path == "-":
            yield from _read_text(cast(io.BufferedReader, sys.stdin.buffer), name, maker)
        elif not path_of(path) and folders.is_prefix(path):
            maker.require_operation(f"{name} is a prefix")
            yield from collection.read(name, folders.under_prefix(path, maker.aws), maker)
        elif not path_of(path) and (archive := _archive_in_s3(path)):
            yield from collection.read_archive(archive, maker)
        elif not path_of(path):
            maker.require_operation(f"{name} is a link")
            yield from maker.entries(1, maker.defaults, path)
        elif os.path.isdir(path):
            maker.require_operation(f"{maker.base} is a folder")
            yield from collection.read(f"The folder {maker.base}", folders.in_folder(maker.base), maker)
        else:
            with open(path, "rb", sniff.HEAD_SIZE) as file:
                yield from _read_file(cast(io.BufferedReader, file), path, maker)
    except (OSError, EOFError, zlib.error) as error:
        raise UsageError(f"The list {name} cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def _read_file(file: io.BufferedReader, path: str, maker: EntryMaker) -> Iterable[Entry]:
    head = file.peek() if file.seekable() else b""  # only text can be read from a pipe
    if is_archive(head, path) and not maker.options.sheet:
        return collection.read_archive(_archive_at(path), maker)
    if head.startswith(kinds.ZIP_MAGIC):
        from pdffleet.inputs import workbooks  # imported late: it loads lxml, which most runs do not need

        return workbooks.read(file, path, maker)
    if head.startswith(text.OLE_MAGIC):
        return _read_text(file, path, maker)  # raises, since the file is an old .xls or has a password
    if maker.options.sheet:
        raise UsageError(f"--sheet goes with an .xlsx or .ods list, which {path} is not.")
    if head.startswith(b"PAR1"):
        return parquet.read(path, maker)
    if sniff.pdf_start(head) is not None:
        maker.require_operation(f"{path} is a PDF")
        return collection.entries_of_pdf(1, folders.File(os.path.abspath(path), path, is_archive=False), maker)
    return _read_text(file, path, maker)


def _read_text(file: io.BufferedReader, name: str, maker: EntryMaker) -> Iterator[Entry]:
    unpacked = gzip.GzipFile(fileobj=file) if file.peek().startswith(kinds.GZIP_MAGIC) else file
    chunks = text.chunks_of(unpacked, name, maker.options.encoding)
    chunks = itertools.chain([head := next(chunks, "")], chunks)
    if json_array.starts(head):
        return json_array.read(chunks, name, maker)
    return delimited.read(text.split_lines(chunks), maker)


def _archive_in_s3(source: str) -> folders.File | None:
    """Returns the S3 object if its name is that of an archive. Any other key counts as one PDF, without a request."""
    if not (source.lower().startswith(s3.SCHEME) and kinds.is_named_archive(source)):
        return None
    return folders.File(s3.SCHEME + source[len(s3.SCHEME) :], source, is_archive=True)


def is_archive(head: bytes, path: str) -> bool:
    """Returns whether the file is an archive. A workbook is a zip file too, but counts as a list."""
    kind = kinds.kind_of(head, path)
    return bool(kind) and not (kind == "zip" and archives.is_workbook(path))


def _archive_at(path: str) -> folders.File:
    return folders.File(os.path.abspath(path), path, is_archive=True)


def _files_with_archives(source: str, options: ListOptions, aws: AwsOptions) -> folders.Listing | None:
    """Returns the listing of an INPUT that is an archive or is read with --archives, or else None."""
    if not path_of(source):
        if folders.is_prefix(source) and options.archives:
            return folders.under_prefix(source, aws)
        return iter([archive]) if (archive := _archive_in_s3(source)) else None
    if os.path.isdir(source):
        return folders.in_folder(base_of(source)) if options.archives else None
    if os.path.isfile(source):
        with open(source, "rb") as file:
            return iter([_archive_at(source)]) if is_archive(file.read(sniff.HEAD_SIZE), source) else None
    return None
