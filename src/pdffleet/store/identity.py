"""Gives each job an ID that survives a move, and that a copy does not share.

The ID is a digest of the folder's inode and creation time, so it needs no write, survives a rename, and reveals no
path. A move to another disk changes it, so the folder also keeps a note of its path and of its earlier IDs.

A copy that first runs after its original is gone looks like a move, and takes the original's ID. A job with a new ID
never deletes the S3 objects that it stored under an earlier one.
"""

import contextlib
import hashlib
import itertools
import os
from pathlib import Path

import msgspec

from pdffleet.store.job_folder import JobFolder, replacing

_NOTE = ".pdffleet-identity"


def ids_of(folder: JobFolder) -> list[str]:
    """Returns the job's ID, and then those that it had before it was moved."""
    root = folder.summary.parent.resolve() / folder.root.name
    own, (place, ids) = _id_at(root), _note_at(root)
    if ids and own not in ids and _original_exists(root, Path(place), ids):
        ids = []
    ids = list(dict.fromkeys([own, *ids]))
    if _note_at(root) != (str(root), ids):
        with contextlib.suppress(OSError), replacing(root / _NOTE, root) as note:  # the folder may be read-only
            note.write(msgspec.json.encode((str(root), ids)))
    return ids


def created_at(root: Path) -> int:
    """Returns when a job's folder was made, in nanoseconds. Its lock is made with it, and is never written to."""
    with contextlib.suppress(FileNotFoundError):
        return (root / ".pdffleet-lock").stat().st_mtime_ns
    return root.stat().st_mtime_ns


def digest(*parts: object) -> str:
    return hashlib.blake2s(ascii(parts).encode(), digest_size=16).hexdigest()


def _id_at(root: Path) -> str:
    with contextlib.suppress(OSError):
        status = root.stat()
        return digest(status.st_dev, status.st_ino, created_at(root))  # an inode alone is reused after a deletion
    return ""


def _note_at(root: Path) -> tuple[str, list[str]]:
    try:
        return msgspec.json.decode((root / _NOTE).read_bytes(), type=tuple[str, list[str]])
    except (OSError, msgspec.DecodeError):
        return "", []


def _original_exists(root: Path, place: Path, ids: list[str]) -> bool:
    """Returns whether the job that `root` was copied from exists: at `place`, or with it or its parent renamed."""
    if ids[0] in _note_at(place)[1] and not os.path.samefile(place, root):
        return True
    with contextlib.suppress(OSError):
        renamed = (other / place.name for other in place.parent.parent.glob("*"))
        return any(_id_at(other) in ids for other in itertools.chain(place.parent.glob("*_files"), renamed))
    return False
