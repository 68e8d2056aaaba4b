"""Copies of text outputs for the viewer. A page that is opened from disk may show a file, but not read it."""

import contextlib
import sys

from pdffleet.model.outcome import StoredFile
from pdffleet.reports.summary import files
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.sinks.contract import is_remote
from pdffleet.store.storage import Gone, Storage

JOB_BYTES = 100_000_000  # beyond this, a second copy of a corpus costs more than it is worth
_FILE_BYTES = 1_000_000  # what the viewer loads to show one short text


class Copier:
    """For one part of the summary."""

    def __init__(self, folder: JobFolder, storage: Storage, part: int, bytes_left: int) -> None:
        self.names: list[str] = []
        self.size = 0
        self._folder = folder
        self._storage = storage
        self._part = part
        self._bytes_left = bytes_left
        self._least_refused = sys.maxsize  # bytes in all that it would have come to
        self._places: dict[str, tuple[str, str]] = {}
        self._texts: dict[str, str] = {}
        self._unwritten = 0

    @property
    def budgets(self) -> range:
        """The values of `bytes_left` with which it would have done the same."""
        return range(self.size, self._least_refused)

    def copy(self, output: StoredFile) -> tuple[str, str] | None:
        """The file that will hold the copy, and its key there."""
        if output.name not in self._places and not is_remote(output.name):
            if (needed := self.size + output.size) > self._bytes_left:
                self._least_refused = min(self._least_refused, needed)
            else:
                with contextlib.suppress(Gone):
                    self._add(output.name, self._storage.read(output))
        return self._places.get(output.name)

    def flush(self) -> None:
        if self._texts:
            files.put_data(self._folder, self.names[-1], self._texts)
        self._texts, self._unwritten = {}, 0

    def _add(self, name: str, content: bytes) -> None:
        if not self._texts:
            self.names.append(f"text-{self._part:04}-{len(self.names) + 1}.js")
        self._places[name] = self.names[-1], name
        self._texts[name] = content.decode(errors="replace")
        self.size += len(content)
        self._unwritten += len(content)
        if self._unwritten >= _FILE_BYTES:
            self.flush()
