"""Estimates the load that the waiting sources put on each host, wherever their redirects lead.

A host that the sample missed is taken to be typical, with no Crawl-delay. A host whose sampled links all got no answer
is taken to be down.
"""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pdffleet.model.cost import Visit
from pdffleet.model.observation import Observation
from pdffleet.model.task import is_site
from pdffleet.options.parts import FetchOptions
from pdffleet.reports.forecast.census import Census
from pdffleet.reports.forecast.estimates import Estimate, by_host, variance
from pdffleet.scheduling.hosts.policy import HostPolicy
from pdffleet.scheduling.hosts.throttle import backoff

_LEAST_STAND_INS = 10


class HostTime(NamedTuple):
    seconds: Estimate
    host: str
    limit: str  # the limit that sets the time, in words for the user
    links: float


@dataclass
class _Load:
    """The sample's visits to one host, grouped by their links' host, each with the number of sources it represents."""

    visits: defaultdict[str, list[tuple[float, Visit]]] = field(default_factory=lambda: defaultdict(list))

    @property
    def all(self) -> list[Visit]:
        return [visit for some in self.visits.values() for _, visit in some]

    @property
    def links(self) -> float:
        return sum(weight for some in self.visits.values() for weight, _ in some)


class HostLoads:
    """The estimated load on each host. `observations` must all have a cost, and `waiting` must name their hosts."""

    def __init__(self, observations: Sequence[Observation], waiting: Census, options: FetchOptions) -> None:
        self._waiting = waiting
        self._options = options
        self._samples = by_host(observations)
        self._loads: defaultdict[str, _Load] = defaultdict(_Load)
        self._unseen: list[Visit] = []  # stand for the visits to the hosts that the sample missed

        # Missed hosts are small, and most like the hosts that the sample met only once.
        stand_ins = {host for host, own in self._samples.items() if len(own) == 1}
        stand_ins = stand_ins if len(stand_ins) >= _LEAST_STAND_INS else set(self._samples)
        for host, own in self._samples.items():
            weight = waiting.named[host] / len(own)
            borrowed = waiting.elsewhere / len(stand_ins) / len(own) if host in stand_ins else 0
            visits = [visit for each in own if each.cost for visit in each.cost.visits]
            for visit in visits:
                sources = weight if visit.host == host else weight + borrowed
                self._loads[visit.host].visits[host].append((sources, visit))
            if host in stand_ins and is_site(host):
                self._unseen += [visit for visit in visits if visit.host == host][:1]

        asked = {host: [visit for visit in load.all if visit.requests] for host, load in self._loads.items()}
        self.down = {host for host, visits in asked.items() if visits and not any(each.answered for each in visits)}
        self._live = [host for host in self._loads if is_site(host) and host not in self.down]
        means = [statistics.fmean(visit.seconds for visit in self._loads[host].all) for host in self._live]
        self._typical_seconds = statistics.median(means or [0])

    def slowest(self, held_longer: float) -> HostTime | None:
        """Returns the slowest host that answers. A fleet holds each slot for `held_longer` seconds after a download."""
        times = [self._time_of(host, held_longer) for host in self._live]
        links, host = self._waiting.largest_other_site
        if links and self._live:
            by_slots = (self._typical_seconds + held_longer) / self._options.per_host
            each, limit = max((by_slots, f"--per-host {self._options.per_host}"), self._delay(0))
            times.append(HostTime(Estimate.exactly(links * each), host, limit, links))
        return max(times, key=lambda time: time.seconds.value, default=None)

    def lost_to_hosts_that_are_down(self) -> tuple[float, float]:
        """Returns the seconds of all requests to hosts that are down, and the seconds until the last is given up."""
        cases = [(1.0, self._loads[host].links, _seconds_a_request(self._loads[host].all)) for host in self.down]
        if silent := [visit for visit in self._unseen if visit.host in self.down]:
            chance, seconds = len(silent) / len(self._unseen), _seconds_a_request(silent)
            cases += [(chance * sites, links, seconds) for links, sites in self._waiting.other_sites.items()]
        costs = [(hosts, *self._until_given_up(links, seconds)) for hosts, links, seconds in cases if links]
        spans = [span for _, _, span in costs]
        for host in self.down:  # one that only ever says 429 is given up once the patience is spent
            paused = self._total(self._loads[host], lambda visit: visit.paused).value
            spans.append(min(paused, self._options.patience))
        return sum(hosts * held for hosts, held, _ in costs), max(spans, default=0)

    def slowest_to_be_given_up(self) -> HostTime | None:
        """Returns the slowest host that is down. On a busy machine it waits for its slots, and may outlast the rest."""
        if not (host := max(self.down, key=lambda name: _seconds_a_request(self._loads[name].all), default=None)):
            return None
        options, load = self._options, self._loads[host]
        requests = min(load.links, HostPolicy(options).silent_links_allowed) * (options.retries + 1)
        seconds = requests / options.per_host * _seconds_a_request(load.all)
        return HostTime(Estimate.exactly(seconds), host, "", requests) if requests else None

    def _until_given_up(self, links: float, seconds: float) -> tuple[float, float]:
        """Returns a silent host's request seconds, and the time until it is given up after about a dozen links."""
        options = self._options
        allowed, tries = HostPolicy(options).silent_links_allowed, options.retries + 1
        waits = sum(map(backoff, range(1, tries)))
        requests = allowed if links >= allowed else links * tries
        rounds = math.ceil(requests / options.per_host)
        span = seconds + waits if links >= allowed else tries * seconds + waits
        return requests * seconds, max(span, rounds * seconds, requests * self._delay(0)[0])

    def _time_of(self, host: str, held_longer: float) -> HostTime:
        load, per_host = self._loads[host], self._options.per_host
        visits = load.all
        # Shrink towards the typical time, or the slowest of many barely sampled hosts would just be the unluckiest.
        doubt = 1 / (len(visits) ** 2 + 1)
        slots = min(per_host, statistics.median(visit.slots or per_host for visit in visits))
        delay, delayed_by = self._delay(max(visit.crawl_delay for visit in visits))

        def held(visit: Visit) -> float:
            return ((1 - doubt) * visit.seconds + doubt * self._typical_seconds + held_longer) / slots

        refusals = "its 429 replies"
        limits = [
            (self._total(load, held), f"--per-host {per_host}" if slots == per_host else refusals),
            (self._total(load, lambda visit: visit.requests * delay), delayed_by),
        ]
        seconds, limit = max(limits, key=lambda each: each[0].value)
        paused = self._total(load, lambda visit: visit.paused)
        return HostTime(seconds + paused, host, refusals if paused.value > seconds.value else limit, load.links)

    def _delay(self, crawl_delay: float) -> tuple[float, str]:
        rate = self._options.rate or math.inf
        if crawl_delay > 1 / rate:
            return crawl_delay, f"its Crawl-delay of {crawl_delay:g} s"
        return 1 / rate, f"--rate {rate:g}"

    def _total(self, load: _Load, measure: Callable[[Visit], float]) -> Estimate:
        total = uncertainty = 0.0
        for origin, visits in load.visits.items():
            values = [weight * measure(visit) for weight, visit in visits]
            total += sum(values)
            # The links of that host that went elsewhere count as zeros.
            count, mean = len(self._samples[origin]), sum(values) / len(self._samples[origin])
            squares = sum(value**2 for value in values)
            uncertainty += count * max(0, squares - count * mean**2) / (count - 1) if count > 1 else variance(values)
        return Estimate.around(total, uncertainty)


def _seconds_a_request(visits: Sequence[Visit]) -> float:
    return sum(visit.seconds for visit in visits) / sum(visit.requests for visit in visits)
