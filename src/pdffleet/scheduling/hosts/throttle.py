"""Limits one host's concurrent downloads and the delay between them. All jobs of a scheduler share these limits."""

import math
from dataclasses import dataclass, field

from pdffleet.model.outcome import Contact
from pdffleet.model.task import Ranges
from pdffleet.options.parts import FetchOptions

LONGEST_BACKOFF = 60.0  # seconds
USUAL_DOWNLOAD_SECONDS = 0.5
_ANSWERS_TO_SPEED_UP = 50  # after a 429, the limit grows by one after this many answers per slot
_DOWNLOADS_AVERAGED = 20


def backoff(failures: int) -> float:
    return min(2.0 ** min(max(0, failures - 1), 10), LONGEST_BACKOFF)


@dataclass(slots=True, eq=False, weakref_slot=True)
class Throttle:
    in_flight: int = 0
    limit: float = math.inf  # concurrent downloads; set when the host answers 429
    not_before: float = 0.0
    paused_until: float = 0.0  # the end of the pause after a 429
    crawl_delay: float = 0.0
    ranges: Ranges = "unknown"
    is_public: bool = False  # some worker has found a public address for the host
    extra_delay: float = 0.0  # seconds, found by trial, for a host that answers 429 even to single requests
    open_grants: int = 0
    download_seconds: float = USUAL_DOWNLOAD_SECONDS  # a moving average of the times that workers report
    per_host: float = math.inf  # this field and the next are the strictest among the jobs that use the host
    rate: float = math.inf
    _asked: list[tuple[int, float]] = field(default_factory=list)
    _timed: int = 0
    _answers: int = 0

    def add_job(self, options: FetchOptions) -> None:
        self._asked.append((options.per_host, options.rate or math.inf))
        self._take_the_strictest()

    def remove_job(self, options: FetchOptions) -> None:
        self._asked.remove((options.per_host, options.rate or math.inf))
        self._take_the_strictest()

    def _take_the_strictest(self) -> None:
        self.per_host, self.rate = map(min, zip((math.inf, math.inf), *self._asked, strict=True))

    def started(self, now: float, delay: float) -> None:
        self.in_flight += 1
        self.hold_until(now + max(delay, self.extra_delay))

    def hold_until(self, moment: float) -> None:
        self.not_before = max(self.not_before, moment)

    def learn(self, contact: Contact, now: float) -> None:
        if contact.crawl_delay > self.crawl_delay:
            self.crawl_delay = contact.crawl_delay
            self.hold_until(now + contact.crawl_delay)
        if contact.seconds:
            self._timed = min(self._timed + 1, _DOWNLOADS_AVERAGED)
            self.download_seconds += (contact.seconds - self.download_seconds) / self._timed
        if contact.ranges and self.ranges != "refused":
            self.ranges = contact.ranges
        self.is_public |= contact.host_is_public
        if contact.sign == "answered":
            self.extra_delay = self.extra_delay * 0.95 if self.extra_delay > 0.01 else 0.0
            self._answers += 1
            if self._answers >= _ANSWERS_TO_SPEED_UP * self.limit:
                self.limit, self._answers = self.limit + 1, 0

    def slow_down(self, until: float, others_in_flight: int) -> None:
        self._answers = 0
        self.limit = max(1, min(self.limit, others_in_flight))
        if not others_in_flight:
            self.extra_delay = min(1.0, max(0.05, self.extra_delay * 2))
        self.paused_until = max(self.paused_until, until)
        self.hold_until(until)
