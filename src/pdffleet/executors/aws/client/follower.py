"""Stays with one cloud job until it has ended and is collected."""

import time
from concurrent.futures import ThreadPoolExecutor

from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_fixed

from pdffleet.executors.aws.client import prices
from pdffleet.executors.aws.client.collection import Collector, JobHandle
from pdffleet.executors.aws.client.launcher import ManagerLauncher
from pdffleet.executors.aws.cluster import Cluster
from pdffleet.executors.aws.protocol import HEARTBEATS_A_LEASE, REMOVED, Claim, Ending, Usage
from pdffleet.executors.aws.services.remedies import is_outage
from pdffleet.executors.contract import Assignment
from pdffleet.model.activity import Activity

# Each look is a request, so they grow rarer as the job grows older.
_POLL_SHARE_OF_AGE = 0.1
_SHORTEST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.25, 3.0
_OUTAGE_POLL_SECONDS = 2.0
_CHECKS_A_LOOK_AT_THE_SPEC = 4


class Follower:
    def __init__(
        self,
        assignment: Assignment,
        cluster: Cluster,
        launcher: ManagerLauncher,
        handle: JobHandle,
        threads: ThreadPoolExecutor,
    ) -> None:
        self.job = handle.job.id
        self.ending: Ending | None = None
        self._assignment = assignment
        self._cluster = cluster
        self._launcher = launcher
        self._handle = handle
        self._collector = Collector(assignment, cluster, handle, threads)
        self._check_at = 0.0
        self._checks = 0

    @property
    def usage(self) -> Usage:
        if self.ending and self.ending.usage.instance_seconds:
            return self.ending.usage
        progress = self._launcher.seen.progress.get(self.job)
        return progress.usage if progress else Usage()

    @property
    def traffic(self) -> float:
        return prices.of_traffic(self._collector.tasks, self._collector.objects, self._collector.downloaded)

    def follow(self) -> Ending:
        options, started = self._assignment.options, time.monotonic()
        patience = options.fetch.patience
        patiently = Retrying(
            retry=retry_if_exception(is_outage),
            stop=stop_after_delay(patience),
            wait=wait_fixed(_OUTAGE_POLL_SECONDS),
            before_sleep=lambda state: self._show_wait(patience - (state.seconds_since_start or 0)),
            reraise=True,
        )
        while not (ending := patiently(self._catch_up)):
            self._assignment.record([])
            time.sleep(min(max(self._pause(time.monotonic() - started), _SHORTEST_POLL_SECONDS), _LONGEST_POLL_SECONDS))
        self.ending = ending
        while patiently(self._collector.collect_next, options):
            pass  # what was journalled just before the end
        self._collector.clean_up()
        return ending

    def _pause(self, age: float) -> float:
        if self._collector.is_at_the_end:
            return 0
        if not self._launcher.seen.workers:  # so nothing can come
            return self._check_at - time.monotonic()
        return _POLL_SHARE_OF_AGE * age

    def _catch_up(self) -> Ending | None:
        while True:
            if time.monotonic() >= self._check_at and (ending := self._check()):
                return ending
            has_more = self._collector.collect_next(self._assignment.options)
            if self._collector.is_at_the_end:
                return self._cluster.ending(self._handle.job)
            if not has_more:
                return None
            self._launcher.progressed()

    def _check(self) -> Ending | None:
        handle, fleet, launcher = self._handle, self._assignment.options.fleet, self._launcher
        self._checks += 1
        if self._checks % _CHECKS_A_LOOK_AT_THE_SPEC == 0 and not self._cluster.has_job(handle.job):
            return Ending(REMOVED)
        ending = launcher.ensure_running(handle.job, Claim(handle.tasks, fleet.n, fleet.max_workers))
        self._check_at = time.monotonic() + launcher.seen.lease / HEARTBEATS_A_LEASE
        return ending

    def _show_wait(self, seconds_left: float) -> None:
        self._assignment.listener.activity(Activity("AWS to be in reach again", max(0, round(seconds_left))))
        self._assignment.record([])
