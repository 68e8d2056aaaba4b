"""Holds what all jobs of a scheduler share: each host's throttle, and the window of downloads."""

from weakref import WeakValueDictionary

from cachetools import LRUCache

from pdffleet.scheduling.hosts.bandwidth import Window
from pdffleet.scheduling.hosts.throttle import Throttle

IDLE_HOSTS_REMEMBERED = 10_000


class Traffic:
    def __init__(self) -> None:
        self.window = Window()
        self.latest_request = 0
        self._throttles: WeakValueDictionary[str, Throttle] = WeakValueDictionary()  # kept while a job uses them
        self._recent: LRUCache[str, Throttle] = LRUCache(IDLE_HOSTS_REMEMBERED)

    def throttle(self, host: str) -> Throttle:
        throttle = self._recent[host] = self._throttles.setdefault(host, Throttle())
        return throttle
