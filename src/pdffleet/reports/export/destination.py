"""The folder that files are exported to. Only unedited files that an export wrote are ever replaced or removed."""

import contextlib
import hashlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from pdffleet import filesystem
from pdffleet.errors import UsageError
from pdffleet.reports.export.manifest import FILE_NAME, ExportedFile, Manifest


class Destination:
    """An export's folder, whose files are given by relative paths with forward slashes."""

    def __init__(self, root: Path, manifest: Manifest) -> None:
        self.manifest = manifest
        self.drafts = root / f"{FILE_NAME}-drafts"
        self._root = root
        self._last_usable_folder = ""

    @classmethod
    @contextlib.contextmanager
    def opened(cls, root: Path, job_ids: list[str]) -> Iterator[Self]:
        try:
            root.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"The folder {root} cannot be made: {error.strerror}.") from None
        with Manifest.opened(root, job_ids) as manifest:
            self = cls(root.resolve(), manifest)
            self._recover()
            self.drafts.mkdir(exist_ok=True)
            try:
                yield self
            finally:
                filesystem.discard_folder(self.drafts)

    def survey(self, depth: int) -> None:
        """Records the existing files, so that A.png and a.PNG never coexist, even if this disk allows it."""
        self.manifest.note_present(self._listing("", depth))

    def can_hold(self, path: str) -> bool:
        """Returns whether a path is usable: none of its folders' names is taken by a file or a symbolic link."""
        folder = path.rpartition("/")[0]
        if folder in ("", self._last_usable_folder):
            return True
        place = self._root
        for part in folder.split("/"):
            place /= part
            is_plain_folder = place.is_dir() and place.resolve() == place and place.is_relative_to(self._root)
            if os.path.lexists(place) and not is_plain_folder:
                return False
        self._last_usable_folder = folder
        return True

    def occupant(self, path: str) -> str | None:
        """Returns the existing file with this path in any letter case or Unicode form, or None."""
        if self.holds(path):  # on a case-insensitive disk, the file may have been exported in another case
            known = self.manifest.at(path)
            return known.path if known and known.path != path and self._is_one_file(known.path, path) else path
        other_spelling = self.manifest.present_like(path)
        return other_spelling if other_spelling and self.holds(other_spelling) else None

    def holds(self, path: str) -> bool:
        return os.path.lexists(self._full_path(path))

    def stamp(self, path: str) -> str:
        status = os.lstat(self._full_path(path))
        return f"{status.st_size} {status.st_mtime_ns}"

    def digest(self, path: str) -> bytes | None:
        """Returns the digest of a plain file that can be read, and None for anything else."""
        with contextlib.suppress(FileNotFoundError, PermissionError):
            if self.can_hold(path) and stat.S_ISREG(os.lstat(self._full_path(path)).st_mode):
                return digest_of(self._full_path(path))
        return None

    def put(self, draft: str, file: ExportedFile, replaced: str | None) -> None:
        self.manifest.announce(file)
        if "/" in file.path:
            os.makedirs(os.path.dirname(self._full_path(file.path)), exist_ok=True)
        if replaced not in (None, file.path):
            filesystem.remove(self._full_path(replaced))
        filesystem.replace(draft, self._full_path(file.path))
        self.manifest.record(file._replace(stamp=self.stamp(file.path)))
        self.manifest.drop_announcement()

    def remove(self, file: ExportedFile) -> bool:
        """Removes an exported file and returns True, or keeps it and returns False if it has been edited."""
        if self.holds(file.path):
            if self.digest(file.path) != file.digest:
                return False
            filesystem.remove(self._full_path(file.path))
        self.manifest.forget(file)
        return True

    def _recover(self) -> None:
        """Cleans up after an export that was killed."""
        filesystem.discard_folder(self.drafts)
        if file := self.manifest.announced():
            if self.digest(file.path) == file.digest:
                self.manifest.record(file)
            self.manifest.drop_announcement()

    def _is_one_file(self, path: str, other: str) -> bool:
        return self.holds(path) and os.path.samestat(os.lstat(self._full_path(path)), os.lstat(self._full_path(other)))

    def _listing(self, prefix: str, depth: int) -> Iterator[str]:
        with contextlib.suppress(PermissionError), os.scandir(self._full_path(prefix)) as entries:
            for entry in entries:
                if not depth:
                    yield prefix + entry.name
                elif entry.is_dir(follow_symlinks=False):
                    yield from self._listing(f"{prefix}{entry.name}/", depth - 1)

    def _full_path(self, path: str) -> str:
        return f"{self._root}/{path}"


def digest_of(path: str) -> bytes:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
