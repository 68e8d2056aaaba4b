"""Estimates the throughput that a job's hosts allow, however many workers there are."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from pdffleet.model.task import is_site
from pdffleet.scheduling.hosts.active import Host
from pdffleet.scheduling.hosts.slot_grant import tasks_per_second
from pdffleet.scheduling.hosts.throttle import USUAL_DOWNLOAD_SECONDS


class Supply(NamedTuple):
    downloads: float = 0  # in flight
    tasks_per_second: float = 0
    usual_tasks_per_second: float = 0  # if each download took the usual time
    page_runs: int = 0  # runs of long documents' pages, which wait for no host


UNLIMITED = Supply(math.inf, math.inf, math.inf)


def of_host(slots: float, download_seconds: float, delay: float) -> Supply:
    rate = tasks_per_second(slots, download_seconds, delay)
    return Supply(rate * download_seconds, rate, tasks_per_second(slots, USUAL_DOWNLOAD_SECONDS, delay))


def total(supplies: Iterable[Supply]) -> Supply:
    return Supply(*map(sum, zip(Supply(), *supplies, strict=True)))


def of_hosts(hosts: Iterable[Host]) -> Supply:
    return total(
        of_host(min(host.slots, host.running + host.queue.length()), host.throttle.download_seconds, host.delay)
        if is_site(host.name)
        else UNLIMITED
        for host in hosts
    )
