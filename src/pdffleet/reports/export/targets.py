"""Moves an exported table or zip into place. An existing file is set aside, unless it is the job's unedited export.

Such an export is recognised by its receipt, which is a digest of the job's ID and the file's bytes.
"""

import contextlib
import os
import posixpath
from collections.abc import Callable, Iterator
from http import HTTPStatus
from pathlib import Path
from typing import Any

from pdffleet import filesystem, s3
from pdffleet.errors import RunError, UsageError
from pdffleet.options import loading
from pdffleet.reports import rows
from pdffleet.reports.export.destination import digest_of
from pdffleet.store import identity, option_sets, relocation
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.storage import s3_errors

_RECEIPTS = ".pdffleet-receipts"  # a line each: in the job's folder, or beside the export if that is read-only
_RECEIPT_KEY = "pdffleet-receipt"  # in an object's metadata
_NEEDED = "{} is the job's own list, or one of its own results or sources. Choose another name."
_SET_ASIDE = "{} was edited, or is not known as this job's export. It is set aside as {}."


@contextlib.contextmanager
def on_disk(ledger: Ledger, folder: JobFolder, target: str, notice: Callable[[str], None]) -> Iterator[Path]:
    """Yields the path for a draft, and moves the draft to `target` once it is written."""
    given = Path(os.path.expanduser(target))
    if not given.parent.is_dir() or given.is_dir():
        raise UsageError(f"{given} cannot be written: its folder does not exist, or it is a folder itself.")
    if filesystem.is_denied(given.parent, os.W_OK):
        raise RunError(f"{given} cannot be written: you have no permission to write to its folder.")
    real, root = Path(os.path.realpath(given)), folder.root.resolve()
    is_result = real in (folder.results.resolve(), root / "refresh.jsonl") or real.is_relative_to(root / "files")
    if is_result or relocation.is_input(ledger, folder, given):
        raise UsageError(_NEEDED.format(target))
    path = real if _is_own_export(real, folder) else given  # so that a symbolic link to an export stays

    with filesystem.temporary_folder(path.parent) as scratch:
        yield (draft := Path(scratch, f"export{given.suffix}"))
        receipt = _receipts_for(draft, folder)[0]
        for receipts in (folder.root / _RECEIPTS, path.parent / _RECEIPTS):  # first, so that a kill loses no receipt
            if not receipts.is_symlink():
                with contextlib.suppress(OSError), receipts.open("a", encoding="ascii") as file:
                    print(receipt, file=file, flush=True)
                    break
        if path.is_symlink() or (path.exists() and not _is_own_export(path, folder)):
            notice(_SET_ASIDE.format(target, filesystem.set_aside(path).name))
        filesystem.replace(draft, path)


@contextlib.contextmanager
def in_s3(ledger: Ledger, folder: JobFolder, address: str, notice: Callable[[str], None]) -> Iterator[Path]:
    """Yields the path for a draft, and uploads the draft to `address` once it is written."""
    key = address.removeprefix(s3.SCHEME) + "#"  # a list may spell the scheme in capitals
    needed = (name for detail in rows.read(ledger, folder) for name in (detail.row.url, *detail.row.outputs))
    if any(f"{name}#".startswith(key, len(s3.SCHEME)) for name in needed):
        raise UsageError(_NEEDED.format(address))
    stem, ending = posixpath.splitext(address)

    with filesystem.temporary_folder() as scratch:
        yield (draft := Path(scratch, f"export{ending}"))
        with s3_errors(address):
            client = s3.client("s3", loading.load({}, option_sets.remembered(ledger)).aws)
            if (metadata := _metadata(client, address)) is not None:
                present = draft.with_name("present")
                # The bytes are read, since a tool that edits an object may keep its metadata.
                is_export = _RECEIPT_KEY in metadata and s3.download(client, address, str(present))
                if not is_export or metadata[_RECEIPT_KEY] not in _receipts_for(present, folder):
                    copies = filesystem.aside_names(stem, ending)
                    aside = next(name for name in copies if _metadata(client, name) is None)
                    s3.copy(client, address, aside)
                    notice(_SET_ASIDE.format(address, aside))
            s3.upload(client, str(draft), address, Metadata={_RECEIPT_KEY: _receipts_for(draft, folder)[0]})


def _is_own_export(path: Path, folder: JobFolder) -> bool:
    issued = set[str]()
    for receipts in (folder.root / _RECEIPTS, path.parent / _RECEIPTS):
        with contextlib.suppress(OSError):
            issued.update(receipts.read_text("ascii", "replace").split())
    with contextlib.suppress(PermissionError):
        return path.is_file() and not issued.isdisjoint(_receipts_for(path, folder))
    return False


def _receipts_for(path: Path, folder: JobFolder) -> list[str]:
    content = digest_of(os.fspath(path))
    return [identity.digest(job, content) for job in identity.ids_of(folder)]


def _metadata(client: Any, address: str) -> dict[str, str] | None:
    """Returns an object's metadata, or None where the address is free."""
    bucket, key = s3.split(address)
    try:
        return dict(client.head_object(Bucket=bucket, Key=key)["Metadata"])
    except client.exceptions.ClientError as error:
        status = s3.status_of(error)
        if status == HTTPStatus.FORBIDDEN:
            # S3 also answers 403 for a free key if we may not list the bucket. This write fails unless the key is free.
            client.put_object(Bucket=bucket, Key=key, IfNoneMatch="*")
        elif status != HTTPStatus.NOT_FOUND:
            raise
    return None
