"""Decides which of one job's downloads starts next.

Slots, pauses and verdicts belong to the host that is really asked. A task that must wait does so here, in no thread.
"""

import math
from typing import Protocol

from msgspec.structs import replace

from pdffleet.model.cost import Cost, Visit
from pdffleet.model.outcome import AttemptReport, Contact
from pdffleet.model.task import Task, is_site
from pdffleet.options.parts import FetchOptions
from pdffleet.scheduling.attempt import Attempt
from pdffleet.scheduling.hosts.active import Host, Hosts
from pdffleet.scheduling.hosts.policy import HostPolicy
from pdffleet.scheduling.hosts.queue import TaskLines
from pdffleet.scheduling.hosts.redirects import WaitingRedirects
from pdffleet.scheduling.hosts.slot_grant import LEASE_SECONDS, MOST_SLOTS, Lease, tasks_a_second
from pdffleet.scheduling.hosts.traffic import Traffic
from pdffleet.scheduling.retries import evidence
from pdffleet.scheduling.retries.follow_up import FollowUp
from pdffleet.scheduling.retries.network_watch import WITNESSES, NetworkWatch

# These bound memory, whatever the size of the job.
_MOST_BEGUN = 20_000  # that are not running
_MOST_RETRIES_A_HOST = 2_000

_LOOK_AGAIN_SECONDS = 0.25  # for whatever waits on other hosts
_LONGEST_LEASED_URL = 2000  # so that a lease fits into a message


class Memory(Protocol):
    """What the job knew of its hosts before it was interrupted."""

    def url_that_answered(self, host: str) -> str | None: ...
    def last_to_answer(self, count: int) -> list[tuple[str, str]]: ...


