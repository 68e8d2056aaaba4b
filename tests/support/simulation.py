"""A made-up web on a made-up clock, as an executor for the real scheduler over a real backlog."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from pdffleet.errors import Failure
from pdffleet.model.outcome import AttemptReport, Contact, Outcome, Postponed, Result, Transfer
from pdffleet.model.task import Hop, Task
from pdffleet.options.parts import FetchOptions
from pdffleet.scheduling.scheduler import Scheduler
from pdffleet.store.ledger.backlog import Backlog

START = 1000.0
FOR_EVER = (0, math.inf)
LATENCY = 0.1


@dataclass
class Link:
    host: str
    target: str | None = None  # the host that it redirects to
    size: int = 10_000
    hangs: tuple = (0, 0)  # from when to when
    refused: list = ()  # if so, its Retry-After


@dataclass
class Fault:
    """A simulated outage. `symptom` is refuses, hangs, resets, 503 or 429. With no host, it is our own network's."""

    host: str | None
    symptom: str | int
    during: tuple = FOR_EVER
    retry_after: float | None = None


@dataclass(eq=False)
class Flight:
    ticket: int
    host: str
    started: float
    ends: float
    report: AttemptReport
    size: int = 0
    received: float = 0


@dataclass
class Web:
    links: list
    faults: list = field(default_factory=list)
    bytes_a_second: float = math.inf  # of our line, which downloads share evenly
    bytes_a_connection: float = math.inf
    requests_in_ten_seconds: float = math.inf  # that a host allows
    capacity: int = 128
    suspensions: int = 0

    def run(self, **options):
        self.options, self.time, self.flights = FetchOptions(**options), 0.0, []
        self.starts, self.paused, self.health_probes, self.activities = defaultdict(list), Counter(), 0, set()
        self.outcomes, self.finished_at = {}, {}
        backlog = Backlog.at(":memory:")
        backlog.add(
            Task(id, f"http://{link.host}/{id}", link.host, ("ToText",)) for id, link in enumerate(self.links, 1)
        )
        scheduler = Scheduler(self, self)
        scheduler.add("job", backlog, self.options)
        for step in range(10**7):
            backlog.settle(outcomes := scheduler.settled("job"))
            for outcome in outcomes:
                self.outcomes[outcome.task], self.finished_at[outcome.task] = outcome, self.time
            if scheduler.is_complete("job"):
                break
            scheduler.step(0 if scheduler.is_idle("job") else 1)
            if step % 10 == 0:
                self.activities.add(scheduler.activity("job").waiting_for)
            assert self.time < 50_000, "it hangs"
        assert len(self.outcomes) == len(self.links) and not self.flights
        return self

    def errors(self, host=None):
        ids = (id for id, link in enumerate(self.links, 1) if host in (None, link.target or link.host))
        return Counter(self.outcomes[id].results[0].error for id in ids)

    def ended(self, host):
        return max(self.finished_at[id] for id, link in enumerate(self.links, 1) if (link.target or link.host) == host)

    def was_healthy(self, link, since):
        spans = [fault.during for fault in self.faults if fault.host in (None, link.host, link.target or link.host)]
        return not any(start < end and start <= self.time and end > since for start, end in [*spans, link.hangs])

    def now(self):
        return START + self.time

    def submit(self, order):
        task, options = order.task, self.options
        host, url = (task.hop.host, task.hop.url) if task.hop else (task.host, task.source)
        assert sum(flight.host == host for flight in self.flights) < options.per_host
        assert self.time >= self.paused[host] - 1e-6, "a Retry-After is ignored"
        assert not (options.rate and self.starts[host]) or self.time - self.starts[host][-1] > 1 / options.rate - 1e-6
        self.starts[host].append(self.time)
        self.health_probes += not task.operations
        self.flights.append(Flight(order.ticket, host, self.time, *self.answer(task, host, url)))

    def answer(self, task, host, url):
        def failing(seconds, code, sign, retry_after=None):
            outcome = Outcome.failed(task, Failure(code, "It failed.", retryable=True))
            return self.time + seconds, AttemptReport(outcome, Contact(sign, retry_after=retry_after))

        link = self.links[int(url.rpartition("/")[2]) - 1]
        faults = (
            each for each in self.faults if each.host in (None, host) and each.during[0] <= self.time < each.during[1]
        )
        fault, is_last_hop = next(faults, Fault(host, "")), host == (link.target or link.host)
        if fault.symptom == "hangs" or (
            not fault.symptom and is_last_hop and link.hangs[0] <= self.time < link.hangs[1]
        ):
            return failing(self.options.stall_timeout, "timeout", "silent")
        if fault.symptom in ("refuses", "resets"):
            return failing(0.001, "connection", "unreachable" if fault.symptom == "refuses" else "silent")
        if fault.symptom:
            return failing(LATENCY, "http_error", "throttled" if fault.symptom == 429 else "failing", fault.retry_after)
        if sum(start // 10 == self.time // 10 for start in self.starts[host][-50:]) > self.requests_in_ten_seconds:
            return failing(LATENCY, "http_error", "throttled")
        if link.refused:
            return failing(LATENCY, "http_error", "throttled", *link.refused)
        contact = Contact("answered", url)
        if not task.operations:
            return self.time + LATENCY, AttemptReport(Outcome(0, []), contact)
        if not is_last_hop:
            hop = Hop(f"http://{link.target}/{task.id}", link.target, 1)
            return self.time + LATENCY, AttemptReport(Postponed(hop), contact)
        report = AttemptReport(Outcome(task.id, [Result("ToText")], task.attempt, 200, url), contact)
        if min(self.bytes_a_second, self.bytes_a_connection) == math.inf:
            return self.time + LATENCY, report
        return self.time + self.options.timeout, report, link.size

    def poll(self, seconds):
        flowing = [flight for flight in self.flights if flight.size]
        rate = min(self.bytes_a_second / max(1, len(flowing)), self.bytes_a_connection)
        ends = [flight.ends - self.time for flight in self.flights] + [(f.size - f.received) / rate for f in flowing]
        step = max(1e-6, min([seconds, *ends]))
        self.time += step
        for flight in flowing:
            flight.received += rate * step
        landed = [f for f in self.flights if f.ends <= self.time or (f.size and f.received >= f.size - 0.01)]
        self.flights = [flight for flight in self.flights if flight not in landed] if landed else self.flights
        return [(flight.ticket, self.land(flight)) for flight in landed]

    def land(self, flight):
        report = flight.report
        if wait := report.contact.retry_after:
            self.paused[flight.host] = self.time + min(wait, self.options.patience)
        if flight.size:
            timed_out = flight.received < flight.size - 0.01
            report.contact.transfer = Transfer(
                round(flight.received), flight.size, self.time - flight.started, timed_out
            )
            if timed_out:
                report.end.results, report.end.retryable = [Result("ToText", "timeout", "Too slow.")], True
        return report
