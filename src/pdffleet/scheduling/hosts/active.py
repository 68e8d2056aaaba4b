"""The hosts that one job has in hand, and whose turn it is."""

import heapq
import math
from collections import deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from cachetools import LRUCache

from pdffleet.model.task import is_site
from pdffleet.scheduling.hosts.policy import HostPolicy
from pdffleet.scheduling.hosts.queue import HostQueue, TaskLines
from pdffleet.scheduling.hosts.slot_grant import MOST_SLOTS
from pdffleet.scheduling.hosts.throttle import Pace
from pdffleet.scheduling.hosts.traffic import IDLE_HOSTS_REMEMBERED, Traffic

# These bound memory, whatever the size of the job.
_HOSTS_IN_TURN = 512
_MOST_HOSTS = 20_000

_SHORTEST_VERDICT_SECONDS = 60


@dataclass(slots=True, eq=False)
class Host:
    name: str
    pace: Pace
    policy: HostPolicy
    queue: HostQueue
    running: int = 0
    in_turn: bool = False
    alarm: float = math.inf

    @property
    def slots(self) -> int:
        return int(min(self.policy.most_at_once, self.pace.per_host, self.pace.limit))

    @property
    def has_slot(self) -> bool:
        """Beside an open lease, slots wait until they are worth another. Only one worker at a time can keep a pace."""
        if not is_site(self.name):
            return True
        free = self.slots - self.pace.in_flight
        if self.pace.open_leases:
            return free >= min(MOST_SLOTS, self.slots / 2) and not (self.spacing or self.pace.extra_spacing)
        return free > 0

    @property
    def spacing(self) -> float:
        """Seconds between requests."""
        return max(1 / self.pace.rate, self.pace.crawl_delay) if is_site(self.name) else 0


class Hosts:
    def __init__(self, lines: TaskLines, traffic: Traffic, new_policy: Callable[[str], HostPolicy]) -> None:
        self.active: dict[str, Host] = {}
        self._lines = lines
        self._traffic = traffic
        self._new_policy = new_policy
        self._idle: LRUCache[str, HostPolicy] = LRUCache(IDLE_HOSTS_REMEMBERED)  # a redirect may lead there again
        self._next_name = lines.host_after(None)
        self._turn: deque[Host] = deque()
        self._alarms: list[tuple[float, str]] = []

    def __bool__(self) -> bool:
        return self._next_name is not None or bool(self.active)

    def get(self, name: str, now: float) -> Host:
        if not (host := self.active.get(name)):
            policy = self._idle.pop(name, None) or self._new_policy(name)
            if policy.verdict and now - policy.verdict.at > max(policy.options.patience, _SHORTEST_VERDICT_SECONDS):
                policy = HostPolicy(policy.options)
            host = self.active[name] = Host(name, self._traffic.pace(name), policy, HostQueue(name, self._lines))
            host.pace.add_job(policy.options)
        return host

    def in_hand(self, now: float) -> Collection[Host]:
        self._admit(now)
        return self.active.values()

    def retire_if_done(self, host: Host) -> None:
        outage = host.policy.open_outage
        needs_a_canary = outage and outage.suspected and not outage.confirmed
        if not (host.running or host.queue or needs_a_canary) and self.active.get(host.name) is host:
            del self.active[host.name]
            self._idle[host.name] = host.policy
            host.pace.remove_job(host.policy.options)

    def close(self) -> None:
        for host in self.active.values():
            host.pace.remove_job(host.policy.options)

    def in_turn(self, now: float) -> Iterator[Host]:
        """A host that is yielded has had its turn, and gets another only by `offer_turn` or `wake_at`."""
        while self._alarms and self._alarms[0][0] <= now:
            moment, name = heapq.heappop(self._alarms)
            if (host := self.active.get(name)) and host.alarm == moment:
                host.alarm = math.inf
                self.offer_turn(host)
        while self._admit(now):
            host = self._turn.popleft()
            host.in_turn = False
            if self.active.get(host.name) is host:
                yield host

    def offer_turn(self, host: Host) -> None:
        if not host.in_turn:
            host.in_turn = True
            self._turn.append(host)

    def wake_at(self, host: Host, moment: float) -> None:
        if moment < host.alarm:
            host.alarm = moment
            heapq.heappush(self._alarms, (moment, host.name))

    @property
    def next_alarm(self) -> float:
        return self._alarms[0][0] if self._alarms else math.inf

    def _admit(self, now: float) -> bool:
        """Returns whether any host has a turn."""
        while self._next_name is not None and len(self._turn) < _HOSTS_IN_TURN and len(self.active) < _MOST_HOSTS:
            host = self.get(self._next_name, now)
            host.queue.admit()
            self.offer_turn(host)
            self._next_name = self._lines.host_after(host.name)
        return bool(self._turn)
