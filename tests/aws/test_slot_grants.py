"""Hosts' limits, rates and requests when slots are granted to workers, on a simulated fleet."""

import itertools
import math
import random

import pytest

from pdffleet.executors.aws.manager import scaling_policy
from pdffleet.scheduling.hosts import supply
from support.fleet import Fleet


def on(hosts, tasks):
    return [f"host{number % hosts}" for number in range(tasks)]


def gaps(starts):
    return [later - earlier for earlier, later in itertools.pairwise(starts)]


def test_each_task_ends_once_and_the_hosts_limits_hold_whatever_the_queues_and_workers_do():
    for seed in range(30):
        chance = random.Random(seed)
        tasks, per_host, rate = chance.randint(50, 700), chance.choice([1, 2, 6, 40]), chance.choice([None, None, 4])
        seconds = {"download_seconds": chance.choice([0.01, 0.3, 4]), "converter_seconds": chance.choice([0.01, 1.5])}
        fleet = Fleet(on(chance.choice([1, 3, 40]), tasks), chance.randint(1, 6), seed=seed, trouble=0.1, **seconds)
        fleet.run(per_host=per_host, rate=rate)
        assert sorted(fleet.outcomes) == [(task, None) for task in range(1, tasks + 1)], seed
        assert fleet.peak <= per_host, seed
        assert not rate or min(gap for starts in fleet.starts.values() for gap in [*gaps(starts), 1]) > 0.249, seed


@pytest.mark.parametrize("download_seconds", [0.02, 0.2, 2])
def test_one_host_is_kept_nearly_as_busy_as_its_limit_allows(download_seconds):
    fleet = Fleet(on(1, 6000), 4, download_seconds, converter_seconds=0.005).run()
    assert fleet.time < 1.4 * 6000 * download_seconds / 6


def test_a_rate_is_nearly_reached():
    assert Fleet(on(1, 1500), 3).run(rate=5).time < 1.1 * 1500 / 5


@pytest.mark.parametrize("hosts", [1, 50, 5000])
@pytest.mark.slow
def test_four_workers_convert_nearly_four_times_as_fast_as_one(hosts):
    one, four = (Fleet(on(hosts, 5000), workers, 0.02, converter_seconds=0.2).run() for workers in (1, 4))
    assert one.time / four.time > 3.5
    assert four.requests.total() < 0.25 * 5000


def test_a_429_stops_the_whole_slot_grant():
    fleet = Fleet(on(1, 1500), 4, refuses=(12, 40)).run()
    assert not [start for start in fleet.starts["host0"] if 12.5 < start < 40]
    assert {error for _, error in fleet.outcomes} == {None}


@pytest.mark.parametrize(
    ("hosts", "download", "delay", "converter", "remaining", "workers"),
    [
        (1, 0.5, 0, 0.1, 10**6, 1),
        (10, 0.5, 0, 0.1, 10**6, 9),
        (10, 0.5, 1, 0.1, 10**6, 1),
        (100, 20, 0, 0.01, 10**6, 7),
        (1, 0.05, 0, 0.1, 10**6, 9),
        (1, 0.05, 0, 0.1, 500, 1),
    ],
    ids=["one host", "ten", "under --rate", "slow downloads", "a quick host", "too little left to boot for"],
)
def test_the_workers_that_the_hosts_can_keep_busy(hosts, download, delay, converter, remaining, workers):
    offered = supply.total([supply.of_host(6, download, delay)] * hosts)
    assert scaling_policy.useful([scaling_policy.Demand(offered, remaining, converter, 0.1)], 2, 60) == workers


def test_files_keep_any_fleet_busy_and_a_fleet_shrinks_only_when_half_of_it_is_idle():
    assert scaling_policy.useful([scaling_policy.Demand(supply.UNLIMITED, 10, 0.1, 0.1)], 2, 60) == math.inf
    assert [scaling_policy.within_hosts_limits(7, 2, running) for running in (0, 3, 7)] == [2, 3, 4]
