"""The resources that a task used, which limit a job's speed. Time spent in queues is not counted."""

from typing import Self

from msgspec import Struct


class Visit(Struct, frozen=True, omit_defaults=True):
    """A task's use of one host's download slots."""

    host: str
    seconds: float = 0  # for which it held one of the host's slots
    requests: int = 0  # slots in which something was asked
    answered: bool = False  # the host replied with something other than 429
    crawl_delay: float = 0
    paused: float = 0  # seconds for which its 429 replies paused the whole host
    slots: int | None = None  # where the host has asked for fewer than --per-host

    def __add__(self, later: Self) -> "Visit":
        return Visit(
            self.host,
            self.seconds + later.seconds,
            self.requests + later.requests,
            self.answered or later.answered,
            max(self.crawl_delay, later.crawl_delay),
            self.paused + later.paused,
            later.slots,
        )


class Cost(Struct, frozen=True, omit_defaults=True):
    visits: tuple[Visit, ...] = ()  # one for each host
    received: int = 0  # bytes
    converter: float = 0  # seconds for which it held a converter
    cold_starts: int = 0  # converters that were still starting within those seconds
    cpu: float = 0  # seconds, in the process that downloads and stores

    def __add__(self, later: Self) -> "Cost":
        visits = {visit.host: visit for visit in self.visits}
        for visit in later.visits:
            visits[visit.host] = visits[visit.host] + visit if visit.host in visits else visit
        return Cost(
            tuple(visits.values()),
            self.received + later.received,
            self.converter + later.converter,
            self.cold_starts + later.cold_starts,
            self.cpu + later.cpu,
        )
