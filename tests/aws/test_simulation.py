"""The real schedule, sizer and leader_lease rules, driven through seeded schedules of faults."""

import random
from collections import Counter

import pytest

from pdffleet.errors import Failure
from pdffleet.executors.aws import leader_lease
from pdffleet.executors.aws.manager import scaling_policy
from pdffleet.executors.aws.manager.executor import FleetExecutor
from pdffleet.executors.aws.protocol import LARGEST_BATCH, Control, JobRequest, Usage, first_ticket
from pdffleet.model.outcome import AttemptReport, Contact, Outcome, Result, WorkerLost
from pdffleet.model.task import Task
from pdffleet.options.catalogue import assembled
from pdffleet.scheduling.scheduler import Scheduler
from pdffleet.store.ledger.backlog import Backlog

pytestmark = pytest.mark.slow

LEASE, STEP, CALM_FROM = 60, 20, 600
OPTIONS = assembled({"per_host": 2, "retries": 1, "timeout": 5, "convert_timeout": 5, "patience": 0})


def tasks(count, hosts, chance=random):
    return [Task(id, "", chance.choice(hosts), ("ToText",)) for id in range(1, count + 1)]


def backlog_of(some):
    backlog = Backlog.at(":memory:")
    backlog.add(some)
    return backlog


class World:
    """Queues that lose, repeat and delay; instances that die and are listed late; a manager that is replaced."""

    suspensions = 0

    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        self.time, self.term = 0, 0
        self.jobs = {name: tasks(chance.randint(1, 9), "abc", chance) for name in "xyz"[: chance.randint(1, 3)]}
        self.claims = {
            name: JobRequest(len(job), chance.randint(1, 5), chance.randint(1, 4)) for name, job in self.jobs.items()
        }
        self.arrivals = {name: chance.choice([0, 0, 100]) for name in self.jobs}
        self.journal = {name: [] for name in self.jobs}
        self.orders, self.reports, self.instances, self.ended = [], [], {}, set()
        self.lag = chance.choice([0, 0, 50])
        self.replace_manager()

    def now(self):
        return self.time

    def send(self, batches):
        self.orders += [order for batch in batches for run in batch.runs for order in run.tasks]

    def receive(self, _seconds):
        return list(self.deliver(self.reports))

    def happens(self, odds):
        return self.time < CALM_FROM and self.chance.random() < odds

    def replace_manager(self):
        self.term += 1
        self.executor = FleetExecutor(self.term, LEASE, 1, self, self.send, self.receive)
        self.scheduler = Scheduler(self.executor, self, self.executor.batch_size, first_ticket(self.term))
        self.sizer, self.backlogs = scaling_policy.ScalingPolicy(LEASE), {}
        self.booted = self.time + self.lag  # a boot outlasts the listing's lag

    def alive(self):
        return [name for name, (_, died) in self.instances.items() if died is None]

    def kill(self, name):
        self.instances[name] = (self.instances[name][0], self.instances[name][1] or self.time)

    def manage(self):
        for name in sorted(self.jobs.keys() - self.ended - self.backlogs.keys()):
            if self.time >= self.arrivals[name]:
                self.backlogs[name] = backlog_of(task for task in self.jobs[name] if task.id not in self.journal[name])
                self.executor.add_job(name, OPTIONS, len(self.backlogs[name]), 0.1)
                self.scheduler.add(name, self.backlogs[name], OPTIONS.fetch)
        self.executor.capacity, self.executor.reports = 3 * len(self.sizer.workers), 0
        self.scheduler.step(0)
        if self.executor.reports:
            self.sizer.progressed()
        if self.happens(0.05):  # dies with outcomes that are not in the journal yet
            self.replace_manager()
            return
        for name, backlog in list(self.backlogs.items()):
            backlog.settle(outcomes := self.scheduler.settled(name))
            self.journal[name] += [outcome.task for outcome in outcomes]
            if self.scheduler.is_complete(name):
                self.scheduler.drop(name)
                self.executor.drop_job(name)
                self.ended.add(name)
                del self.backlogs[name]
        self.size_fleet()

    def size_fleet(self):
        remaining = {name: max(1, len(backlog)) for name, backlog in self.backlogs.items()}
        wanted = scaling_policy.wanted([self.claims[name] for name in remaining], sum(remaining.values()))
        listed = {name: died is None for name, (born, died) in self.instances.items() if born + self.lag <= self.time}
        self.sizer.observe(listed, self.time)
        plan = self.sizer.plan(wanted, self.time)
        for name in plan.terminate + self.alive()[: plan.retire]:
            self.kill(name)
        if plan.problem:  # the client is told, and its user runs the command again
            self.replace_manager()
        elif plan.launch and self.happens(0.15):
            self.sizer.refused("quota", self.time)
        elif plan.launch:
            count = 1 if self.happens(0.3) else plan.launch
            names = [f"i{len(self.instances) + index}" for index in range(count)]
            self.instances |= dict.fromkeys(names, (self.time, None))
            if self.happens(0.1):
                self.sizer.refused("lost reply", self.time, uncertain=True)
            else:
                self.sizer.launched(names, self.time)
            assert len(self.alive()) <= wanted <= min(self.claims[name].max_workers for name in remaining)

    def deliver(self, queue):
        waiting, queue[:] = queue[:], []
        self.chance.shuffle(waiting)
        for message in waiting:
            if self.happens(0.2):  # late, or once more later
                queue.append(message)
            if not self.happens(0.1):
                yield message

    def work(self):
        for ticket, task in self.deliver(self.orders) if self.alive() else ():
            content = AttemptReport(Outcome(task.id, [Result("ToText")]), Contact("answered"))
            if self.chance.random() < 0.2:
                sign = self.chance.choice(["answered", "failing", "silent", "unreachable", "throttled"])
                content = AttemptReport(Outcome.failed(task, Failure("timeout", "", True)), Contact(sign))
            self.reports.append((ticket, WorkerLost() if self.happens(0.1) else content))
        for name in self.alive():
            if self.happens(0.1):
                self.kill(name)


