"""The real schedule, sizer and handover rules, driven through seeded schedules of faults."""

import random
from collections import Counter

import pytest

from pdffleet.engines.aws import handover, sizing
from pdffleet.engines.aws.protocol import Claim, Control, Report
from pdffleet.engines.aws.schedule import Schedule
from pdffleet.errors import Failure
from pdffleet.model import Outcome, Result, Task
from pdffleet.settings import Settings

LEASE, STEP, CALM_FROM = 60, 20, 600
SETTINGS = Settings(per_host=2, retries=1, timeout=5, convert_timeout=5)


class Tasks(list):
    def host_after(self, host):
        return min((task.host for task in self if host is None or task.host > host), default=None)

    def tasks_of(self, host, after, limit):
        return [task for task in self if task.host == host and task.id > after][:limit]


def tasks(count, hosts, chance=random):
    return Tasks(Task(id, "", chance.choice(hosts), ("ToText",)) for id in range(1, count + 1))


class World:
    """Queues that lose, repeat and delay; instances that die and are listed late; a manager that is replaced."""

    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        self.now, self.term = 0, 0
        self.jobs = {name: tasks(chance.randint(1, 9), "abc", chance) for name in "xyz"[: chance.randint(1, 3)]}
        self.claims = {
            name: Claim(len(job), chance.randint(1, 5), chance.randint(1, 4)) for name, job in self.jobs.items()
        }
        self.arrivals = {name: chance.choice([0, 0, 100]) for name in self.jobs}
        self.journal = {name: [] for name in self.jobs}
        self.orders, self.reports, self.instances, self.ended = [], [], {}, set()
        self.lag = chance.choice([0, 0, 50])
        self.replace_manager()

    def happens(self, odds):
        return self.now < CALM_FROM and self.chance.random() < odds

    def replace_manager(self):
        self.term += 1
        self.schedule, self.sizer, self.out = Schedule(self.term, LEASE), sizing.Sizer(LEASE), {}
        self.booted = self.now + self.lag  # a boot outlasts the listing's lag

    def alive(self):
        return [name for name, (_, died) in self.instances.items() if died is None]

    def kill(self, name):
        self.instances[name] = (self.instances[name][0], self.instances[name][1] or self.now)

    def manage(self):
        for name in sorted(self.jobs.keys() - self.ended - self.schedule.remaining().keys()):
            if self.now >= self.arrivals[name]:
                left = Tasks(task for task in self.jobs[name] if task.id not in self.journal[name])
                self.schedule.add(name, left, len(left), SETTINGS)
        for report in self.deliver(self.reports):
            if self.schedule.take_report(report, self.now):
                del self.out[report.job, report.outcome.task]
                self.sizer.progressed()
        for order in self.schedule.orders(self.now, 3 * len(self.sizer.workers)):
            self.out[order.job, order.task.id] = order.task.host
            self.orders.append(order)
        assert max(Counter(self.out.values()).values(), default=0) <= SETTINGS.per_host
        if self.happens(0.05):  # dies with outcomes that are not in the journal yet
            self.replace_manager()
            return
        for name, outcomes in self.schedule.settled().items():
            self.journal[name] += [outcome.task for outcome in outcomes]
        for name in self.schedule.complete():
            self.schedule.drop(name)
            self.ended.add(name)
        self.size_fleet()

    def size_fleet(self):
        remaining = self.schedule.remaining()
        wanted = sizing.wanted([self.claims[name] for name in remaining], sum(remaining.values()))
        listed = {name: died is None for name, (born, died) in self.instances.items() if born + self.lag <= self.now}
        plan = self.sizer.plan(wanted, listed, self.now)
        for name in plan.terminate + self.alive()[: plan.retire]:
            self.kill(name)
        if plan.problem:  # the client is told, and its user runs the command again
            self.replace_manager()
        elif plan.launch and self.happens(0.15):
            self.sizer.refused("quota", self.now)
        elif plan.launch:
            count = 1 if self.happens(0.3) else plan.launch
            names = [f"i{len(self.instances) + index}" for index in range(count)]
            self.instances |= dict.fromkeys(names, (self.now, None))
            if self.happens(0.1):
                self.sizer.refused("lost reply", self.now, uncertain=True)
            else:
                self.sizer.launched(names, self.now)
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
        for order in self.deliver(self.orders) if self.alive() else ():
            outcome = Outcome(order.task.id, [Result("ToText")])
            if self.chance.random() < 0.2:
                sign = self.chance.choice(["answered", "silent", "throttled"])
                outcome = Outcome.failed(order.task, Failure("timeout", "", may_pass=True, sign=sign))
            self.reports.append(Report(order.term, order.job, order.task.attempt, outcome))
        for name in self.alive():
            if self.happens(0.1):
                self.kill(name)


