"""Stages the sources that an engine's workers cannot reach: the client reads them and hands over a copy."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from pdffleet import s3
from pdffleet.errors import Failure
from pdffleet.fetch import diagnose
from pdffleet.fetch.sources import archive_member, kinds, permission
from pdffleet.fetch.sources.local_file import change_stamp
from pdffleet.fetch.sources.source import FileChanged, NotModified, Reach, access_to
from pdffleet.model.member import is_member
from pdffleet.model.outcome import Outcome
from pdffleet.model.task import Task
from pdffleet.options.parts import Options


def is_needed(task: Task, workers: Reach) -> bool:
    """Returns whether the client must stage the source. A solid archive always is, or each worker would unpack it."""
    is_solid = bool(task.place and task.place.solid)
    return not task.stage and (is_solid or kinds.kind_of(task.address).reach > workers)


def options_for(task: Task, options: Options) -> Options:
    return replace(options, aws=access_to(task, options.aws))


def stage(task: Task, options: Options, scratch: Path, copy: Callable[[str], object]) -> Task | Outcome:
    """Passes the source's path or s3:// address to `copy`. Returns the task to send, or its outcome if known."""
    options = options_for(task, options)
    try:
        permission.require(task, options.fetch.readable)
    except Failure as failure:
        return Outcome.failed(task, failure)
    if is_member(task.address):
        return _stage_member(task, options, scratch, copy)
    stamp = change_stamp(task.address)  # None for an S3 object, which is copied atomically
    try:
        validator = kinds.kind_of(task.address).inspect(task.address, options.fetch, options.aws)
        if validator == task.unwanted_validator:
            return Outcome.not_modified(task)
        copy(task.address)
        if change_stamp(task.address) != stamp:
            raise FileChanged
    except Failure as failure:
        return Outcome.not_fetched(task, failure)
    except OSError as error:
        # For an S3 object, an OSError is about our own disk. Some of boto3's network errors are OSErrors too.
        if task.address.startswith(s3.SCHEME) or type(error).__module__ != "builtins":
            raise
        return Outcome.not_fetched(task, diagnose.unreadable(error))
    return replace(task, staged_validator=validator)


def _stage_member(task: Task, options: Options, scratch: Path, copy: Callable[[str], object]) -> Task | Outcome:
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        path = os.path.join(folder, "member")
        try:
            validator = archive_member.copy_out(task, path, options.fetch, options.aws)
        except NotModified:
            return Outcome.not_modified(task)
        except Failure as failure:
            return replace(Outcome.not_fetched(task, failure), final_url=task.member.target if task.member else None)
        copy(path)
    return replace(task, staged_validator=validator)
