"""Decides how many processes, converters and downloads a job uses on this machine, and tracks their load."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from pdffleet.fetch.http.network import downloads_allowed
from pdffleet.model.outcome import Contact
from pdffleet.options.parts import Options
from pdffleet.sandbox import usable_cores
from pdffleet.scheduling.scheduler import Order

_IN_FLIGHT_PER_PROCESS = 128
_CONVERTERS_PER_PROCESS = 8  # a process's threads share one core, which can feed about this many converters
_TASKS_PER_PROCESS = 200  # fewer tasks do not repay the time to start a process
_FILES_WAITING_PER_CONVERTER = 8


class Size(NamedTuple):
    """The number of converters and of tasks in flight in one process."""

    converters: int
    in_flight: int


def sizes_for(options: Options, tasks: int) -> list[Size]:
    cores = options.job.cores or usable_cores()
    count = max(1, min(math.ceil(cores / _CONVERTERS_PER_PROCESS), tasks // _TASKS_PER_PROCESS))
    shares = [len(range(first, cores, count)) for first in range(count)]
    return [Size(share, downloads_allowed(max(_IN_FLIGHT_PER_PROCESS, 4 * share), share)) for share in shares]


@dataclass
class Load:
    size: Size
    running: int = 0
    new_downloads: int = 0  # since the last poll
    converting: set[int] = field(default_factory=set)  # the tickets that have a converter, or wait for one
    urgent: set[int] = field(default_factory=set)

    @property
    def capacity(self) -> int:
        """The number of tasks that may run. Urgent ones do not count as waiting, or they would starve the jobs.

        While the converters are busy, only as many downloads start at a time as their queue has room for. A burst of a
        hundred would gain nothing, and keep every other thread waiting.
        """
        waiting = len(self.converting) - len(self.converting & self.urgent)
        if waiting < self.size.converters:
            return self.size.in_flight
        room = _FILES_WAITING_PER_CONVERTER * self.size.converters - waiting - self.new_downloads
        return min(self.size.in_flight, self.running + max(0, room))

    @property
    def files_per_converter(self) -> float:
        return len(self.converting) / self.size.converters

    def add(self, order: Order) -> None:
        self.running += 1
        if order.is_urgent:
            self.urgent.add(order.ticket)
        if order.task.host:
            self.new_downloads += 1
        else:
            self.converting.add(order.ticket)

    def take(self, events: Iterable[tuple[int, object]]) -> None:
        for ticket, update in events:
            if isinstance(update, Contact):
                self.converting.add(ticket)
            else:
                self.converting.discard(ticket)
                self.urgent.discard(ticket)
                self.running -= 1
