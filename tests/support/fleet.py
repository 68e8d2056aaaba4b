"""A fleet on a made-up clock: the real scheduler, batches, workloads and outboxes, over made-up queues and hosts."""

import heapq
import itertools
import math
import random
from collections import Counter, defaultdict, deque
from dataclasses import dataclass

from pdffleet.errors import Failure
from pdffleet.executors.aws import protocol
from pdffleet.executors.aws.manager.executor import FleetExecutor
from pdffleet.executors.aws.worker.outbox import Outbox
from pdffleet.executors.aws.worker.workload import Workload
from pdffleet.model.cost import Cost
from pdffleet.model.outcome import AttemptReport, Contact, Outcome, Result, StoredFile, WorkerLost
from pdffleet.model.task import Task
from pdffleet.options.catalogue import assembled
from pdffleet.scheduling.scheduler import Scheduler
from pdffleet.store.ledger.backlog import Backlog

LEASE, CORES = 60, 2
SQS_SECONDS, S3_SECONDS, BUNDLE_SECONDS = 0.02, 0.03, 0.2
STEP_SECONDS = 0.1


@dataclass
class Fleet:
    """A simulated AWS fleet. `hosts` has the host of each task. Times vary by half either way."""

    hosts: list
    workers: int
    download_seconds: float = 0.2
    converter_seconds: float = 0.05
    manager_seconds: float = 0  # for each task
    seed: int = 0
    trouble: float = 0  # the odds that a message is late or comes twice, that a link fails once, or a worker dies
    refuses: tuple = (0, 0)  # from when to when the hosts answer 429, and ask to be left alone until then
    suspensions: int = 0

    def run(self, **values):
        self.chance, self.options, self.time = random.Random(self.seed), assembled(values), 0.0
        self.agenda, self.order = [], itertools.count()
        self.queue, self.hungry, self.taken, self.news = deque(), deque(), set(), []
        self.in_flight, self.peak, self.starts = Counter(), 0, defaultdict(list)
        self.requests, self.outcomes = Counter(), []
        backlog = Backlog.at(":memory:")
        backlog.add(Task(id, f"http://{host}/{id}", host, ("ToText",)) for id, host in enumerate(self.hosts, 1))
        executor = FleetExecutor(1, LEASE, CORES, self, self.send, self.receive)
        scheduler = Scheduler(executor, self, executor.batch_size)
        executor.add_job("job", self.options, len(self.hosts), 0.1)
        scheduler.add("job", backlog, self.options.fetch)
        for _ in range(self.workers):
            Worker(self)
        while not scheduler.is_complete("job"):
            executor.resize(self.workers)
            scheduler.step(0 if scheduler.is_idle("job") else STEP_SECONDS)
            backlog.settle(outcomes := scheduler.settled("job"))
            self.outcomes += [(outcome.task, outcome.results[0].error) for outcome in outcomes]
            executor.jobs["job"].remaining -= len(outcomes)
            self.pass_time(self.time + len(outcomes) * self.manager_seconds)
            assert self.time < 100_000, "it hangs"
        return self

    def now(self):
        return self.time

    def about(self, seconds):
        return seconds * self.chance.uniform(0.5, 1.5)

    def happens(self, share=1):
        return self.trouble and self.chance.random() < self.trouble * share

    def after(self, seconds, action):
        heapq.heappush(self.agenda, (self.time + seconds, next(self.order), action))

    def pass_time(self, until, is_woken=lambda: False):
        while self.agenda and self.agenda[0][0] <= until and not is_woken():
            self.time, _, action = heapq.heappop(self.agenda)
            action()
        self.time = self.time if is_woken() else max(self.time + 1e-6, until)

    def post(self, action):
        for _ in range(2 if self.happens() else 1):
            self.after(self.about(SQS_SECONDS) + (self.about(5) if self.happens() else 0), action)

    def send(self, batches):
        self.requests["SQS"] += math.ceil(len(batches) / 10)
        for batch in batches:
            self.post(lambda batch=batch: self.offer(batch, 1))

    def offer(self, batch, times):
        self.queue.append((batch, times))
        self.match()

    def match(self):
        while self.queue and self.hungry:
            if (worker := self.hungry.popleft()).is_alive:
                worker.receive(*self.queue.popleft())

    def receive(self, seconds):
        self.pass_time(self.time + seconds, lambda: self.news)
        news, self.news = self.news, []
        return news


