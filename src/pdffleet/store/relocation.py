"""A job that is moved or copied together with its PDFs keeps their results, though their paths have changed."""

import contextlib
import filecmp
import functools
import json
import os
import secrets

from pdffleet.model import member
from pdffleet.model.task import NO_HOST
from pdffleet.store import identity
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.ledger import reports
from pdffleet.store.ledger.ledger import Ledger


def follow_move(ledger: Ledger, folder: JobFolder, list_base: str | None) -> None:
    """Updates the paths of a moved job's files. `list_base` is the folder that its list's paths start from, if any."""
    home, old_home = os.fspath(folder.summary.parent), ledger.job.home
    with ledger.database.transaction():
        if old_home and old_home != home:
            _follow_moved_files(ledger, old_home, home, list_base)
            ledger.job.list_fingerprint = None  # reread the list, which is the authority on its files' paths
        ledger.job.home = home


def retag_if_copy(ledger: Ledger, folder: JobFolder) -> None:
    """Gives a copied job a new tag, so that it owns none of the original job's objects and exports."""
    identity.ids_of(folder)
    if (inode := str(folder.ledger.stat().st_ino)) != ledger.job.inode:
        ledger.job.tag = secrets.token_hex(8)
        ledger.job.inode = inode


def _follow_moved_files(ledger: Ledger, old_home: str, home: str, list_base: str | None) -> None:
    lists = [os.path.normpath(os.path.join(home, path)) for path in json.loads(ledger.job.list_paths)[1:]]
    has_its_list = any(os.path.exists(path) and list_base in (None, path, os.path.dirname(path)) for path in lists)

    def new_place(address: str, as_listed: str | None) -> tuple[str, bool] | None:
        if as_listed and os.path.isabs(os.path.expanduser(as_listed)):
            return None
        if not member.is_member(address):
            return moved_file(address)
        archive, name = member.split(address)
        return (place := moved_file(archive)) and (member.address_of(place[0], name), place[1])

    @functools.lru_cache(1000)  # an archive is looked up once for each of its members
    def moved_file(path: str) -> tuple[str, bool] | None:
        with contextlib.suppress(OSError, ValueError):
            moved = os.path.normpath(os.path.join(home, os.path.relpath(path, old_home)))
            is_there, is_here = os.path.exists(path), os.path.exists(moved)
            is_same = not (is_there and is_here) or filecmp.cmp(path, moved, shallow=False)
            # A file that is missing in both places has moved if its folder has.
            is_missing_here = not is_there and list_base and moved.startswith(list_base + os.sep)
            if has_its_list or (is_here and is_same) or is_missing_here:
                return moved, is_same
        return None

    ledger.move_files(new_place)


def note_list(ledger: Ledger, folder: JobFolder, path: str | None) -> None:
    """Notes the list's absolute path and its relative one, since the job may be moved with its list or without."""
    places = [os.path.abspath(path)] if path else []
    with contextlib.suppress(ValueError):  # on another drive
        places += [os.path.relpath(place, folder.summary.parent) for place in places]
    ledger.job.list_paths = json.dumps(places)


def is_input(ledger: Ledger, folder: JobFolder, path: os.PathLike[str]) -> bool:
    """Returns whether a file is the job's list, or a file or an archive that the list names."""
    if not os.path.exists(path):
        return False
    home, old_home = folder.summary.parent, ledger.job.home
    inputs = {home / place for place in json.loads(ledger.job.list_paths)}
    for *_, address in reports.lines_on(ledger, [NO_HOST]):
        file = member.split(address)[0] if member.is_member(address) else address
        if not file.lower().endswith(".pdf"):  # an export never ends in .pdf, so it cannot overwrite one
            inputs.add(home / file)
            with contextlib.suppress(ValueError):  # the job may have moved since its last run
                inputs.add(home / os.path.relpath(file, old_home))
    return any(os.path.exists(each) and os.path.samefile(each, path) for each in inputs)
