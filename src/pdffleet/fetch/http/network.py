"""The state that all downloads of a process share: curl handles, caches and per-host settings."""

import copy
import os
import sys
import threading
import time
from typing import Any

import pycurl
from cachetools import LRUCache

from pdffleet.fetch.http import dns
from pdffleet.fetch.http.robots import Robots
from pdffleet.fetch.tls.handshakes import Handshakes

_MOST_IDLE_HANDLES = 64
_MOST_HOSTS = 4096

_OPEN_FILES_WANTED = 4096
_FILES_PER_DOWNLOAD = 12  # descriptors for sockets and their duplicates, curl, DNS, the body and an idle handle
_FILES_PER_CONVERTER = 4
_OTHER_FILES = 48

# Tasks reach their threads after varying delays, so a request may come this much before it is due.
_EARLY_SHARE_OF_DELAY = 0.1
_EARLY_SECONDS = 0.02


def downloads_allowed(wanted: int, converters: int) -> int:
    """Raises the limit on open files as far as needed and allowed, and returns how many downloads it has room for."""
    if sys.platform == "win32":
        return wanted
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    others = _OTHER_FILES + converters * _FILES_PER_CONVERTER
    needed = max(_OPEN_FILES_WANTED, others + wanted * _FILES_PER_DOWNLOAD)
    if soft == resource.RLIM_INFINITY or soft >= needed:
        return wanted
    soft = needed if hard == resource.RLIM_INFINITY else min(hard, needed)
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    return max(1, min(wanted, (soft - others) // _FILES_PER_DOWNLOAD))


class Network:
    def __init__(self, downloads: int) -> None:
        self.resolver = dns.Resolver()
        self.handshakes = Handshakes()
        self.robots = Robots()
        self.environment_proxies = _environment_proxies()
        self.closed = False
        self._owns_connections = True
        self._most_idle = max(1, min(_MOST_IDLE_HANDLES, downloads // 2))
        self._idle: list[tuple[str, Any]] = []
        self._next_request: LRUCache[str, float] = LRUCache(_MOST_HOSTS)
        self._http_versions: LRUCache[str, int] = LRUCache(_MOST_HOSTS)
        self._lock = threading.Lock()

    def branch(self) -> "Network":
        """Returns a copy that shares the connections and caches, and whose `close` stops only its own downloads."""
        branch = copy.copy(self)
        branch._owns_connections = False
        return branch

    def borrow(self, host: str) -> Any:
        """Returns a curl handle, preferably one that was last used for `host` and so still holds a connection to it."""
        with self._lock:
            for index in reversed(range(len(self._idle))):
                if self._idle[index][0] == host:
                    return self._idle.pop(index)[1]
            return self._idle.pop(0)[1] if len(self._idle) >= self._most_idle else pycurl.Curl()

    def give_back(self, host: str, curl: Any) -> None:
        curl.setopt(pycurl.COOKIELIST, "ALL")
        curl.reset()
        with self._lock:
            self._idle.append((host, curl))

    def http_version(self, host: str) -> int | None:
        """Returns curl's constant for the only HTTP version that works at the host, or None if neither has failed."""
        with self._lock:
            return self._http_versions.get(host)

    def set_http_version(self, host: str, version: int) -> None:
        """Records the host's HTTP version. HTTP/2 wins once HTTP/1.1 was refused, so downloads cannot flip forever."""
        with self._lock:
            self._http_versions[host] = max(version, self._http_versions.get(host, version))

    def seconds_too_early(self, host: str, delay: float) -> float:
        """Returns how long a request must wait for the host's delay. If that is 0, the request is counted as made.

        The check is needed because tasks that the scheduler started at intervals can bunch up again in a queue.
        """
        now = time.monotonic()
        with self._lock:
            due = self._next_request.get(host, now)
            if due - now > max(_EARLY_SECONDS, _EARLY_SHARE_OF_DELAY * delay):
                return due - now
            self._next_request[host] = max(due, now) + delay
            return 0

    def close(self) -> None:
        with self._lock:
            self.closed = True
            if self._owns_connections:
                self._idle.clear()


def _environment_proxies() -> dict[str, str]:
    if not any(name.lower().endswith("_proxy") for name in os.environ):
        return {}
    import urllib.request  # it loads the standard library's whole HTTP client

    return urllib.request.getproxies_environment()
