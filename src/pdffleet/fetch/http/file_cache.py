"""Caches the small files that many downloads need, such as a robots.txt or an issuer's certificate."""

import math
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from cachetools import LRUCache

from pdffleet.errors import Failure

Content = TypeVar("Content")


@dataclass
class _File(Generic[Content]):
    lock: threading.Lock = field(default_factory=threading.Lock)
    content: Content | Failure | None = None
    expires: float = 0.0


class FileCache(Generic[Content]):
    """A cache in which one thread fetches a missing file while the others wait. Failures are cached too."""

    def __init__(self, most_files: int, seconds_to_keep: Callable[[Content | Failure], float]) -> None:
        self._files: LRUCache[Hashable, _File[Content]] = LRUCache(most_files)
        self._seconds_to_keep = seconds_to_keep
        self._lock = threading.Lock()

    def get(self, key: Hashable, fetch: Callable[[], Content], deadline: float = math.inf) -> Content | Failure:
        with self._lock:
            file = self._files.setdefault(key, _File())
        if not file.lock.acquire(timeout=min(max(0, deadline - time.monotonic()), threading.TIMEOUT_MAX)):
            return Failure("timeout", "it took too long", retryable=True)
        try:
            if file.content is None or time.monotonic() >= file.expires:
                try:
                    file.content = fetch()
                except Failure as failure:
                    file.content = failure.with_traceback(None)
                file.expires = time.monotonic() + self._seconds_to_keep(file.content)
            return file.content
        finally:
            file.lock.release()
