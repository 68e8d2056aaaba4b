"""Decides what follows an attempt: a wait for another slot, a retry, an outcome, or giving its host up."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from pdffleet.errors import Failure
from pdffleet.model.outcome import AttemptReport, Contact, Outcome, Postponed
from pdffleet.model.task import Task
from pdffleet.options.parts import FetchOptions
from pdffleet.scheduling.attempt import Attempt
from pdffleet.scheduling.hosts.active import Host, Hosts
from pdffleet.scheduling.hosts.bandwidth import Window
from pdffleet.scheduling.hosts.policy import Verdict
from pdffleet.scheduling.hosts.redirects import WaitingRedirects
from pdffleet.scheduling.hosts.throttle import backoff
from pdffleet.scheduling.retries import retry_policy
from pdffleet.scheduling.retries.network_watch import SECONDS_BETWEEN_CHECKS, NetworkWatch

_GIVEN_UP_AT_A_TIME = 10_000  # lines failed in one call of `settled`, which bounds memory


@dataclass
class FollowUp:
    _hosts: Hosts
    _network: NetworkWatch
    _redirects: WaitingRedirects
    _window: Window
    _options: FetchOptions
    _is_final_retry: bool
    begun: int = 0  # tasks that have started, and have no outcome yet
    undecided: list[Attempt] = field(default_factory=list)  # out of retries, unless an outage is confirmed
    given_up: dict[Host, None] = field(default_factory=dict)  # hosts whose other lines are still to be failed
    outcomes: list[Outcome] = field(default_factory=list)  # not yet returned by `settled`

    def take(self, host: Host, attempt: Attempt, report: AttemptReport, now: float) -> None:
        """Handles the report of a finished attempt."""
        end, policy = report.end, host.policy
        if isinstance(end, Outcome) and end.retryable and not policy.verdict and policy.is_hopeless(now):
            if policy.waited_for or not self._network.is_down:
                self._give_up(host, attempt, end, now)
        if attempt.is_health_probe:
            return
        if isinstance(end, Postponed):
            self._postpone(attempt, end, report.contact, now)
            if (target := self._hosts.active.get(end.hop.host)) and target is not host:
                policy.leads_to_expiring_addresses |= bool(target.policy.redirects_expire_since)
        elif isinstance(end, Outcome):
            self._judge(host, attempt, end, report.contact, now)
        else:
            end.download.cost = attempt.cost
            self.begun -= 1  # a long document's pages are tracked by `LongDocuments`, not by its host

    def settled(self, now: float) -> list[Outcome]:
        """Returns the outcomes since the last call. A final retry may overrule one that has `final_retry_at` set."""
        undecided, self.undecided = self.undecided, []
        for attempt in undecided:
            host = self._hosts.get(attempt.host, now)
            self._retry_or_settle(host, attempt, now)
            self._hosts.retire_if_done(host)
        # Taking a few lines from each host stays close to the list's order, which is the ledger's order on disk.
        while self.given_up and len(self.outcomes) < _GIVEN_UP_AT_A_TIME:
            del self.given_up[host := next(iter(self.given_up))]
            tasks = host.queue.some_fresh(_GIVEN_UP_AT_A_TIME // (len(self.given_up) + 1))
            self.outcomes += [_not_requested(task, host) for task in tasks]
            if tasks:
                self.given_up[host] = None
            self._hosts.retire_if_done(host)
        settled, self.outcomes = self.outcomes, []
        return settled

    def _postpone(self, attempt: Attempt, postponed: Postponed, contact: Contact, now: float) -> None:
        hop, elsewhere = postponed.hop, postponed.hop.host != attempt.host
        if hop.url != attempt.url:
            attempt.redirected_at, attempt.redirect_used = now, False
        attempt.task = replace(attempt.task, hop=hop, cut=contact.cut)
        host = self._hosts.get(hop.host, now)
        host.throttle.hold_until(now + postponed.seconds)
        if postponed.disk_is_short:
            self._window.disk_is_short()
        expired = attempt.expired
        if expired and (expired.host, len(expired.leads)) == (hop.host, len(hop.leads)) and attempt.last:
            attempt.expired = None
            if (hop.url, hop.cookies) == (expired.url, expired.cookies):  # the same redirect: the link is dead
                self._settle(attempt, attempt.last, None)
                self._hosts.retire_if_done(host)
                return
            host.policy.redirects_expire_since = host.policy.redirects_expire_since or now
        if elsewhere and hop.redirects:
            self._redirects.add(attempt)
            host.queue.ready.append(attempt)
        else:
            host.queue.ready.appendleft(attempt)
        self._hosts.schedule(host)

    def _judge(self, host: Host, attempt: Attempt, outcome: Outcome, contact: Contact, now: float) -> None:
        outcome.host = host.name if host.name != attempt.task.host else None
        not_counted = outcome.retryable and self._is_not_counted(host, attempt, contact, now)
        attempt.task = replace(attempt.task, cut=contact.cut)
        attempt.most_received = max(attempt.most_received, contact.cut.received if contact.cut else 0)
        if retry_policy.redirect_may_have_expired(attempt, outcome):
            attempt.last, attempt.expired, attempt.renewals = outcome, attempt.task.hop, attempt.renewals + 1
            self._requeue(attempt, now, now, from_the_start=True)
        elif not outcome.retryable:
            self._settle(attempt, outcome, None)
        else:
            attempt.last, attempt.redirect_used = outcome, True
            if not_counted:
                self._requeue(attempt, now, now, from_the_start=False)
            else:
                attempt.failures.append(attempt.blamed)
                self._retry_or_settle(host, attempt, now)

    def _is_not_counted(self, host: Host, attempt: Attempt, contact: Contact, now: float) -> bool:
        """Returns whether this temporary failure is free, so that it does not count against --retries."""
        if contact.sign == "throttled":
            if not_counted := retry_policy.refusal_is_not_counted(attempt, host.policy):
                attempt.refusals_not_counted += 1
            return not_counted
        if attempt.interrupted:
            return True
        transfer, timeout = contact.transfer, self._options.timeout
        crowded = transfer and transfer.timed_out and self._window.timed_out(attempt, transfer, timeout, now)
        if crowded and attempt.crowding_not_counted < retry_policy.MOST_CROWDING_NOT_COUNTED:
            attempt.crowding_not_counted += 1
            return True
        return retry_policy.got_further(attempt, contact)

    def _retry_or_settle(self, host: Host, attempt: Attempt, now: float) -> None:
        assert attempt.last
        failures, policy = attempt.own_failures, host.policy
        if policy.verdict:
            self._settle(attempt, attempt.last, policy.verdict.final_retry_at)
        elif retry_policy.is_worth_retrying(attempt, policy):
            waits_here = now < host.throttle.paused_until or policy.is_down
            self._requeue(attempt, now if waits_here else now + backoff(failures), now, from_the_start=not waits_here)
        elif self._outage_may_yet_be_confirmed(host, attempt, now):
            self.undecided.append(attempt)
        else:
            self._settle(attempt, attempt.last, retry_policy.final_retry_at(attempt, policy, self._is_final_retry, now))

    def _outage_may_yet_be_confirmed(self, host: Host, attempt: Attempt, now: float) -> bool:
        open_outages = [outage for outage in attempt.failures[-1] if not outage.confirmed and not outage.over]
        if host.policy.open_outage in open_outages and host.policy.waited_for:
            if host.policy.is_down or host.running or host.queue:
                return True
        if self._network.open_outage not in open_outages:
            return False
        is_recent = now < attempt.asked_at + attempt.seconds + 2 * SECONDS_BETWEEN_CHECKS
        more_may_fail = self.begun > len(self.undecided) + 1 and self._window.in_flight > 0
        return self._network.is_down or (is_recent and (more_may_fail or self._network.is_in_question))

    def _requeue(self, attempt: Attempt, due: float, now: float, from_the_start: bool) -> None:
        """Queues the next try. With `from_the_start` it requests the line's own link, to get a fresh redirect."""
        task = attempt.task
        hop = None if from_the_start or not task.hop else replace(task.hop, seconds_used=0)
        attempt.task = replace(task, attempt=task.attempt + 1, hop=hop)
        self.enqueue(attempt, due, now)

    def enqueue(self, attempt: Attempt, due: float, now: float) -> None:
        host = self._hosts.get(attempt.host, now)
        host.queue.retry_at(due, attempt)
        self._hosts.schedule(host)

    def _settle(self, attempt: Attempt, outcome: Outcome, final_retry_at: float | None) -> None:
        outcome.final_retry_at, outcome.cost = final_retry_at, attempt.cost
        outcome.spent += attempt.task.intermediate_files
        self.outcomes.append(outcome)
        self.begun -= 1

    def _give_up(self, host: Host, attempt: Attempt, last: Outcome, now: float) -> None:
        error, message = (last.results[0].error, last.results[0].message) if last.results else (None, None)
        text = f"Not requested, because {host.name} failed link after link: {message or 'It does not answer.'}"
        final_retry_at = retry_policy.final_retry_at(attempt, host.policy, self._is_final_retry, now)
        host.policy.verdict = Verdict(Failure(error or "connection", text, retryable=True), now, final_retry_at)
        self._network.stop_probing(host.name)
        self.fail_the_rest(host)

    def fail_the_rest(self, host: Host) -> None:
        """Fails the remaining tasks of a host that was given up."""
        assert host.policy.verdict
        for attempt in host.queue.drain():
            self._redirects.discard(attempt)
            last = attempt.last if attempt.last and attempt.last.retryable else _not_requested(attempt.task, host)
            self._settle(attempt, last, host.policy.verdict.final_retry_at)
        if self._is_final_retry:
            host.queue.drop_fresh()  # their earlier failures remain
        elif host.queue:
            self.given_up[host] = None


def _not_requested(task: Task, host: Host) -> Outcome:
    assert host.policy.verdict
    outcome = Outcome.failed(task, host.policy.verdict.failure)
    outcome.attempts, outcome.final_retry_at = task.attempt - 1, host.policy.verdict.final_retry_at
    outcome.host = host.name if host.name != task.host else None
    return outcome
