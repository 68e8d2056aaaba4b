"""Reads and caches robots.txt for --respect-robots, after RFC 9309."""

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from cachetools import LRUCache
from protego import Protego

from pdffleet.errors import Failure

LONGEST_CRAWL_DELAY = 60
SIZE_READ = 512 * 1024
_KEPT_SECONDS = 24 * 3600
_FAILURE_KEPT_SECONDS = 0.2  # shared with those who waited for it, and gone before any of them is retried
_MOST_SITES = 512


@dataclass
class _Site:
    lock: threading.Lock = field(default_factory=threading.Lock)
    rules: Protego | Failure | None = None
    expires: float = 0.0


class Robots:
    def __init__(self) -> None:
        self._sites: LRUCache[tuple[str, Hashable], _Site] = LRUCache(_MOST_SITES)
        self._lock = threading.Lock()

    def crawl_delay(self, url: str, host: str, agent: str, access: Hashable, download: Callable[[str], bytes]) -> float:
        """Returns the seconds that the site wants between requests, and raises where it does not want this one.

        Lines that differ in `access` may get different answers from `download`, so they share none.
        """
        if url.startswith("ftp:"):
            return 0.0
        rules = self._rules(f"{url.partition(':')[0]}://{host}/robots.txt", access, download)
        if not rules.can_fetch(url, agent):
            message = f"The robots.txt of {host} disallows this link, and --respect-robots is on."
            raise Failure("address_refused", message)
        return min(rules.crawl_delay(agent) or 0.0, LONGEST_CRAWL_DELAY)

    def _rules(self, url: str, access: Hashable, download: Callable[[str], bytes]) -> Protego:
        with self._lock:
            site = self._sites.setdefault((url, access), _Site())
        with site.lock:
            if site.rules is None or time.monotonic() > site.expires:
                try:
                    site.rules = Protego.parse(download(url).decode("utf-8-sig", errors="replace"))
                    site.expires = time.monotonic() + _KEPT_SECONDS
                except Failure as failure:
                    failure.message = f"robots.txt could not be read: {failure.message}"
                    site.rules, site.expires = failure, time.monotonic() + _FAILURE_KEPT_SECONDS
            if isinstance(site.rules, Failure):
                raise site.rules.with_traceback(None)
            return site.rules
