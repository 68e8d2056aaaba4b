"""A job that is moved or copied together with its PDFs keeps their results, though their paths have changed."""

import ast
import contextlib
import filecmp
import functools
import json
import os

from pdffleet.model import member
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.ledger import reports
from pdffleet.store.ledger.ledger import Ledger


def follow_moved_files(ledger: Ledger, folder: JobFolder, list_base: str | None) -> None:
    """`list_base` is the folder from which the list's paths are now taken, if there is a list."""
    home = os.fspath(folder.summary.parent)
    old_home = ledger.recall("home") or (list_base and _former_home(ledger, home, list_base))

    def new_path(path: str, as_listed: str | None) -> str | None:
        if as_listed and os.path.isabs(os.path.expanduser(as_listed)):
            return None
        if not member.is_member(path):
            return moved_file(path)
        archive, name = member.split(path)
        return (moved := moved_file(archive)) and member.address_of(moved, name)

    @functools.lru_cache(1000)  # an archive is asked about for each of its members
    def moved_file(path: str) -> str | None:
        with contextlib.suppress(OSError, ValueError):
            moved = os.path.normpath(os.path.join(home, os.path.relpath(path, old_home)))
            if os.path.exists(path):
                return moved if filecmp.cmp(path, moved, shallow=False) else None
            # A file that is missing in both places has moved if its folder has.
            return moved if os.path.exists(moved) or (list_base and moved.startswith(list_base + os.sep)) else None
        return None

    if old_home and old_home != home:
        ledger.move_files(new_path)
    if old_home or list_base:
        ledger.remember("home", home)


def note_list(ledger: Ledger, folder: JobFolder, path: str | None) -> None:
    """Both ways, since the job may be moved with its list or without."""
    places = [os.path.abspath(path)] if path else []
    with contextlib.suppress(ValueError):  # on another drive
        places += [os.path.relpath(place, folder.summary.parent) for place in places]
    ledger.remember("list paths", json.dumps(places))


def is_the_list(ledger: Ledger, folder: JobFolder, path: os.PathLike[str]) -> bool:
    if places := ledger.recall("list paths"):
        paths = json.loads(places)
    else:  # format 1 has the path only within the list's fingerprint
        paths = ast.literal_eval(ledger.recall("list") or "()")[1:2]
    return any(_same_file(folder.summary.parent / place, path) for place in paths)


def _same_file(one: os.PathLike[str], other: os.PathLike[str]) -> bool:
    return os.path.exists(one) and os.path.exists(other) and os.path.samefile(one, other)


def _former_home(ledger: Ledger, home: str, list_base: str) -> str | None:
    """Format 1 did not note it. The job is taken to have stood beside its list as it does now."""
    for as_listed, path in reports.files_as_listed(ledger):
        tail = os.sep + os.path.normpath(as_listed)
        if path.endswith(tail) and path != tail:
            with contextlib.suppress(ValueError):
                return os.path.normpath(os.path.join(path.removesuffix(tail), os.path.relpath(home, list_base)))
    return None
