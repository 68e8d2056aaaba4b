"""Decides which task starts next, and when a failed one is tried again. No I/O, and no clock of its own.

Every engine asks it, so slots, pauses and retries hold over all workers, and no worker sleeps through a back-off.
"""

import heapq
import math
import sys
from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Protocol

from msgspec.structs import replace

from pdffleet.engines.manners import Manners, backoff
from pdffleet.errors import Failure
from pdffleet.model import Outcome, Task
from pdffleet.settings import Settings

# These bound memory, whatever the size of the job.
_HOSTS_IN_TURN = 512
_MOST_HOSTS = 20_000
_MOST_RETRIES_WAITING = 20_000
_MOST_RETRIES_WAITING_A_HOST = 2_000
_GIVEN_UP_AT_A_TIME = 10_000
_READ_AHEAD = 16

_LOOK_AGAIN = 0.25  # seconds, for a host that waits on other hosts


class Waiting(Protocol):
    def host_after(self, host: str | None) -> str | None: ...
    def tasks_of(self, host: str, after: int, limit: int) -> list[Task]: ...


@dataclass(slots=True)
class _Try:
    task: Task
    host: "_Host"
    last: Outcome | None = None
    excused: int = 0  # 429s that do not count against --retries
    company: int = 0
    holds_slot: bool = False
    on_credit: bool = False  # started while its host was in doubt


@dataclass(slots=True)
class _Host:
    name: str
    manners: Manners
    fresh: deque[Task] = field(default_factory=deque)
    read_up_to: float = 0  # the last id read from the backlog; infinite once all are
    retries: list[tuple[float, int, _Try]] = field(default_factory=list)
    running: int = 0
    in_turn: bool = False
    alarm: float = math.inf
    verdict: Failure | None = None


