"""What all downloads of a process share."""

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
_FILES_A_DOWNLOAD = 12  # connections and their duplicates, curl's own, a look-up and the body; and an idle handle's
_FILES_A_CONVERTER = 4
_OTHER_FILES = 48

# The scheduler's starts reach a thread a little late, and not all equally so.
_EARLY_SHARE_OF_DELAY = 0.1
_EARLY_SECONDS = 0.02


def downloads_allowed(wanted: int, converters: int) -> int:
    """Returns as many downloads as the limit on open files has room for, once it is raised as far as it may be."""
    if sys.platform == "win32":
        return wanted
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    others = _OTHER_FILES + converters * _FILES_A_CONVERTER
    needed = max(_OPEN_FILES_WANTED, others + wanted * _FILES_A_DOWNLOAD)
    if soft == resource.RLIM_INFINITY or soft >= needed:
        return wanted
    soft = needed if hard == resource.RLIM_INFINITY else min(hard, needed)
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    return max(1, min(wanted, (soft - others) // _FILES_A_DOWNLOAD))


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
        """Returns a network with the same connections and knowledge, whose `close` ends only its own downloads."""
        branch = copy.copy(self)
        branch._owns_connections = False
        return branch

    def borrow(self, host: str) -> Any:
        """Returns a handle that last spoke to `host` if there is one, since it still holds the connection."""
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
        """Returns curl's number for the one version of HTTP that works at the host, if the other has failed."""
        with self._lock:
            return self._http_versions.get(host)

    def set_http_version(self, host: str, version: int) -> None:
        """A host that has refused HTTP/1.1 keeps HTTP/2, so that no download is switched back and forth."""
        with self._lock:
            self._http_versions[host] = max(version, self._http_versions.get(host, version))

    def seconds_too_early(self, host: str, delay: float) -> float:
        """Returns how long a request must still wait. With 0, it counts as made.

        Tasks that left the scheduler apart can meet again in a queue.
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
