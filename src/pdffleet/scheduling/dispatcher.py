"""Decides which of one job's downloads starts next.

Slots, delays and the decision to give up belong to the host that receives the request, which after a redirect is the
target. A waiting task is held here, and occupies no thread. Tasks are read from the backlog host by host, so a slow
host's tasks never pile up in memory.
"""

import math

from msgspec.structs import replace

from pdffleet.model.cost import Cost, Visit
from pdffleet.model.outcome import AttemptReport, Contact
from pdffleet.model.task import Task, is_site
from pdffleet.options.parts import FetchOptions
from pdffleet.scheduling.attempt import Attempt
from pdffleet.scheduling.hosts.active import Host, Hosts, Traffic
from pdffleet.scheduling.hosts.policy import HostPolicy
from pdffleet.scheduling.hosts.queue import Backlog, TaskLines
from pdffleet.scheduling.hosts.redirects import WaitingRedirects
from pdffleet.scheduling.hosts.slot_grant import GRANT_SECONDS, MOST_SLOTS, SlotGrant, tasks_per_second
from pdffleet.scheduling.retries import evidence
from pdffleet.scheduling.retries.follow_up import FollowUp
from pdffleet.scheduling.retries.network_watch import PROBE_HOSTS, NetworkWatch

# These limits bound memory, whatever the size of the job.
_MOST_BEGUN = 20_000  # tasks that have begun and are not running
_MOST_RETRIES_PER_HOST = 2_000

_POLL_SECONDS = 0.25  # how often to recheck a task that waits on other hosts