class Dispatcher:
    def __init__(self, waiting: Waiting, settings: Settings, slots: Counter[str] | None = None) -> None:
        """Dispatchers that share `slots`, the downloads in flight by host, keep --per-host between them."""
        self._waiting = waiting
        self._settings = settings
        self._slots: Counter[str] = Counter() if slots is None else slots
        self._hosts: dict[str, _Host] = {}
        self._next_host = waiting.host_after(None)
        self._turn: deque[_Host] = deque()
        self._alarms: list[tuple[float, str]] = []
        self._given_up: deque[_Host] = deque()
        self._running: dict[int, _Try] = {}
        self._retries_waiting = 0
        self._on_credit = 0
        self._settled: list[Outcome] = []

    @property
    def done(self) -> bool:
        return self._next_host is None and not self._hosts and not self._settled

    @property
    def running(self) -> int:
        return len(self._running)

    def idle_for(self, now: float) -> float:
        """The seconds until there may be something to do without any task finishing."""
        if self._given_up:
            return 0
        return max(0, self._alarms[0][0] - now) if self._alarms else math.inf

    def take(self, now: float, capacity: int) -> Task | None:
        """Hosts take turns. Those in doubt share half of `capacity`, so that hanging ones cannot fill it."""
        while self._alarms and self._alarms[0][0] <= now:
            moment, name = heapq.heappop(self._alarms)
            if (host := self._hosts.get(name)) and host.alarm == moment:
                host.alarm = math.inf
                self._offer_turn(host)
        while self._admit_hosts():
            host = self._turn.popleft()
            host.in_turn = False
            if attempt := self._next_try(host, now, capacity):
                self._start(attempt, now)
                return attempt.task
        return None

    def downloaded(self, task_id: int) -> None:
        """Frees the host's slot while the task is still being converted. Optional."""
        attempt = self._running[task_id]
        if attempt.holds_slot:
            name = attempt.host.name
            attempt.holds_slot = False
            self._on_credit -= attempt.on_credit
            self._slots[name] -= 1
            if not self._slots[name]:
                del self._slots[name]
            self.slot_freed(name)

    def slot_freed(self, name: str) -> None:
        if host := self._hosts.get(name):
            self._offer_turn(host)

    def finish(self, outcome: Outcome, now: float) -> None:
        self.downloaded(outcome.task)
        attempt = self._running.pop(outcome.task)
        host, manners, retries = attempt.host, attempt.host.manners, self._settings.retries
        host.running -= 1
        company = max(attempt.company, self._slots[host.name])
        first_silence = not (attempt.last and attempt.last.sign == "silent" and manners.silent_links)
        manners.learn(outcome, first_silence, company, now)
        if not host.verdict and manners.is_hopeless(retries, now):
            self._give_up(host, outcome)

        throttled = outcome.sign == "throttled"
        # A 429 is our doing where we crowded the host, and likely so where it has served other links.
        if throttled and retries and attempt.excused < (8 if company else 2 * manners.answered):
            attempt.excused += 1
        failures = attempt.task.attempt - attempt.excused
        if outcome.may_pass and failures <= retries and not host.verdict:
            attempt.last = outcome
            heapq.heappush(host.retries, (now if throttled else now + backoff(failures), outcome.task, attempt))
            self._retries_waiting += 1
        else:
            self._settled.append(outcome)
        self._offer_turn(host)
        self._retire_if_done(host)

    def settled(self) -> list[Outcome]:
        """The outcomes that have become final since the last call."""
        while self._given_up and len(self._settled) < _GIVEN_UP_AT_A_TIME:
            host = self._given_up.popleft()
            assert host.verdict
            self._settled += [Outcome.failed(replace(task, attempt=0), host.verdict) for task in host.fresh]
            host.fresh.clear()
            # A little from each host in turn stays near the list's order, which is the ledger's order on disk.
            if self._read_ahead(host, max(_READ_AHEAD, _GIVEN_UP_AT_A_TIME // (len(self._given_up) + 1))):
                self._given_up.append(host)
            else:
                self._retire_if_done(host)
        settled, self._settled = self._settled, []
        return settled

    def abandon(self) -> None:
        for task_id in self._running:
            self.downloaded(task_id)

    def _admit_hosts(self) -> bool:
        """Returns whether any host has a turn."""
        while self._next_host is not None and len(self._turn) < _HOSTS_IN_TURN and len(self._hosts) < _MOST_HOSTS:
            name, settings = self._next_host, self._settings
            manners = Manners(settings.per_host, 1 / (settings.rate or math.inf))
            if not name or name.startswith("s3:"):  # nobody to be polite to
                manners = Manners(sys.maxsize, 0, answered=True)
            host = self._hosts[name] = _Host(name, manners)
            self._offer_turn(host)
            self._next_host = self._waiting.host_after(name)
        return bool(self._turn)

    def _next_try(self, host: _Host, now: float, capacity: int) -> _Try | None:
        """Where it returns None, the host is sure of another turn: by an alarm, or when a slot is freed."""
        manners, slots = host.manners, self._slots[host.name]
        if host.verdict or slots >= manners.limit:
            return None
        if now < manners.not_before:
            self._set_alarm(host, manners.not_before)
        elif manners.doubtful and (slots or manners.silent_links) and self._on_credit >= max(1, capacity // 2):
            self._set_alarm(host, now + _LOOK_AGAIN)
        elif host.retries and host.retries[0][0] <= now:
            self._retries_waiting -= 1
            attempt = heapq.heappop(host.retries)[2]
            attempt.task = replace(attempt.task, attempt=attempt.task.attempt + 1)
            return attempt
        elif self._may_start_fresh(host) and self._read_ahead(host, _READ_AHEAD):
            return _Try(host.fresh.popleft(), host)
        elif host.retries:
            self._set_alarm(host, host.retries[0][0])
        else:
            self._retire_if_done(host)
        return None

    def _may_start_fresh(self, host: _Host) -> bool:
        manners = host.manners
        if not host.retries and not host.running:
            return True
        verdict_is_near = manners.silent_links and manners.silent_links + host.running >= manners.patience
        too_many = len(host.retries) >= _MOST_RETRIES_WAITING_A_HOST or self._retries_waiting >= _MOST_RETRIES_WAITING
        return not verdict_is_near and not (too_many and host.retries)

    def _start(self, attempt: _Try, now: float) -> None:
        host = attempt.host
        attempt.company, attempt.holds_slot, attempt.on_credit = self._slots[host.name], True, host.manners.doubtful
        self._on_credit += attempt.on_credit
        self._slots[host.name] += 1
        self._running[attempt.task.id] = attempt
        host.running += 1
        host.manners.started(now)
        self._offer_turn(host)

    def _read_ahead(self, host: _Host, count: int) -> bool:
        if not host.fresh and host.read_up_to < math.inf:
            host.fresh.extend(self._waiting.tasks_of(host.name, int(host.read_up_to), count))
            host.read_up_to = host.fresh[-1].id if len(host.fresh) == count else math.inf
        return bool(host.fresh)

    def _give_up(self, host: _Host, last: Outcome) -> None:
        result = last.results[0]
        message = f"Not requested, because {host.name} failed link after link: {result.message}"
        host.verdict = Failure(result.error or "connection", message, may_pass=True)
        self._settled += [attempt.last for _, _, attempt in host.retries if attempt.last]
        self._retries_waiting -= len(host.retries)
        host.retries.clear()
        self._given_up.append(host)

    def _offer_turn(self, host: _Host) -> None:
        if not host.in_turn:
            host.in_turn = True
            self._turn.append(host)

    def _set_alarm(self, host: _Host, moment: float) -> None:
        if moment < host.alarm:
            host.alarm = moment
            heapq.heappush(self._alarms, (moment, host.name))

    def _retire_if_done(self, host: _Host) -> None:
        if not (host.running or host.retries or self._read_ahead(host, _READ_AHEAD)):
            self._hosts.pop(host.name, None)
