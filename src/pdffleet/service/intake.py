"""Turns a request's uploaded files into a job's INPUT, and reads it within the service's limits."""

import contextlib
import gzip
import os
import secrets
import zlib
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from pdffleet.errors import UsageError
from pdffleet.fetch import sniff
from pdffleet.fetch.archives import kinds
from pdffleet.fetch.archives.findings import is_named_pdf
from pdffleet.inputs import reader
from pdffleet.job import check
from pdffleet.options.parts import Options
from pdffleet.options.types import shown_size
from pdffleet.reports.export import file_names
from pdffleet.service import policy
from pdffleet.service.policy import Given, Policy
from pdffleet.service.refusal import too_large
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.ledger import reports

_LONGEST_ENDING = 12
_COPIES_IN_ORDER = 20  # further files of the same name get random numbers, so that finding a free name stays quick


def free_path(folder: Path, sent_name: str) -> Path:
    """Returns a safe, unused path in the folder for an upload, with a name as close to the sender's as possible."""
    stem, ending = os.path.splitext(sent_name.replace("\\", "/").rpartition("/")[2])
    if not (ending[1:].isalnum() and len(ending) <= _LONGEST_ENDING):
        stem, ending = stem + ending, ""
    path, copy = folder / (file_names.safe(stem) + ending), 1
    while path.exists():
        copy += 1 if copy < _COPIES_IN_ORDER else secrets.randbelow(10**9)
        path = folder / f"{file_names.safe(stem)} ({copy}){ending}"
    return path


def source_in(folder: Path) -> Path:
    """Returns the folder's only list, or else the folder, after adding missing extensions to PDFs and archives."""
    if not (files := sorted(folder.iterdir())):
        raise UsageError("The request holds no list and no PDF. Send one as the body, or in a form.")
    for file in files:
        if (ending := _missing_ending(file)) is None and len(files) > 1:
            raise UsageError(
                f"A job takes one list, or any PDFs, but not both. {file.name} is neither a PDF nor an archive."
            )
        if ending is None:
            return file
        if ending:
            file.rename(free_path(folder, file.name + ending))
    return folder


def options_for(source: Path, given: Given, rules: Policy) -> Options:
    if source.is_dir():
        return rules.options(given | {"archives": "true"}, uploads=source)
    return rules.options(given)


def findings(source: Path, options: Options) -> tuple[check.Findings, list[str]]:
    """Returns what `pdffleet check` finds, and its notices."""
    notices: list[str] = []
    with _within_limits(source, options) as limited:
        found = check.check(source, limited, notices.append)
    return found, [with_own_names(notice, source) for notice in notices]


def take(source: Path, folder: JobFolder, options: Options) -> tuple[int, list[str]]:
    """Reads the list into a new job, so that a bad list is refused at once. Returns the line count and the notices."""
    notices: list[str] = []
    with _within_limits(source, options) as limited, folder.opened_for_writing() as ledger:
        entries = reader.read(source, limited.list, aws=options.aws, notice=notices.append)
        ledger.take_list(entries, reader.fingerprint(source, options.list, options.aws), options.list.keep)
        policy.preflight(options, reports.operations(ledger))
        return reports.last_place(ledger), [with_own_names(notice, source) for notice in notices]


def with_own_names(message: str, source: Path) -> str:
    """Returns the message with the uploads' server paths replaced by the names that their sender knows."""
    folder = str(source if source.is_dir() else source.parent)
    message = message.replace(folder + os.sep, "").replace(f"The folder {folder}", folder)
    return message.replace(f"{folder} is a folder", "These are PDFs").replace(folder, "The upload")


@contextlib.contextmanager
def _within_limits(source: Path, options: Options) -> Iterator[Options]:
    limits = options.service
    if source.is_file() and _unpacks_to_more(source, limits.max_upload):
        raise too_large(f"Unpacked, the list is larger than the limit of {shown_size(limits.max_upload)}. Split it.")
    try:
        yield replace(options, list=replace(options.list, most_lines=limits.max_lines))
    except reader.TooManyLines as error:
        raise too_large(str(error)) from None
    except UsageError as error:
        raise UsageError(with_own_names(str(error), source)) from None


def _missing_ending(file: Path) -> str | None:
    """Returns the extension that a PDF or an archive lacks, "" if it has one, or None for any other file."""
    with file.open("rb") as opened:
        head = opened.read(sniff.HEAD_SIZE)
    if reader.is_archive(head, str(file)):
        kind = kinds.kind_of(head, file.name)
        return "" if kinds.is_named_archive(file.name) else f".{'tar' if kind == 'unread' else kind}"
    if is_named_pdf(file.name):
        return ""
    return ".pdf" if sniff.pdf_start(head) is not None and not head.startswith(kinds.ZIP_MAGIC) else None


def _unpacks_to_more(file: Path, limit: int) -> bool:
    with contextlib.suppress(OSError, EOFError, zlib.error), gzip.open(file) as unpacked:  # damage is reported later
        return unpacked.seek(limit + 1) > limit
    return False
