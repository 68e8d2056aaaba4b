"""Puts a table or a zip in its place. What has that name is set aside, unless it is the job's own untouched export.

Such an export is known by its receipt, which is a digest of the job's ID and the file's bytes.
"""

import contextlib
import itertools
import os
import posixpath
from http import HTTPStatus
from pathlib import Path
from typing import Any

from pdffleet import filesystem, s3
from pdffleet.filesystem import set_aside
from pdffleet.reports.export.destination import digest_of
from pdffleet.store import identity
from pdffleet.store.job_folder import JobFolder

_RECEIPTS = ".pdffleet-receipts"  # a line each: in the job's folder, or beside the export if that is read-only
_RECEIPT_KEY = "pdffleet-receipt"  # in an object's metadata


def is_own_export(path: Path, folder: JobFolder) -> bool:
    issued = set[str]()
    for receipts in (folder.root / _RECEIPTS, path.parent / _RECEIPTS):
        with contextlib.suppress(OSError):
            issued.update(receipts.read_text("ascii", "replace").split())
    with contextlib.suppress(PermissionError):
        return path.is_file() and not issued.isdisjoint(_receipts_for(path, folder))
    return False


def put_on_disk(draft: Path, path: Path, folder: JobFolder) -> str | None:
    """Moves the draft to `path`, and returns the new name of what was set aside."""
    receipt = _receipts_for(draft, folder)[0]
    for receipts in (folder.root / _RECEIPTS, path.parent / _RECEIPTS):  # first, so that a kill loses no receipt
        if not receipts.is_symlink():
            with contextlib.suppress(OSError), receipts.open("a", encoding="ascii") as file:
                print(receipt, file=file, flush=True)
                break
    is_in_the_way = path.is_symlink() or (path.exists() and not is_own_export(path, folder))
    aside = set_aside(path).name if is_in_the_way else None
    filesystem.replace(draft, path)
    return aside


def put_in_s3(draft: Path, address: str, folder: JobFolder, client: Any) -> str | None:
    """Uploads the draft to `address`, and returns the new address of what was set aside."""
    aside = None
    if (metadata := _metadata(client, address)) is not None:
        present = draft.with_name("present")
        # The bytes are read, since a tool that edits an object may keep its metadata.
        is_export = _RECEIPT_KEY in metadata and s3.download(client, address, str(present))
        if not is_export or metadata[_RECEIPT_KEY] not in _receipts_for(present, folder):
            stem, ending = posixpath.splitext(address)
            names = (f"{stem}.original{f'-{copy}' if copy > 1 else ''}{ending}" for copy in itertools.count(1))
            aside = next(name for name in names if _metadata(client, name) is None)
            s3.copy(client, address, aside)
    s3.upload(client, str(draft), address, Metadata={_RECEIPT_KEY: _receipts_for(draft, folder)[0]})
    return aside


def _receipts_for(path: Path, folder: JobFolder) -> list[str]:
    content = digest_of(os.fspath(path))
    return [identity.digest(job, content) for job in identity.ids_of(folder)]


def _metadata(client: Any, address: str) -> dict[str, str] | None:
    """Returns an object's metadata, or None where the address is free."""
    bucket, key = s3.split(address)
    try:
        return dict(client.head_object(Bucket=bucket, Key=key)["Metadata"])
    except client.exceptions.ClientError as error:
        status = error.response["ResponseMetadata"]["HTTPStatusCode"]
        if status == HTTPStatus.FORBIDDEN:
            # S3 says that of a free key too, to whoever may not list the bucket. This fails unless the key is free.
            client.put_object(Bucket=bucket, Key=key, IfNoneMatch="*")
        elif status != HTTPStatus.NOT_FOUND:
            raise
    return None