class Dispatcher:
    def __init__(
        self, lines: TaskLines, memory: Memory, options: FetchOptions, traffic: Traffic, last_look: bool = False
    ) -> None:
        """At a `last_look`, the lines have failed already, and no host is waited for unless it answers anew."""
        self.hosts = Hosts(lines, traffic, self._new_policy)
        self.network = NetworkWatch(options.patience, () if last_look else memory.last_to_answer(WITNESSES))
        self.out_of_time = False  # for a last look at hosts that still do not answer
        self._memory = memory
        self._options = options
        self._traffic = traffic
        self._last_look = last_look
        self._unproven = 0
        self._running = 0
        self._redirects = WaitingRedirects()
        self._waiting_for_network: set[Host] = set()
        self.follow_up = FollowUp(self.hosts, self.network, self._redirects, traffic.window, options, last_look)

    @property
    def done(self) -> bool:
        return not (self.hosts or self.follow_up.undecided or self.follow_up.has_outcomes)

    def idle_for(self, now: float) -> float:
        """The seconds until there may be something to do without any task finishing."""
        if self.follow_up.given_up:
            return 0
        soon = _LOOK_AGAIN_SECONDS if self.follow_up.undecided or self.network.is_in_question else math.inf
        return soon if self._traffic.window.is_full else max(0, min(soon, self.hosts.next_alarm - now))

    def take(self, now: float, capacity: int) -> Attempt | None:
        """Hosts take turns. Those in doubt share half of `capacity`, so that hanging ones cannot fill it."""
        window = self._traffic.window
        if window.is_full:
            return None
        if canary := self._check_network(now):
            return canary
        for host in self.hosts.in_turn(now):
            if attempt := self._next_of(host, now, min(capacity, window.size)):
                return self._start(host, attempt, now)
            self.hosts.retire_if_done(host)
        return None

    def lease(self, first: Attempt, most: int, now: float) -> list[Attempt]:
        """For an attempt that has just been taken: it, and the further tasks of its host that are to go with it."""
        host, attempts = self.hosts.active[first.host], [first]
        if not is_site(host.name):
            return attempts
        pace, policy = host.pace, host.policy
        slots = min(MOST_SLOTS, 1 + max(0, host.slots - pace.in_flight))
        spacing = max(host.spacing, pace.extra_spacing)
        if _may_be_leased(first) and not (policy.in_doubt or policy.is_refusing or policy.leads_to_expiring_addresses):
            in_time = LEASE_SECONDS * tasks_a_second(slots, pace.download_seconds, spacing)
            attempts += self._followers(host, int(min(most, max(in_time, 1 if spacing else slots))) - 1, now)
        slots = min(slots, len(attempts))
        lease = Lease(slots, spacing, len(attempts), bool(spacing) or len(attempts) > slots, bool(host.queue))
        pace.in_flight += slots - 1
        pace.open_leases += lease.is_open
        for attempt in attempts:
            attempt.lease, attempt.others_on_host = lease, pace.in_flight - 1
        attempts[-1].ends_its_lease = True
        return attempts

    def downloaded(self, attempt: Attempt, contact: Contact, now: float) -> None:
        """Frees the host's slot, which may be done while the task is still being converted."""
        if not attempt.holds_slot:
            return
        host = self.hosts.active[attempt.host]
        attempt.holds_slot, attempt.seconds = False, contact.seconds or now - attempt.started_at
        attempt.asked_at = now - contact.seconds if contact.seconds else attempt.started_at
        if lease := attempt.lease:
            was_open = lease.is_open
            host.pace.in_flight -= lease.download_ended(attempt.ends_its_lease)
            host.pace.open_leases -= was_open and not lease.is_open
            host.pace.hold_until(now - contact.seconds + lease.spacing)
        else:
            host.pace.in_flight -= 1
        self._unproven -= attempt.unproven
        if host.name:
            self._traffic.window.finished(contact.transfer, self._options.timeout, now)
            self._learn(host, attempt, contact, now)
        self.hosts.offer_turn(host)

    def slot_freed(self, name: str) -> None:
        """By another job."""
        if host := self.hosts.active.get(name):
            self.hosts.offer_turn(host)

    def finish(self, attempt: Attempt, report: AttemptReport, now: float) -> None:
        self.downloaded(attempt, report.contact, now)
        host = self.hosts.active[attempt.host]
        host.running -= 1
        self._running -= 1
        attempt.cost += report.cost
        if host.pace.limit < math.inf:  # it has answered 429
            attempt.cost += Cost((Visit(host.name, paused=attempt.paused_its_host, slots=int(host.pace.limit)),))
        self.follow_up.take(host, attempt, report, now)
        self.hosts.offer_turn(host)
        self.hosts.retire_if_done(host)

    def take_back(self, attempt: Attempt, now: float) -> None:
        """Nothing came of it, and it is the next of its host's to start."""
        self.downloaded(attempt, Contact(), now)
        host = self.hosts.active[attempt.host]
        host.running -= 1
        self._running -= 1
        if not attempt.is_canary:
            host.queue.ready.appendleft(attempt)
        self.hosts.offer_turn(host)
        self.hosts.retire_if_done(host)

    def _followers(self, host: Host, count: int, now: float) -> list[Attempt]:
        followers: list[Attempt] = []
        host.queue.has_fresh(max(count, 1))
        while len(followers) < count and not self._traffic.window.is_full:
            if not (attempt := self._redirected_here(host, now) or self._own_link(host, now)):
                break
            if not _may_be_leased(attempt):
                host.queue.ready.appendleft(attempt)
                break
            followers.append(self._begin(host, attempt, now))
        return followers

    def _learn(self, host: Host, attempt: Attempt, contact: Contact, now: float) -> None:
        latest, network_outage = self._traffic.latest_request, self.network.open_outage
        evidence.weigh(attempt, contact, host, self.network, latest, now)
        if network_outage and network_outage.over and network_outage.confirmed:
            for other in self.hosts.active.values():
                other.policy.forgive(latest, now)
                self.hosts.offer_turn(other)

    def _new_policy(self, name: str) -> HostPolicy:
        url = self._memory.url_that_answered(name)
        if self._last_look:
            return HostPolicy(self._options, last_chance=not url)
        return HostPolicy(self._options, answered=bool(url) or not name, good_url=url)

    def _check_network(self, now: float) -> Attempt | None:
        def is_free(name: str) -> bool:
            host, pace = self.hosts.active.get(name), self._traffic.pace(name)
            has_slot = pace.in_flight < min(self._options.per_host, pace.limit)
            return has_slot and now >= pace.not_before and not (host and host.policy.is_down)

        if (self.hosts or self.follow_up.undecided) and (witness := self.network.witness_to_ask(now, is_free)):
            name, url = witness
            canary = self._start(self.hosts.get(name, now), Attempt(Task(0, url, name, ())), now)
            canary.probe_of = self.network.outage
            return canary
        if self._waiting_for_network and not self.network.is_down:
            for host in sorted(self._waiting_for_network, key=lambda host: host.name):
                self.hosts.offer_turn(host)
            self._waiting_for_network.clear()
        return None

    def _next_of(self, host: Host, now: float, capacity: float) -> Attempt | None:
        """Where it returns None, a host that has tasks is sure of another turn."""
        policy = host.policy
        may_hang = policy.in_doubt and (host.pace.in_flight or policy.open_outage)  # a first request is always let out
        if policy.verdict:
            self.follow_up.fail_the_rest(host)
        elif self.out_of_time and not policy.answered and host.queue.has_fresh():
            host.queue.drop_fresh()
            self.hosts.offer_turn(host)
        elif not host.has_slot:
            pass
        elif now < host.pace.not_before:
            self.hosts.wake_at(host, host.pace.not_before)
        elif self.network.is_down and not policy.answered:
            self._waiting_for_network.add(host)
        elif may_hang and self._unproven >= max(1, capacity // 2):
            self.hosts.wake_at(host, now + _LOOK_AGAIN_SECONDS)
        elif policy.is_down:
            return self._probe(host, now)
        else:
            return self._redirected_here(host, now) or self._own_link(host, now)
        return None

    def _redirected_here(self, host: Host, now: float) -> Attempt | None:
        policy, queue = host.policy, host.queue
        while queue.ready:
            in_trouble = policy.open_outage and not queue.has_fresh()
            attempt = queue.ready.pop() if in_trouble else queue.ready.popleft()
            if not attempt.queued_by_redirect or attempt.redirected_at >= (policy.redirects_expire_since or 0):
                return attempt
            self._redirects.discard(attempt)
            attempt.task = replace(attempt.task, hop=None)
            self.follow_up.enqueue(attempt, now, now)
        return None

    def _own_link(self, host: Host, now: float) -> Attempt | None:
        queue = host.queue
        if self._redirects.too_many_from(host.name, self.hosts.active, now):
            self.hosts.wake_at(host, now + _LOOK_AGAIN_SECONDS)
            return None
        # After a 429, another link shows whether it is the host that refuses, or only that link.
        attempt = queue.sample() if host.policy.is_refusing else None
        if not (attempt := attempt or queue.next_retry(now) or self._fresh(host, now)) and queue.retries:
            self.hosts.wake_at(host, queue.retries[0][0])
        return attempt

    def _probe(self, host: Host, now: float) -> Attempt | None:
        policy, queue, outage = host.policy, host.queue, host.policy.outage
        assert outage
        if now < outage.probe_at:
            self.hosts.wake_at(host, outage.probe_at)
            return None
        outage.confirmed |= not policy.good_url  # nothing could show otherwise
        if outage.confirmed and not queue:
            return None
        attempt = None if policy.canary_is_due(now) else queue.sample() or queue.next_retry(math.inf)
        attempt = attempt or Attempt(Task(0, policy.good_url or "", host.name, ()))
        outage.probe_started()
        attempt.probe_of = outage
        return attempt

    def _fresh(self, host: Host, now: float) -> Attempt | None:
        policy, queue = host.policy, host.queue
        if not queue.has_fresh():
            return None
        too_many = len(queue.retries) >= _MOST_RETRIES_A_HOST or self.follow_up.begun - self._running >= _MOST_BEGUN
        if too_many and (queue.retries or self._redirects.any_from(host.name)):
            self.hosts.wake_at(host, now + _LOOK_AGAIN_SECONDS)
            return None
        if not policy.open_outage:
            return queue.next_fresh()
        verdict_is_near = not policy.waited_for and policy.failed_links + host.running >= policy.silent_links_allowed
        return None if verdict_is_near and (queue.retries or host.running) else queue.sample()

    def _start(self, host: Host, attempt: Attempt, now: float) -> Attempt:
        self._begin(host, attempt, now)
        host.pace.started(now, host.spacing)
        self.hosts.offer_turn(host)
        return attempt

    def _begin(self, host: Host, attempt: Attempt, now: float) -> Attempt:
        self._redirects.discard(attempt)
        if not attempt.request and not attempt.is_canary:
            self.follow_up.begun += 1
        self._traffic.latest_request += 1
        attempt.request, attempt.started_at, attempt.interrupted = self._traffic.latest_request, now, False
        attempt.others_on_host, attempt.holds_slot, attempt.unproven = host.pace.in_flight, True, host.policy.in_doubt
        attempt.task = replace(attempt.task, spacing=host.spacing, ranges=host.pace.ranges)
        self._unproven += attempt.unproven
        attempt.lease, attempt.ends_its_lease = None, False
        host.running += 1
        self._running += 1
        if host.name:
            self._traffic.window.started(attempt, self._options.timeout, now)
        return attempt


def _may_be_leased(attempt: Attempt) -> bool:
    """Among others, that is. One that has lost several workers must be kept apart."""
    return not attempt.is_canary and attempt.losses <= 1 and len(attempt.url) <= _LONGEST_LEASED_URL
