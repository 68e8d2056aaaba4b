"""Holds one job's active hosts, and serves them round-robin, whatever the order of the list."""

import heapq
import math
from collections import deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from weakref import WeakValueDictionary

from cachetools import LRUCache

from pdffleet.model.task import is_site
from pdffleet.scheduling.hosts.bandwidth import Window
from pdffleet.scheduling.hosts.policy import HostPolicy
from pdffleet.scheduling.hosts.queue import HostQueue, TaskLines
from pdffleet.scheduling.hosts.slot_grant import MOST_SLOTS
from pdffleet.scheduling.hosts.throttle import Throttle

# These limits bound memory, whatever the size of the job.
_MOST_QUEUED = 512  # hosts in the round-robin queue
_MOST_HOSTS = 20_000
_IDLE_HOSTS_REMEMBERED = 10_000

_SHORTEST_VERDICT_SECONDS = 60  # a host that was given up is judged afresh after this, or --patience if longer


@dataclass(slots=True, eq=False)
class Host:
    name: str
    throttle: Throttle
    policy: HostPolicy
    queue: HostQueue
    running: int = 0
    is_scheduled: bool = False
    alarm: float = math.inf

    @property
    def slots(self) -> int:
        if self.policy.last_chance and not self.policy.answered:
            return 1
        return int(min(self.throttle.per_host, self.throttle.limit))

    @property
    def has_slot(self) -> bool:
        """Whether a download may start. A second slot grant needs half the slots free, and a host with no delay."""
        if not is_site(self.name):
            return True
        free = self.slots - self.throttle.in_flight
        if self.throttle.open_grants:
            return free >= min(MOST_SLOTS, self.slots / 2) and not (self.delay or self.throttle.extra_delay)
        return free > 0

    @property
    def delay(self) -> float:
        """The seconds between requests that --rate and the host's Crawl-delay call for."""
        return max(1 / self.throttle.rate, self.throttle.crawl_delay) if is_site(self.name) else 0


class Traffic:
    """The state that all jobs of a scheduler share: each host's throttle, and the limit on downloads at once."""

    def __init__(self) -> None:
        self.window = Window()
        self.latest_request = 0
        self._throttles: WeakValueDictionary[str, Throttle] = WeakValueDictionary()  # kept while a job uses them
        self._recent: LRUCache[str, Throttle] = LRUCache(_IDLE_HOSTS_REMEMBERED)

    def throttle(self, host: str) -> Throttle:
        throttle = self._recent[host] = self._throttles.setdefault(host, Throttle())
        return throttle


class Hosts:
    def __init__(self, lines: TaskLines, traffic: Traffic, new_policy: Callable[[str], HostPolicy]) -> None:
        self.active: dict[str, Host] = {}
        self._lines = lines
        self._traffic = traffic
        self._new_policy = new_policy
        self._idle: LRUCache[str, HostPolicy] = LRUCache(_IDLE_HOSTS_REMEMBERED)  # a redirect may lead there again
        self._next_name = lines.host_after(None)
        self._round_robin: deque[Host] = deque()
        self._alarms: list[tuple[float, str]] = []

    def __bool__(self) -> bool:
        return self._next_name is not None or bool(self.active)

    def get(self, name: str, now: float) -> Host:
        if not (host := self.active.get(name)):
            policy = self._idle.pop(name, None) or self._new_policy(name)
            if policy.verdict and now - policy.verdict.at > max(policy.options.patience, _SHORTEST_VERDICT_SECONDS):
                policy = HostPolicy(policy.options)
            host = self.active[name] = Host(name, self._traffic.throttle(name), policy, HostQueue(name, self._lines))
            host.throttle.add_job(policy.options)
        return host

    def all_active(self, now: float) -> Collection[Host]:
        self._admit(now)
        return self.active.values()

    def of_files(self, now: float) -> Host | None:
        """Returns the pseudo-host "" of the tasks that download nothing, if there are any."""
        self._admit(now)
        return self.active.get("")

    def retire_if_done(self, host: Host) -> None:
        outage = host.policy.open_outage
        needs_a_probe = outage and outage.suspected and not outage.confirmed
        if not (host.running or host.queue or needs_a_probe) and self.active.get(host.name) is host:
            del self.active[host.name]
            self._idle[host.name] = host.policy
            host.throttle.remove_job(host.policy.options)

    def close(self) -> None:
        for host in self.active.values():
            host.throttle.remove_job(host.policy.options)

    def round_robin(self, now: float) -> Iterator[Host]:
        """Yields hosts as it takes them off the round-robin queue. Only `schedule` or `wake_at` puts one back."""
        while self._alarms and self._alarms[0][0] <= now:
            moment, name = heapq.heappop(self._alarms)
            if (host := self.active.get(name)) and host.alarm == moment:
                host.alarm = math.inf
                self.schedule(host)
        while self._admit(now):
            host = self._round_robin.popleft()
            host.is_scheduled = False
            if self.active.get(host.name) is host:
                yield host

    def schedule(self, host: Host) -> None:
        if not host.is_scheduled:
            host.is_scheduled = True
            self._round_robin.append(host)

    def wake_at(self, host: Host, moment: float) -> None:
        if moment < host.alarm:
            host.alarm = moment
            heapq.heappush(self._alarms, (moment, host.name))

    @property
    def next_alarm(self) -> float:
        return self._alarms[0][0] if self._alarms else math.inf

    def _admit(self, now: float) -> bool:
        """Fills the round-robin queue with new hosts, and returns whether it holds any host."""
        while self._next_name is not None and len(self._round_robin) < _MOST_QUEUED and len(self.active) < _MOST_HOSTS:
            host = self.get(self._next_name, now)
            host.queue.admit()
            self.schedule(host)
            self._next_name = self._lines.host_after(host.name)
        return bool(self._round_robin)
