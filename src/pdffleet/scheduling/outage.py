"""Tracks a stretch of time in which a host, or every host, gave no answer."""

import math
from dataclasses import dataclass

_FIRST_PROBE_SECONDS = 0.25
_MOST_SECONDS_BETWEEN_PROBES = 10


@dataclass(slots=True, eq=False)
class Outage:
    """An outage lasts from the first failure to the next answer, and may be suspected and then confirmed meanwhile.

    While it is suspected only probes are sent. A failure within a confirmed one is not counted against its link.
    """

    since: float
    first_request: int  # requests are numbered as they start
    last_request: float = math.inf
    suspected: bool = False
    confirmed: bool = False
    probes: int = 0
    probe_at: float = 0.0  # infinite while a probe is in flight

    @property
    def over(self) -> bool:
        return self.last_request < math.inf

    def covered(self, request: int) -> bool:
        """Tells whether the outage is over, and the request started within it."""
        return self.over and self.first_request <= request <= self.last_request

    def probe_started(self) -> None:
        self.probes += 1
        self.probe_at = math.inf

    def schedule_probe(self, now: float, patience: float) -> None:
        """Sets the time of the next probe, with a back-off. The last probe goes out as the patience ends."""
        gap = min(_FIRST_PROBE_SECONDS * 2 ** min(self.probes, 10), _MOST_SECONDS_BETWEEN_PROBES, patience / 5)
        deadline = self.since + patience
        self.probe_at = min(now + gap, deadline) if now < deadline else now
