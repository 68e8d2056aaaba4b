"""Caches long documents on a worker, so that each run of pages need not fetch them from the intermediate store."""

import os
import secrets
import threading
from pathlib import Path

from pdffleet import filesystem
from pdffleet.store.sinks.contract import IntermediateStore

_PDFS_CACHED = 3


class PdfCache:
    def __init__(self) -> None:
        self._paths: dict[str, Path] = {}
        self._lock = threading.Lock()

    def get(self, intermediates: IntermediateStore, name: str, spare_path: str) -> str | None:
        """Returns the PDF's local path. Each caller gets its own hard link, so a file can be evicted while in use."""
        with self._lock:
            if name in self._paths:
                os.link(self._paths[name], spare_path)
                return spare_path
            path = intermediates.get(name, spare_path)
            if path == spare_path:
                self._paths[name] = Path(spare_path).with_name(f"cached-{secrets.token_hex(8)}")
                os.link(path, self._paths[name])
                if len(self._paths) > _PDFS_CACHED:
                    filesystem.discard(self._paths.pop(next(iter(self._paths))))
            return path
