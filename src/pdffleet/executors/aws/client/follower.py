"""Follows one cloud job until it has ended and is collected."""

import time
from dataclasses import dataclass

from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_fixed

from pdffleet.executors.aws.client import prices
from pdffleet.executors.aws.client.collection import Collector
from pdffleet.executors.aws.client.launcher import ManagerLauncher
from pdffleet.executors.aws.protocol import HEARTBEATS_PER_LEASE, REMOVED, Ending, JobRequest, Usage
from pdffleet.executors.aws.services.remedies import is_outage
from pdffleet.model.activity import Activity

# Each poll is a billed request, so the interval grows with the job's age.
_POLL_SHARE_OF_AGE = 0.1
_SHORTEST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.25, 3.0
_OUTAGE_POLL_SECONDS = 2.0
_CHECKS_PER_SPEC_READ = 4


@dataclass(kw_only=True)
class Follower(Collector):
    """Collects a job's outcomes as they come, and keeps a manager running meanwhile."""

    launcher: ManagerLauncher
    ending: Ending | None = None
    _check_at: float = 0.0
    _checks: int = 0

    @property
    def usage(self) -> Usage:
        if self.ending and self.ending.usage.instance_seconds:
            return self.ending.usage
        progress = self.launcher.seen.progress.get(self.handle.job.id)
        return progress.usage if progress else Usage()

    @property
    def traffic(self) -> float:
        return prices.of_traffic(self.tasks, self.objects, self.downloaded)

    def follow(self) -> Ending:
        options, started = self.assignment.options, time.monotonic()
        patience = options.fetch.patience
        patiently = Retrying(
            retry=retry_if_exception(is_outage),
            stop=stop_after_delay(patience),
            wait=wait_fixed(_OUTAGE_POLL_SECONDS),
            before_sleep=lambda state: self._show_wait(patience - (state.seconds_since_start or 0)),
            reraise=True,
        )
        while not (ending := patiently(self._catch_up)):
            self.assignment.record([])
            time.sleep(min(max(self._pause(time.monotonic() - started), _SHORTEST_POLL_SECONDS), _LONGEST_POLL_SECONDS))
        self.ending = ending
        while patiently(self.collect_next, options):
            pass  # entries that were journalled just before the end
        self.clean_up()
        return ending

    def _pause(self, age: float) -> float:
        if self.is_at_the_end:
            return 0
        if not self.launcher.seen.workers:  # with no worker, no outcome can come
            return self._check_at - time.monotonic()
        return _POLL_SHARE_OF_AGE * age

    def _catch_up(self) -> Ending | None:
        while True:
            if time.monotonic() >= self._check_at and (ending := self._check()):
                return ending
            has_more = self.collect_next(self.assignment.options)
            if self.is_at_the_end:
                return self.cluster.ending(self.handle.job)
            if not has_more:
                return None
            self.launcher.progressed()

    def _check(self) -> Ending | None:
        handle, fleet, launcher = self.handle, self.assignment.options.fleet, self.launcher
        self._checks += 1
        if self._checks % _CHECKS_PER_SPEC_READ == 0 and not self.cluster.has_job(handle.job):
            return Ending(REMOVED)
        ending = launcher.ensure_running(handle.job, JobRequest(handle.tasks, fleet.n, fleet.max_workers))
        self._check_at = time.monotonic() + launcher.seen.lease / HEARTBEATS_PER_LEASE
        return ending

    def _show_wait(self, seconds_left: float) -> None:
        self.assignment.listener.activity(Activity("AWS to be reachable again", max(0, round(seconds_left))))
        self.assignment.record([])