class Dispatcher:
    def __init__(
        self, lines: TaskLines, backlog: Backlog, options: FetchOptions, traffic: Traffic, is_final_retry: bool = False
    ) -> None:
        # In a final retry the lines have already failed, so no host is waited for unless it answers again.
        self.hosts = Hosts(lines, traffic, self._new_policy)
        self.network = NetworkWatch(options.patience, () if is_final_retry else backlog.last_to_answer(PROBE_HOSTS))
        self.out_of_time = False  # no time is left for final retries on hosts that still do not answer
        self._backlog = backlog
        self._options = options
        self._traffic = traffic
        self._is_final_retry = is_final_retry
        self._unproven = 0
        self._running = 0
        self._redirects = WaitingRedirects()
        self._waiting_for_network: set[Host] = set()
        self.follow_up = FollowUp(self.hosts, self.network, self._redirects, traffic.window, options, is_final_retry)

    @property
    def done(self) -> bool:
        return not (self.hosts or self.follow_up.undecided or self.follow_up.outcomes)

    def idle_for(self, now: float) -> float:
        """Returns the seconds until there may be something to do without any task finishing."""
        if self.follow_up.given_up:
            return 0
        soon = _POLL_SECONDS if self.follow_up.undecided or self.network.is_in_question else math.inf
        return soon if self._traffic.window.is_full else max(0, min(soon, self.hosts.next_alarm - now))

    def take(self, now: float, capacity: int) -> Attempt | None:
        """Starts and returns the next attempt, if any, taking the hosts round-robin.

        Hosts that have not answered or are in an outage share half of `capacity`, so that they cannot starve the rest.
        """
        window = self._traffic.window
        if window.is_full:  # the window limits only downloads, so local files may still start
            files = self.hosts.of_files(now)
            return self._start(files, attempt, now) if files and (attempt := self._own_link(files, now)) else None
        if probe := self._check_network(now):
            return probe
        for host in self.hosts.round_robin(now):
            if attempt := self._next_of(host, now, min(capacity, window.size)):
                return self._start(host, attempt, now)
            self.hosts.retire_if_done(host)
        return None

    def grant_slots(self, first: Attempt, most: int, now: float) -> list[Attempt]:
        """Returns `first`, which was just taken, and the further tasks of its host that share its slot grant.

        A host that has not answered yet, is failing, or redirects to addresses that expire gets one task per grant.
        """
        host, attempts = self.hosts.active[first.host], [first]
        if not is_site(host.name):
            return attempts
        throttle, policy = host.throttle, host.policy
        slots = min(MOST_SLOTS, 1 + max(0, host.slots - throttle.in_flight))
        delay = max(host.delay, throttle.extra_delay)
        is_troubled = policy.in_doubt or policy.is_refusing or policy.leads_to_expiring_addresses
        if _may_share_a_grant(first) and not is_troubled:
            in_time = GRANT_SECONDS * tasks_per_second(slots, throttle.download_seconds, delay)
            attempts += self._followers(host, int(min(most, max(in_time, 1 if delay else slots))) - 1, now)
        slots = min(slots, len(attempts))
        grant = SlotGrant(slots, delay, len(attempts), bool(delay) or len(attempts) > slots, bool(host.queue))
        throttle.in_flight += slots - 1
        throttle.open_grants += grant.is_open
        for attempt in attempts:
            attempt.grant, attempt.others_on_host = grant, throttle.in_flight - 1
        attempts[-1].ends_its_grant = True
        return attempts

    def downloaded(self, attempt: Attempt, contact: Contact, now: float) -> None:
        """Frees the host's slot when the download ends, even if the task is still being converted."""
        if not attempt.holds_slot:
            return
        host = self.hosts.active[attempt.host]
        attempt.holds_slot, attempt.seconds = False, contact.seconds or now - attempt.started_at
        attempt.asked_at = now - contact.seconds if contact.seconds else attempt.started_at
        if grant := attempt.grant:
            was_open = grant.is_open
            host.throttle.in_flight -= grant.download_ended(attempt.ends_its_grant)
            host.throttle.open_grants -= was_open and not grant.is_open
            host.throttle.hold_until(now - contact.seconds + grant.delay)
        else:
            host.throttle.in_flight -= 1
        self._unproven -= attempt.unproven
        if host.name:
            self._traffic.window.finished(contact.transfer, self._options.timeout, now)
            self._learn(host, attempt, contact, now)

    def slot_freed(self, name: str) -> None:
        """Schedules a host again after any job has freed one of its slots."""
        if host := self.hosts.active.get(name):
            self.hosts.schedule(host)

    def finish(self, attempt: Attempt, report: AttemptReport | None, now: float) -> None:
        """Ends an attempt whose slot has been freed. Without a report, it goes back to the front of its queue."""
        host = self.hosts.active[attempt.host]
        host.running -= 1
        self._running -= 1
        if report:
            attempt.cost += report.cost
            if (limit := host.throttle.limit) < math.inf:  # the host has answered 429
                attempt.cost += Cost((Visit(host.name, paused=attempt.paused_its_host, slots=int(limit)),))
            self.follow_up.take(host, attempt, report, now)
        elif not attempt.is_health_probe:
            host.queue.ready.appendleft(attempt)
        self.hosts.retire_if_done(host)

    def _followers(self, host: Host, count: int, now: float) -> list[Attempt]:
        followers: list[Attempt] = []
        host.queue.has_fresh(max(count, 1))
        while len(followers) < count and not self._traffic.window.is_full:
            if not (attempt := self._redirected_here(host, now) or self._own_link(host, now)):
                break
            if not _may_share_a_grant(attempt):
                host.queue.ready.appendleft(attempt)
                break
            followers.append(self._begin(host, attempt, now))
        return followers

    def _learn(self, host: Host, attempt: Attempt, contact: Contact, now: float) -> None:
        latest, network_outage = self._traffic.latest_request, self.network.open_outage
        evidence.weigh(attempt, contact, host, self.network, latest, now)
        if network_outage and network_outage.over and network_outage.confirmed:
            for other in self.hosts.active.values():
                other.policy.network_recovered(latest, now)
                self.hosts.schedule(other)

    def _new_policy(self, name: str) -> HostPolicy:
        url = self._backlog.url_that_answered(name)
        if self._is_final_retry:
            return HostPolicy(self._options, last_chance=not url)
        return HostPolicy(self._options, answered=bool(url) or not name, good_url=url)

    def _check_network(self, now: float) -> Attempt | None:
        def is_free(name: str) -> bool:
            host, throttle = self.hosts.active.get(name), self._traffic.throttle(name)
            has_slot = throttle.in_flight < min(self._options.per_host, throttle.limit)
            return has_slot and now >= throttle.not_before and not (host and host.policy.is_down)

        if (self.hosts or self.follow_up.undecided) and (target := self.network.next_health_probe(now, is_free)):
            name, url = target
            probe = self._start(self.hosts.get(name, now), Attempt(Task(0, url, name, ())), now)
            probe.probe_of = self.network.outage
            return probe
        if self._waiting_for_network and not self.network.is_down:
            for host in sorted(self._waiting_for_network, key=lambda host: host.name):
                self.hosts.schedule(host)
            self._waiting_for_network.clear()
        return None

    def _next_of(self, host: Host, now: float, capacity: float) -> Attempt | None:
        """Returns the host's next attempt. If none can start now, a host with tasks is scheduled again for later."""
        policy = host.policy
        may_hang = policy.in_doubt and (host.throttle.in_flight or policy.open_outage)  # a first request always starts
        if policy.verdict:
            self.follow_up.fail_the_rest(host)
        elif self.out_of_time and not policy.answered and host.queue.has_fresh():
            host.queue.drop_fresh()
            self.hosts.schedule(host)
        elif not host.has_slot:
            pass
        elif now < host.throttle.not_before:
            self.hosts.wake_at(host, host.throttle.not_before)
        elif self.network.is_down and not policy.answered:
            self._waiting_for_network.add(host)
        elif may_hang and self._unproven >= max(1, capacity // 2):
            self.hosts.wake_at(host, now + _POLL_SECONDS)
        elif policy.is_down:
            return self._probe(host, now)
        else:
            return self._redirected_here(host, now) or self._own_link(host, now)
        return None

    def _redirected_here(self, host: Host, now: float) -> Attempt | None:
        """Returns an attempt that was redirected to this host or postponed. Expired redirects are started again."""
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
        """Returns a retry that is due, or else a new task, from the host's own queue."""
        queue = host.queue
        if self._redirects.too_many_from(host.name, self.hosts.active, now):
            self.hosts.wake_at(host, now + _POLL_SECONDS)
            return None
        # After a 429, trying another link shows whether the host refuses everything or only that link.
        attempt = queue.sample() if host.policy.is_refusing else None
        if not (attempt := attempt or queue.next_retry(now) or self._fresh(host, now)) and queue.retries:
            self.hosts.wake_at(host, queue.retries[0][0])
        return attempt

    def _probe(self, host: Host, now: float) -> Attempt | None:
        """Returns the next request to a host that seems down, if one is due: another link, or a health probe."""
        policy, queue, outage = host.policy, host.queue, host.policy.outage
        assert outage
        if now < outage.probe_at:
            self.hosts.wake_at(host, outage.probe_at)
            return None
        outage.confirmed |= not policy.good_url  # no link is known to work, so no health probe can disprove it
        if outage.confirmed and not queue:
            return None
        attempt = None if policy.health_probe_is_due(now) else queue.sample() or queue.next_retry(math.inf)
        attempt = attempt or Attempt(Task(0, policy.good_url or "", host.name, ()))
        outage.probe_started()
        attempt.probe_of = outage
        return attempt

    def _fresh(self, host: Host, now: float) -> Attempt | None:
        policy, queue = host.policy, host.queue
        if not queue.has_fresh():
            return None
        too_many = len(queue.retries) >= _MOST_RETRIES_PER_HOST or self.follow_up.begun - self._running >= _MOST_BEGUN
        if too_many and (queue.retries or self._redirects.any_from(host.name)):
            self.hosts.wake_at(host, now + _POLL_SECONDS)
            return None
        if not policy.open_outage:
            return queue.next_fresh()
        verdict_is_near = not policy.waited_for and policy.failed_links + host.running >= policy.silent_links_allowed
        return None if verdict_is_near and (queue.retries or host.running) else queue.sample()

    def _start(self, host: Host, attempt: Attempt, now: float) -> Attempt:
        self._begin(host, attempt, now)
        host.throttle.started(now, host.delay)
        self.hosts.schedule(host)
        return attempt

    def _begin(self, host: Host, attempt: Attempt, now: float) -> Attempt:
        self._redirects.discard(attempt)
        if not attempt.request and not attempt.is_health_probe:
            self.follow_up.begun += 1
        self._traffic.latest_request += 1
        attempt.request, attempt.started_at, attempt.interrupted = self._traffic.latest_request, now, False
        attempt.others_on_host, attempt.unproven = host.throttle.in_flight, host.policy.in_doubt
        attempt.task = replace(
            attempt.task, delay=host.delay, ranges=host.throttle.ranges, host_is_public=host.throttle.is_public
        )
        self._unproven += attempt.unproven
        attempt.holds_slot, attempt.grant, attempt.ends_its_grant = True, None, False
        host.running += 1
        self._running += 1
        if host.name:
            self._traffic.window.started(attempt, self._options.timeout, now)
        return attempt


def _may_share_a_grant(attempt: Attempt) -> bool:
    """Returns whether the attempt may share a slot grant. One that has lost several workers must be isolated."""
    return not attempt.is_health_probe and attempt.losses <= 1
