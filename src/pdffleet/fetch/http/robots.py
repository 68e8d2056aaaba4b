"""Reads and caches robots.txt for --respect-robots, after RFC 9309."""

from collections.abc import Callable, Hashable

from protego import Protego

from pdffleet.errors import Failure
from pdffleet.fetch.http.file_cache import FileCache

LONGEST_CRAWL_DELAY = 60
SIZE_READ = 512 * 1024
_KEPT_SECONDS = 24 * 3600
_FAILURE_KEPT_SECONDS = 0.2  # shared with those who waited for it, and gone before any of them is retried
_MOST_SITES = 512


class Robots:
    def __init__(self) -> None:
        self._files = FileCache[Protego](
            _MOST_SITES, lambda rules: _FAILURE_KEPT_SECONDS if isinstance(rules, Failure) else _KEPT_SECONDS
        )

    def crawl_delay(self, url: str, host: str, agent: str, access: Hashable, download: Callable[[str], bytes]) -> float:
        """Returns the seconds that the site wants between requests, and raises where it does not want this one.

        Lines that differ in `access` may get different answers from `download`, so they share none.
        """
        if url.startswith("ftp:"):
            return 0.0
        link = f"{url.partition(':')[0]}://{host}/robots.txt"
        rules = self._files.get((link, access), lambda: Protego.parse(download(link).decode("utf-8-sig", "replace")))
        if isinstance(rules, Failure):
            raise rules.reworded(f"robots.txt could not be read: {rules.message}")
        if not rules.can_fetch(url, agent):
            message = f"The robots.txt of {host} disallows this link, and --respect-robots is on."
            raise Failure("address_refused", message)
        return min(rules.crawl_delay(agent) or 0.0, LONGEST_CRAWL_DELAY)