@pytest.mark.parametrize("first_seed", [0, 1500])
def test_every_task_ends_exactly_once_within_the_limits_and_no_worker_is_left(first_seed):
    for seed in range(first_seed, first_seed + 1500):
        world = World(seed)
        while len(world.ended) < len(world.jobs) or world.alive():
            world.now += STEP
            assert world.now < 10_000, f"seed {seed} hangs"
            if world.now >= world.booted:
                world.manage()
            world.work()
        for name, job in world.jobs.items():
            assert sorted(world.journal[name]) == [task.id for task in job], seed


def test_a_small_job_gets_every_other_slot_beside_a_huge_one_on_the_same_host():
    schedule, finished = Schedule(1, LEASE), Counter()
    schedule.add("huge", tasks(500, "a"), 500, SETTINGS)
    flying = schedule.orders(0, 100)
    schedule.add("small", tasks(10, "a"), 10, SETTINGS)
    while finished["small"] < 10:
        order = flying.pop(0)
        schedule.take_report(Report(1, order.job, 1, Outcome(order.task.id, [])), 0)
        finished[order.job] += 1
        flying += schedule.orders(0, 100)
    assert finished["huge"] <= 12


@pytest.mark.parametrize(
    ("claims", "workers"),
    [([], 0), ([(300, 300, 7)], 1), ([(301, 300, 7)], 2), ([(2500, 300, 7)], 7), ([(150, 300, 7), (600, 300, 9)], 3)],
)
def test_one_worker_for_every_n_pdfs(claims, workers):
    assert sizing.wanted([Claim(*claim) for claim in claims], remaining=1000) == workers


def test_with_k_running_it_starts_the_difference_and_retires_a_surplus():
    sizer, running = sizing.Sizer(LEASE), dict.fromkeys("abc", True)
    assert sizer.plan(5, running, 0).launch == 2
    assert [sizer.plan(1, running, now).retire for now in (1, 30, 61, 70)] == [0, 0, 2, 0]


def test_a_crash_loop_runs_out_of_launches():
    sizer, listed = sizing.Sizer(LEASE), {}
    while not (plan := sizer.plan(1, listed, len(listed))).problem:
        assert plan.launch == 1 and len(listed) < 10
        sizer.launched([f"i{len(listed)}"], len(listed))
        listed[f"i{len(listed)}"] = False
    assert "died without finishing" in plan.problem


def test_of_all_the_managers_that_boot_only_one_is_ever_in_charge():
    for seed in range(1000):
        chance, control, in_charge = random.Random(seed), Control(), []
        for step in range(25):
            action = chance.choice(["start", "boot", "boot", "join", "drain"])
            if action == "start":
                control = handover.start(control, Control(), f"job{step}", Claim(1, 1, 1), False, step)
            elif action == "join":
                joined = handover.join(control, f"job{step}", Claim(1, 1, 1), False)
                assert (f"job{step}" in joined.jobs) == (control.state == "running")
                control = joined
            elif action == "drain":
                control = handover.drain(control)
            else:
                try:
                    control = handover.take_charge(control, chance.randint(1, 4), chance.choice("ab"), step)
                except handover.Superseded:
                    continue
                in_charge.append(control)
            assert sum(carries_on(control, held) for held in in_charge) <= 1
        assert len({(held.epoch, held.owner) for held in in_charge}) == len({held.epoch for held in in_charge})


def carries_on(control, held):
    try:
        return bool(handover.carry_on(control, held, (), 0, 0, None, 0))
    except handover.Superseded:
        return False
