"""Estimates how long the waiting sources will take: the time of the tightest bottleneck, plus start-up and tail.

The tail is the time for the last slow or retried links. The sample's own wall time is no guide, since start-up and tail
are most of it. Converter seconds are wall time, so other load during the sample lengthens the forecast.
"""

import statistics
from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from pdffleet.model.cost import Cost
from pdffleet.model.observation import Observation, Product
from pdffleet.options.parts import FetchOptions
from pdffleet.reports.forecast.census import Census
from pdffleet.reports.forecast.estimates import Estimate, Strata
from pdffleet.reports.forecast.hosts import HostLoads, HostTime
from pdffleet.reports.forecast.repeats import Repeats
from pdffleet.scheduling.hosts.policy import SILENT_LINKS_IN_A_FINAL_RETRY
from pdffleet.scheduling.hosts.throttle import backoff

Bottleneck = Literal["converters", "coordinator", "downloads", "host", "hosts_down", "start_and_tail"]

_MODEL_ERROR = Estimate(1, 0.85, 1.25)  # an allowance for the model's own error; a judgement, not a measurement
_LONGEST_COLD_START = 10.0  # seconds
_PAGES_OF_A_LONG_PDF = 64  # a PDF with more pages is converted by all converters together
_SHARE_FOR_FINAL_RETRIES = 0.1  # of the job's time, as the scheduler allows
_SEARCH_STEPS = 50  # in the search for the point after which only a large host has work left


class Machine(NamedTuple):
    """Describes the machine, or the fleet, that a forecast is for."""

    cores: int
    in_flight: int
    start_seconds: float
    coordinator_seconds: float  # per source, in the one process that schedules and records
    queue_seconds: float | None = None  # a host slot's idle time per task; None without a fleet
    processes: int = 1  # downloading processes on one machine


class Duration(Struct, frozen=True, omit_defaults=True):
    seconds: Estimate
    bottleneck: Bottleneck
    cores: int
    core_seconds: Estimate
    host: str | None = None  # these three where the bottleneck is a host
    limit: str | None = None
    seconds_without_limit: float | None = None


