"""Finds the PDFs and archives in a folder or under an S3 prefix, and skips pdffleet's own outputs."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pdffleet import s3
from pdffleet.errors import Failure, RunError, UsageError
from pdffleet.fetch.archives.findings import is_named_pdf
from pdffleet.fetch.archives.kinds import is_named_archive
from pdffleet.fetch.sources import s3_object
from pdffleet.options.parts import AwsOptions

JOB_OUTPUTS = "Folders of a job's outputs, which are read only where INPUT names them"
_REPEATED = "Symbolic links that form a loop, or lead to a folder that is read under another name"
_BROKEN = "Symbolic links that are broken, or lead to a folder that cannot be read"

_PREFIX = re.compile(r"(?is)s3://([\w.-]+)(?:/(.*/)?)?")
_STORED_OUTPUT = re.compile(r"(?s)(.*/)?(?=(files/\d{2,}/\d{3}|shards)/\d{6,}-[0-9a-f]{8}(-\d+)?\.(pdf|tar)$)")


class File(NamedTuple):
    address: str
    shown: str
    is_archive: bool
    validator: str = ""  # set if the listing provides one


class Skipped(NamedTuple):
    reason: str
    shown: str


Listing = Iterator[File | Skipped]


def is_prefix(text: str) -> bool:
    return bool(_PREFIX.fullmatch(text))


def in_folder(root: str) -> Listing:
    """Lists a folder in the order of its names, and follows symbolic links. No folder is read twice."""
    real_root, seen = Path(os.path.realpath(root)), set[Path]()
    to_visit = [(Path(root), real_root, False)]  # a folder, its real path, and whether a link led to it
    while to_visit:
        folder, real, is_linked = to_visit.pop()
        shown = folder.relative_to(root)
        # A folder within INPUT is read under its own name, and a link to a folder above INPUT is a loop.
        if real in seen or (is_linked and (real.is_relative_to(real_root) or real_root.is_relative_to(real))):
            yield Skipped(_REPEATED, shown.as_posix())
            continue
        seen.add(real)
        holders = (real, *real.parents) if is_linked else (real,)
        if any(_is_job_folder(holder) and not real_root.is_relative_to(holder) for holder in holders):
            yield Skipped(JOB_OUTPUTS, shown.as_posix())
            continue
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            if not is_linked:
                raise UsageError(f"The folder {folder} cannot be read: {error.strerror}.") from None
            yield Skipped(_BROKEN, shown.as_posix())
            continue
        inner = []
        for entry in entries:
            if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
                target = Path(os.path.realpath(entry))
                inner.append((Path(entry), target, is_linked or target != real / entry.name))
            elif (is_archive := is_named_archive(entry.name)) or is_named_pdf(entry.name):
                yield File(entry.path, (shown / entry.name).as_posix(), is_archive)
            elif entry.is_symlink() and not os.path.exists(entry):
                yield Skipped(_BROKEN, (shown / entry.name).as_posix())
        to_visit += reversed(inner)


def _is_job_folder(path: Path) -> bool:
    """Returns whether this is a job's folder, even from an exported zip, and not a saved web page's `_files`."""
    has_results = path.name.endswith("_files") and os.path.exists(path / "results.jsonl")
    return os.path.exists(path / ".pdffleet-lock") or (has_results and os.path.isdir(path / "files"))


def under_prefix(prefix: str, aws: AwsOptions) -> Listing:
    """Lists a prefix in key order. Stored outputs are recognised by name, since `check` is given no --store."""
    prefix, stores, has_sources = s3.SCHEME + prefix[len(s3.SCHEME) :].removesuffix("/") + "/", set[str](), False
    for file in _objects(prefix, aws):
        if output := _STORED_OUTPUT.match(file.address, len(prefix)):
            stores.add(file.address[: output.end()] + output[2].partition("/")[0] + "/")
        else:
            has_sources = True
            yield file
    own = {f"{prefix}files/", f"{prefix}shards/"}
    if stores & own and not has_sources:  # INPUT names a store and nothing else, so its outputs are what is wanted
        yield from (file for store in sorted(stores & own) for file in _objects(store, aws))
        stores -= own
    yield from (Skipped(JOB_OUTPUTS, store) for store in sorted(stores))


def _objects(prefix: str, aws: AwsOptions) -> Iterator[File]:
    bucket, start = s3.split(prefix)
    try:
        with s3_object.as_failure(prefix, aws, "list this prefix (s3:ListBucket)"):
            for page in s3.source_client(aws).get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=start):
                for item in page.get("Contents", ()):
                    address = f"{s3.SCHEME}{bucket}/{item['Key']}"
                    if (is_archive := is_named_archive(address)) or is_named_pdf(address):
                        yield File(address, address, is_archive, s3_object.validator_of(item["Size"], item))
    except Failure as failure:
        raise refusal(prefix, failure) from None


def refusal(name: str, failure: Failure) -> RunError | UsageError:
    return (RunError if failure.retryable else UsageError)(f"{name} cannot be read. {failure.message}")
