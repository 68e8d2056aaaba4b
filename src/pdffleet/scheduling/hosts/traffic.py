"""What all jobs of a scheduler share: each host's pace, and the line."""

from weakref import WeakValueDictionary

from cachetools import LRUCache

from pdffleet.scheduling.hosts.bandwidth import Window
from pdffleet.scheduling.hosts.throttle import Pace

IDLE_HOSTS_REMEMBERED = 10_000


class Traffic:
    def __init__(self) -> None:
        self.window = Window()
        self.latest_request = 0
        self._paces: WeakValueDictionary[str, Pace] = WeakValueDictionary()  # one stays for as long as a job uses it
        self._recent: LRUCache[str, Pace] = LRUCache(IDLE_HOSTS_REMEMBERED)

    def pace(self, host: str) -> Pace:
        pace = self._recent[host] = self._paces.setdefault(host, Pace())
        return pace
