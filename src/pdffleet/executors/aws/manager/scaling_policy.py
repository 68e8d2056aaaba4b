"""Decides how many workers to launch, retire or terminate. It does no I/O.

The fleet is the smaller of what the jobs ask for (`wanted`) and what their hosts can keep busy (`useful`). A surplus
that lasts for a lease is asked to retire, or is terminated if there is no job.
"""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from pdffleet.executors.aws.protocol import DOWNLOADS_PER_CORE, PROFILE_SECONDS, JobRequest
from pdffleet.model.formats import FORMATS, ORIGINAL, Operation
from pdffleet.options.parts import ConvertOptions
from pdffleet.scheduling.hosts.supply import Supply

LISTING_LAG = 300  # seconds for which a worker that EC2 does not list still counts, since EC2's list lags
_SPARE_LAUNCHES = 6  # one PDF may kill four workers before it is given up
_REFUSALS = 3  # refused launches, with no worker running, after which the jobs end
_BUSY_SHARE = 0.7  # a worker counts as fully used when its cores are busy for this share of the time

# The assumed converter time for a PDF, until workers have measured it.
_FIRST_PAGE_SECONDS = 0.1
_FURTHER_PAGE_SECONDS = 0.05
_OCR_PAGE_SECONDS = 1.5
_USUAL_PAGES = 20


class Demand(NamedTuple):
    """The work that one job has for the fleet."""

    supply: Supply
    remaining: int
    converter_seconds: float  # per task, as measured
    usual_converter_seconds: float


def usual_pages(options: ConvertOptions, operation: Operation) -> int:
    return 1 if operation == ORIGINAL.name else max(1, options.pages_wanted(operation, _USUAL_PAGES))


def usual_converter_seconds(options: ConvertOptions, tasks_by_operation: Mapping[Operation, int], tasks: int) -> float:
    """Guesses a converter's seconds for an average task, from how many of the job's tasks have each operation."""

    def mean_pages(operations: Iterable[Operation]) -> float:
        pages = {name: usual_pages(options, name) for name in operations}
        mean = sum(each * tasks_by_operation[name] for name, each in pages.items()) / max(1, tasks)
        return min(mean, max(pages.values(), default=0))  # a task's operations share one reading of a page

    met_by_ocr = {"scanned_words"} if options.ocr == "off" else {"scanned_words", "text"}
    with_ocr = [name for name in tasks_by_operation if met_by_ocr & FORMATS[name].needs]
    further_pages = max(0, mean_pages(tasks_by_operation) - 1)
    return _FIRST_PAGE_SECONDS + further_pages * _FURTHER_PAGE_SECONDS + mean_pages(with_ocr) * _OCR_PAGE_SECONDS


def useful(demands: Collection[Demand], cores: int, shortest_stay: float) -> float:
    """Returns the number of workers that the hosts' limits can keep busy.

    Measured times raise it above the first guess only for work that lasts at least `shortest_stay` seconds.
    """
    busy_cores = 0.0
    for supply, remaining, seconds, usual_seconds in demands:
        if supply.tasks_per_second == math.inf:
            return math.inf
        by_usual = supply.usual_tasks_per_second * usual_seconds
        converting = min(supply.tasks_per_second * seconds, max(by_usual, remaining * seconds / shortest_stay))
        busy_cores += max(converting / _BUSY_SHARE, supply.downloads / DOWNLOADS_PER_CORE, supply.page_runs)
    return max(1, math.ceil(busy_cores / cores))


def within_hosts_limits(asked: int, useful: float, running: int) -> int:
    """Returns the fleet's size. Workers are kept until half of them are idle, since a new one takes minutes to boot."""
    return int(min(asked, max(useful, min(running, 2 * useful))))


def wanted(claims: Collection[JobRequest], remaining: int) -> int:
    """Returns the workers that the jobs ask for: one per N distinct PDFs, within the lowest --max-workers."""
    if not claims:
        return 0
    by_size = math.ceil(sum(Fraction(request.tasks, request.n) for request in claims))
    return min(by_size, remaining, *(request.max_workers for request in claims))


@dataclass
class Plan:
    launch: int = 0
    retire: int = 0
    terminate: list[str] = field(default_factory=list)
    problem: str | None = None  # why the jobs cannot be served


class ScalingPolicy:
    def __init__(self, lease: float) -> None:
        self.refusal: str | None = None
        self.losses = 0  # workers lost since a task was last finished
        self._lease = lease
        self._seen: dict[str, float] = {}
        self._terminated: dict[str, float] = {}
        self._refusals = 0
        self._refused_since = math.inf
        self._hold_until = 0.0
        self._surplus_since = math.inf
        self._leaving = 0

    @property
    def workers(self) -> list[str]:
        return list(self._seen)

    @property
    def recent_workers(self) -> list[str]:
        """The workers, including those that have recently ended or been terminated."""
        return [*self._seen, *self._terminated]

    def plan(self, wanted: int, now: float) -> Plan:
        surplus = len(self._seen) - wanted
        self._surplus_since = min(self._surplus_since, now) if surplus > 0 else math.inf
        if not wanted:
            self.losses = 0
        if now - self._surplus_since >= self._lease:
            self._surplus_since = now + self._lease  # workers that are told to retire need time to finish
            if wanted:
                self._leaving = surplus
                return Plan(retire=surplus)
            plan = Plan(terminate=self.workers)
            self._terminated |= dict.fromkeys(self._seen, now)
            self._seen.clear()
            return plan
        if surplus >= 0:
            self._forget_refusals()
            return Plan()
        if self.losses >= 2 * wanted + _SPARE_LAUNCHES:
            problem = f"{self.losses} workers in a row died without finishing a task. See `pdffleet aws logs`."
            return Plan(problem=None if self._seen else problem)
        if not self._seen and self._refusals >= _REFUSALS:
            return Plan(problem=self.refusal)
        return Plan(launch=-surplus if now >= self._hold_until else 0)

    def launched(self, instances: Collection[str], now: float) -> None:
        self._seen |= dict.fromkeys(instances, now)
        self._forget_refusals()

    def refused(self, reason: str, now: float, *, profile_is_new: bool = False, uncertain: bool = False) -> None:
        """Records a failed launch. After an `uncertain` one, instances may exist that EC2 does not list yet."""
        self.refusal, self._refused_since = reason, min(self._refused_since, now)
        is_too_early = profile_is_new and now - self._refused_since < PROFILE_SECONDS
        if not self._seen and not is_too_early:
            self._refusals += 1
        self._hold_until = now + (LISTING_LAG if uncertain else self._lease * (1 if self._seen else 0.1))

    def progressed(self) -> None:
        self.losses = 0

    def _forget_refusals(self) -> None:
        self.refusal, self._refusals, self._refused_since = None, 0, math.inf

    def observe(self, listed: Mapping[str, bool], now: float) -> None:
        """Updates the known workers from `listed`, which maps each worker that EC2 lists to whether it is alive."""
        self._terminated = {name: at for name, at in self._terminated.items() if now - at < LISTING_LAG}
        self._seen |= {name: now for name, alive in listed.items() if alive and name not in self._terminated}
        for name, at in list(self._seen.items()):
            if listed.get(name) is False or now - at > LISTING_LAG:
                del self._seen[name]
                self._terminated[name] = now
                if self._leaving:
                    self._leaving -= 1
                else:
                    self.losses += 1
