"""--respect-robots, after RFC 9309."""

import contextlib
import threading
import time
from dataclasses import dataclass, field

from protego import Protego

from pdffleet.errors import Failure
from pdffleet.fetch import failures
from pdffleet.fetch.session import Network, Session
from pdffleet.settings import Settings

LONGEST_CRAWL_DELAY = 60
_SIZE_READ = 512 * 1024
_KEPT_SECONDS = 24 * 3600
_MOST_SITES = 512


class _Enough(Exception):
    pass


@dataclass
class _Site:
    lock: threading.Lock = field(default_factory=threading.Lock)
    rules: Protego | Failure | None = None
    expires: float = 0.0


class Robots:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._sites: dict[str, _Site] = {}
        self._lock = threading.Lock()

    def spacing(self, settings: Settings, url: str, host: str) -> float:
        """The seconds that the site wants between requests. Raises where it does not want this one."""
        if url.startswith("ftp:"):
            return 0.0
        rules = self._rules(settings, f"{url.partition(':')[0]}://{host}/robots.txt", host)
        agent = settings.user_agent or "pdffleet"
        if not rules.can_fetch(url, agent):
            raise Failure(
                "address_refused", f"The robots.txt of {host} disallows this link, and --respect-robots is on."
            )
        return min(rules.crawl_delay(agent) or 0.0, LONGEST_CRAWL_DELAY)

    def _rules(self, settings: Settings, url: str, host: str) -> Protego:
        with self._lock:
            site = self._sites[url] = self._sites.pop(url, _Site())
            if len(self._sites) > _MOST_SITES:
                del self._sites[next(iter(self._sites))]
        with site.lock:
            if site.rules is None or time.monotonic() > site.expires:
                try:
                    site.rules, site.expires = self._fetch(settings, url, host), time.monotonic() + _KEPT_SECONDS
                except Failure as failure:
                    # Shared with those who waited for the lock, and gone before any of them is retried.
                    failure.message = f"robots.txt could not be read: {failure.message}"
                    site.rules, site.expires = failure, time.monotonic() + 0.5
            if isinstance(site.rules, Failure):
                raise site.rules.with_traceback(None)
            return site.rules

    def _fetch(self, settings: Settings, url: str, host: str) -> Protego:
        text = bytearray()

        def keep(chunk: bytes) -> None:
            text.extend(chunk)
            if len(text) > _SIZE_READ:
                raise _Enough

        with contextlib.closing(Session(self._network, settings, url, host)) as session, contextlib.suppress(_Enough):
            response = session.get(url, host, lambda _: keep, unpack=True)
            if response.status and (failure := failures.of_status(response.status, response.headers)).may_pass:
                raise failure
        return Protego.parse(text.decode("utf-8-sig", errors="replace"))