class Workload:
    """The work still to do. `observations` must all have a cost, and `waiting` must name their hosts."""

    def __init__(self, observations: Sequence[Observation], waiting: Census, options: FetchOptions) -> None:
        self._observations = observations
        self._waiting = waiting
        self._options = options
        self._strata = Strata(observations, waiting)
        self._hosts = HostLoads(observations, waiting, options)
        self._repeats = Repeats(observations)
        self._cold_start = _cold_start([_cost(each) for each in observations])

    def on(self, machine: Machine) -> Duration:
        sources, total = self._waiting.total, self._strata.total
        cpu, coordinator = total(lambda each: _cost(each).cpu), Estimate.exactly(sources * machine.coordinator_seconds)
        if machine.queue_seconds is None:
            work, held_longer = self._converting_each_content_once(), 0.0
            coordinator += cpu * (1 / machine.processes)
        else:  # a worker downloads too
            work, held_longer = self._converting_each_link() + cpu, machine.queue_seconds

        lost, until_given_up = self._hosts.lost_to_hosts_that_are_down()
        downloads = total(self._download_seconds) + (lost + sources * held_longer)
        limits: dict[Bottleneck, Estimate] = {
            "converters": work * (1 / machine.cores),
            "coordinator": coordinator,
            "downloads": downloads * (1 / machine.in_flight),
        }
        by_machine = Estimate.of(_in_series, *limits.values())
        # Hosts that have not answered share half of the downloads in flight.
        limits["hosts_down"] = Estimate.exactly(max(until_given_up, 2 * lost / machine.in_flight))
        without_limit = max(by_machine.value, limits["hosts_down"].value)
        if slowest := self._hosts.slowest(held_longer):
            limits["host"] = slowest.seconds
        bottleneck = max(limits, key=lambda name: limits[name].value)
        steady = Estimate.of(max, by_machine, *limits.values())
        for host in filter(None, (slowest, self._hosts.slowest_to_be_given_up())):
            steady = Estimate.of(max, steady, self._round_robin(host, by_machine))

        ends = machine.start_seconds + self._cold_start + self._tail(steady.value, machine)
        ends += self._final_retries(steady.value, machine)
        seconds = (steady + ends) * _MODEL_ERROR
        if ends > steady.value:
            return Duration(seconds, "start_and_tail", machine.cores, work)
        if slowest and bottleneck == "host":
            return Duration(seconds, bottleneck, machine.cores, work, slowest.host, slowest.limit, without_limit + ends)
        return Duration(seconds, bottleneck, machine.cores, work)

    def _converter_seconds(self, each: Observation) -> float:
        cost = _cost(each)
        return max(0, cost.converter - cost.cold_starts * self._cold_start)

    def _converting_each_content_once(self) -> Estimate:
        def if_new(each: Observation) -> float:
            return self._converter_seconds(each) if any(map(self._repeats.is_single, each.products)) else 0

        failing = self._strata.total(lambda each: 0 if each.products else self._converter_seconds(each))
        return self._strata.total(if_new) * self._repeats.novelty(self._waiting.total) + failing

    def _converting_each_link(self) -> Estimate:
        """Returns the converter seconds if every duplicate is converted. The sample may have converted only one."""
        paid: dict[tuple[Product, ...], float] = {}
        for each in self._observations:
            paid[each.products] = max(paid.get(each.products, 0), self._converter_seconds(each))
        return self._strata.total(lambda each: paid[each.products] if each.products else self._converter_seconds(each))

    def _download_seconds(self, each: Observation) -> float:
        return sum(visit.seconds for visit in _cost(each).visits if visit.host not in self._hosts.down)

    def _round_robin(self, slowest: HostTime, by_machine: Estimate) -> Estimate:
        """Returns the time with a large host, which gets an equal share while others have work, then runs alone."""
        steps = [slowest.links * step / _SEARCH_STEPS for step in range(1, _SEARCH_STEPS)]
        shares = [(self._waiting.served_within(rounds) / self._waiting.total, rounds) for rounds in steps if rounds]

        def seconds(machine: float, host: float) -> float:
            return max((machine * share + host * (1 - rounds / slowest.links) for share, rounds in shares), default=0)

        return Estimate.of(seconds, by_machine, slowest.seconds)

    def _tail(self, steady: float, machine: Machine) -> float:
        """Returns the seconds by which slow sources outlast the rest.

        The more there are, the later the last one starts.
        """

        def span(each: Observation) -> float:
            if not (download := self._download_seconds(each)) and _cost(each).visits:
                return 0  # its host is down
            sharing = machine.cores if each.page_count > _PAGES_OF_A_LONG_PDF else 1
            waits = sum(map(backoff, range(1, min(each.attempts, self._options.retries + 1))))
            return download + waits + self._converter_seconds(each) / sharing

        weight = self._waiting.total / len(self._observations)
        spans = sorted(map(span, self._observations), reverse=True)
        late = (seconds - steady / (rank * weight + 1) for rank, seconds in enumerate(spans, 1) if rank * weight >= 1)
        return max(0, *late, 0)

    def _final_retries(self, steady: float, machine: Machine) -> float:
        """Returns the seconds for final retries: of all temporary failures in a long job, else only of silent hosts."""
        patience = self._options.patience
        if not patience:
            return 0

        def one_request(each: Observation, down: bool) -> float:
            visits = [visit for visit in _cost(each).visits if (visit.host in self._hosts.down) == down]
            return sum(visit.seconds / max(1, visit.requests) for visit in visits) if each.retryable else 0

        silence = SILENT_LINKS_IN_A_FINAL_RETRY * max(one_request(each, True) for each in self._observations)
        if steady <= patience:
            return min(silence, _SHARE_FOR_FINAL_RETRIES * steady)
        again = self._strata.total(lambda each: one_request(each, False)).value * (1 - patience / steady)
        return max(silence, again / machine.in_flight)


def _in_series(*seconds: float) -> float:
    """Returns the time of stages that stall each other: 15% more if two are equally slow, 1% if one takes half."""
    return float(sum(stage**5 for stage in seconds) ** (1 / 5))


def _cost(each: Observation) -> Cost:
    assert each.cost
    return each.cost


def _cold_start(costs: Sequence[Cost]) -> float:
    """Returns a converter's start-up seconds, which a job pays once and so must not be extrapolated."""
    cold = [cost.converter / cost.cold_starts for cost in costs if cost.cold_starts]
    warm = [cost.converter for cost in costs if cost.converter and not cost.cold_starts]
    return min(max(0, statistics.median(cold) - statistics.median(warm)), _LONGEST_COLD_START) if cold and warm else 0