@pytest.mark.parametrize("first_seed", [0, 1000])
def test_every_task_ends_exactly_once_within_the_limits_and_no_worker_is_left(first_seed):
    for seed in range(first_seed, first_seed + 300):
        world = World(seed)
        while len(world.ended) < len(world.jobs) or world.alive():
            world.time += STEP
            assert world.time < 20_000, f"seed {seed} hangs"
            if world.time >= world.booted:
                world.manage()
            world.work()
        for name, job in world.jobs.items():
            assert sorted(world.journal[name]) == [task.id for task in job], seed


def on_one_worker(send, receive):
    clock = World(0)
    executor = FleetExecutor(1, LEASE, 1, clock, send, receive)
    executor.resize(1)
    return executor, Scheduler(executor, clock, executor.batch_size)


def answers_to(batch):
    orders = (order for run in batch.runs for order in run.tasks)
    return [(ticket, AttemptReport(Outcome(task.id, []), Contact("answered"))) for ticket, task in orders]


def test_a_small_job_gets_every_other_lease_beside_a_huge_one_on_the_same_host():
    flying, finished = [], Counter()

    def receive(_seconds):
        batch = flying.pop(0)
        finished[batch.job] += len(batch.tickets)
        return answers_to(batch)

    executor, scheduler = on_one_worker(flying.extend, receive)
    for name, count in (("huge", 5000), ("small", 10)):
        executor.add_job(name, OPTIONS, count, 0.1)
        scheduler.add(name, backlog_of(tasks(count, "a")), OPTIONS.fetch)
        scheduler.step(0)
    while finished["small"] < 10:
        scheduler.step(0)
    assert finished["huge"] <= 2 + 2 * LARGEST_BATCH


@pytest.mark.parametrize(
    ("claims", "workers"),
    [([], 0), ([(300, 300, 7)], 1), ([(301, 300, 7)], 2), ([(2500, 300, 7)], 7), ([(150, 300, 7), (600, 300, 9)], 3)],
)
def test_one_worker_for_every_n_pdfs(claims, workers):
    assert scaling_policy.wanted([JobRequest(*claim) for claim in claims], remaining=1000) == workers


def test_with_k_running_it_starts_the_difference_and_retires_a_surplus():
    sizer = scaling_policy.ScalingPolicy(LEASE)
    sizer.observe(dict.fromkeys("abc", True), 0)
    assert sizer.plan(5, 0).launch == 2
    assert [sizer.plan(1, now).retire for now in (1, 30, 61, 70)] == [0, 0, 2, 0]


def test_a_crash_loop_runs_out_of_launches():
    sizer, listed = scaling_policy.ScalingPolicy(LEASE), {}
    while not (plan := sizer.plan(1, len(listed))).problem:
        assert plan.launch == 1 and len(listed) < 10
        sizer.launched([f"i{len(listed)}"], len(listed))
        listed[f"i{len(listed)}"] = False
        sizer.observe(listed, len(listed))
    assert "died without finishing" in plan.problem


def test_of_all_the_managers_that_boot_only_one_is_ever_in_charge():
    for seed in range(1000):
        chance, control, in_charge = random.Random(seed), Control(), []
        for step in range(25):
            action = chance.choice(["start", "boot", "boot", "join", "drain"])
            if action == "start":
                control = leader_lease.start(control, Control(), f"job{step}", JobRequest(1, 1, 1), False, step)
            elif action == "join":
                joined = leader_lease.join(control, f"job{step}", JobRequest(1, 1, 1), False)
                assert (f"job{step}" in joined.jobs) == (control.state == "running")
                control = joined
            elif action == "drain":
                control = leader_lease.drain(control)
            else:
                try:
                    control = leader_lease.acquire(control, chance.randint(1, 4), chance.choice("ab"), step)
                except leader_lease.Superseded:
                    continue
                in_charge.append(control)
            assert sum(carries_on(control, held) for held in in_charge) <= 1
        assert len({(held.epoch, held.owner) for held in in_charge}) == len({held.epoch for held in in_charge})


def carries_on(control, held):
    try:
        return bool(leader_lease.renew(control, held, (), leader_lease.ManagerState(0, None, {}, {}, Usage()), 0))
    except leader_lease.Superseded:
        return False


def test_the_strictest_limit_holds_for_as_long_as_its_job_has_the_host():
    flying, slots = [], []

    def receive(_seconds):
        slots.append(sum(run.slots for batch in flying for run in batch.runs))
        return answers_to(flying.pop(0))

    executor, scheduler = on_one_worker(flying.extend, receive)
    for name, per_host in (("gentle", 1), ("bold", 6)):
        executor.add_job(name, OPTIONS, 2000, 0.1)
        scheduler.add(name, backlog_of(tasks(2000, "a")), assembled({"per_host": per_host}).fetch)
        scheduler.step(0)
    for _ in range(10):
        scheduler.step(0)
    assert max(slots) == 1
    scheduler.drop("gentle")
    scheduler.step(0)
    scheduler.step(0)
    assert max(slots) >= 6