class Worker:
    def __init__(self, fleet):
        self.fleet, self.outbox = fleet, Outbox(LEASE / protocol.HEARTBEATS_PER_LEASE)
        self.workload = Workload(
            CORES, protocol.max_tasks_per_worker(CORES), CORES * protocol.DOWNLOADS_PER_CORE, self.outbox
        )
        self.is_alive, self.is_receiving, self.alarm = True, False, math.inf
        self.cores, self.held, self.downloading = [0.0] * CORES, {}, Counter()
        self.tick()

    def after(self, seconds, action):
        self.fleet.after(seconds, lambda: self.is_alive and (action(), self.tick()))

    def tick(self):
        fleet, outbox, now = self.fleet, self.outbox, self.fleet.time
        if not self.is_alive:
            return
        if not self.is_receiving and self.workload.wants_more(now):
            self.is_receiving = True
            fleet.hungry.append(self)
            fleet.match()
        for _, ticket, task in self.workload.starts(now):
            self.download(ticket, task)
        if now >= outbox.reports_due_at:
            finished = outbox.take_finished()
            fleet.requests["S3"] += 2 * bool(finished)
            self.after(BUNDLE_SECONDS, lambda: self.stored(finished))
        if now >= outbox.events_due_at and (events := outbox.take_events()):
            fleet.requests["SQS"] += 2
            fleet.post(lambda: fleet.news.extend(events))
            for ticket in (ticket for ticket, news in events if not isinstance(news, Contact)):
                self.held.pop(ticket, None)
        due = min(outbox.reports_due_at, outbox.events_due_at, self.workload.next_start(now))
        due = due if self.is_receiving else min(due, now + 0.25)
        if due < self.alarm or self.alarm <= now:
            self.alarm = due
            if due < math.inf:
                self.after(max(due - now, 1e-6), lambda: None)

    def receive(self, batch, times):
        fleet, tickets = self.fleet, batch.tickets
        is_first = tickets[0] not in fleet.taken
        fleet.taken.add(tickets[0])
        fleet.requests.update(SQS=2, S3=1)
        if is_first:
            self.held |= dict.fromkeys(tickets, batch)

        def take():
            self.is_receiving = False
            if is_first:
                self.workload.add(batch, fleet.time)
            elif times > 1:
                for ticket in tickets:
                    self.outbox.add_event(ticket, WorkerLost())
                self.outbox.send_by(0)

        self.after(SQS_SECONDS + S3_SECONDS, take)

    def download(self, ticket, task):
        fleet = self.fleet
        fleet.in_flight[task.host] += 1
        self.downloading[task.host] += 1
        fleet.peak = max(fleet.peak, fleet.in_flight[task.host])
        fleet.starts[task.host].append(fleet.time)
        contact = Contact("answered", task.source)
        if fleet.refuses[0] <= fleet.time < fleet.refuses[1]:
            contact = Contact("throttled", retry_after=fleet.refuses[1] - fleet.time)
        elif task.attempt == 1 and fleet.happens():
            contact = Contact("failing")
        self.after(fleet.about(fleet.download_seconds), lambda: self.downloaded(ticket, task, contact))

    def downloaded(self, ticket, task, contact):
        fleet = self.fleet
        fleet.in_flight[task.host] -= 1
        self.downloading[task.host] -= 1
        if fleet.happens(0.01):
            self.die()
        elif contact.sign != "answered":
            outcome = Outcome.failed(task, Failure("http_error", "It failed.", retryable=True))
            self.workload.finished(ticket, AttemptReport(outcome, contact), fleet.time)
        else:
            self.workload.downloaded(ticket, contact, fleet.time)
            seconds = fleet.about(fleet.converter_seconds)
            heapq.heapreplace(self.cores, end := max(fleet.time, self.cores[0]) + seconds)
            results = [Result(name, outputs=[StoredFile("", 150_000)]) for name in task.operations]
            report = AttemptReport(Outcome(task.id, results, task.attempt), contact, Cost(converter=seconds))
            self.after(end - fleet.time, lambda: self.workload.finished(ticket, report, fleet.time))

    def stored(self, finished):
        for _, ticket, report in finished:
            self.outbox.add_event(ticket, report)
        self.outbox.send_by(0)

    def die(self):
        fleet, self.is_alive = self.fleet, False
        fleet.in_flight -= self.downloading
        for batch in {id(batch): batch for batch in self.held.values()}.values():
            fleet.after(LEASE / 2, lambda batch=batch: fleet.offer(batch, 2))
        fleet.after(120, lambda: Worker(fleet))
