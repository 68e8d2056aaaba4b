"""Tracks a period in which a host, or every host, gave no answer."""

import math
from dataclasses import dataclass

_FIRST_PROBE_SECONDS = 0.25
_MOST_SECONDS_BETWEEN_PROBES = 10


@dataclass(slots=True, eq=False)
class Outage:
    """The period from a first failure to the next answer. It may become suspected, and then confirmed.

    While an outage is suspected, only probes are sent. A failure within a confirmed outage uses no retry.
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
        """Returns whether the outage is over and the request started within it."""
        return self.over and self.first_request <= request <= self.last_request

    def probe_started(self) -> None:
        self.probes += 1
        self.probe_at = math.inf

    def schedule_probe(self, now: float, patience: float) -> None:
        """Sets the time of the next probe, with a back-off. The last probe is sent when --patience runs out."""
        gap = min(_FIRST_PROBE_SECONDS * 2 ** min(self.probes, 10), _MOST_SECONDS_BETWEEN_PROBES, patience / 5)
        deadline = self.since + patience
        self.probe_at = min(now + gap, deadline) if now < deadline else now
