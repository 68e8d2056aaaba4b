"""Launches and terminates workers on EC2, as the scaling policy plans.

Workers come from RunInstances, because an Auto Scaling group would replace those that shut themselves down.
"""

import logging
import time
from collections.abc import Collection

from pdffleet.executors.aws import boot
from pdffleet.executors.aws.cluster import Cluster
from pdffleet.executors.aws.manager.scaling_policy import ScalingPolicy, within_hosts_limits
from pdffleet.executors.aws.protocol import Control, Retire
from pdffleet.executors.aws.services.compute import profile_is_new
from pdffleet.executors.aws.services.remedies import AwsError, code_of, explain

log = logging.getLogger("pdffleet")

_FAILED_BOOTS = 2  # this many failure logs, with no task finished, end the jobs
_LISTINGS_PER_LEASE = 6
_QUOTA_CODES = ("VcpuLimitExceeded", "InstanceLimitExceeded", "MaxSpotInstanceCountExceeded")


class Autoscaler:
    def __init__(self, cluster: Cluster, held: Control) -> None:
        self._cluster = cluster
        self._held = held
        self._policy = ScalingPolicy(held.lease)
        self._asked = 0
        self._is_held_by_hosts = False
        self._next_listing_at = 0.0
        self._any_progress = False
        self.cannot_terminate: str | None = None

    @property
    def count(self) -> int:
        return len(self._policy.workers)

    @property
    def note(self) -> str | None:
        if self.cannot_terminate:
            return self.cannot_terminate
        if self._is_held_by_hosts and not self._policy.refusal:
            return (
                f"Using {self.count} of the {self._asked} workers that N calls for over all jobs: the hosts' limits "
                "(--per-host, --rate) would leave more idle. More start if the converters fall behind."
            )
        if self._policy.refusal and not self.count:  # if the refusal lasts, the jobs end with its cause
            return "EC2 has refused to launch workers. The manager is trying again."
        return self._policy.refusal

    def progressed(self) -> None:
        self._any_progress = True
        self._policy.progressed()

    def scale(self, asked: int, useful: float, keep: bool) -> str | None:
        """Resizes the fleet, and returns the reason if the jobs cannot be served. With `keep`, it never shrinks."""
        if time.monotonic() >= self._next_listing_at:
            self._terminate(self._list_instances())
        wanted = max(within_hosts_limits(asked, useful, self.count), self.count if keep else 0)
        plan = self._policy.plan(wanted, time.monotonic())
        if plan.terminate:
            self._terminate(plan.terminate)
        if plan.retire:
            log.info("Retiring %d workers.", plan.retire)
            self._cluster.tasks.send([Retire(self._held.term)] * plan.retire)
        if plan.launch:
            if failure := self._boot_failure():
                return failure
            self._launch(plan.launch)
        self._asked, self._is_held_by_hosts = asked, self.count == wanted < asked
        return plan.problem

    def terminate_all(self) -> bool:
        """Terminates all workers. Returns False if EC2 does not know one of them yet, so the call must be repeated."""
        listed = {i.id: i.billing for i in self._cluster.compute.instances() if i.role == "worker"}
        workers = dict.fromkeys(self._policy.recent_workers, True) | listed
        return not self._terminate([id for id, may_bill in workers.items() if may_bill])

    def _terminate(self, ids: Collection[str]) -> list[str]:
        """Terminates instances, and returns those that EC2 does not know yet. A later listing finds any that remain."""
        if ids:
            log.info("Terminating %s.", ", ".join(ids))
        try:
            unknown = self._cluster.compute.terminate(ids)
        except AwsError as error:
            self.cannot_terminate = f"The manager could not terminate instances that it does not need. {explain(error)}"
            log.info(self.cannot_terminate)
            return []
        self.cannot_terminate = None
        return unknown

    def _list_instances(self) -> list[str]:
        """Updates the policy from EC2's list, and returns the instances that are billed but not needed."""
        instances = self._cluster.compute.instances()
        self._next_listing_at = time.monotonic() + self._held.lease / _LISTINGS_PER_LEASE
        self._policy.observe({i.id: i.alive for i in instances if i.role == "worker"}, time.monotonic())
        needed = {i.id for i in instances if i.role == "manager" and i.epoch >= self._held.epoch}
        needed.update(self._policy.workers)
        return [i.id for i in instances if i.billing and not (i.alive and i.id in needed)]

    def _boot_failure(self) -> str | None:
        if self._policy.losses and not self._any_progress:
            logs = self._cluster.failure_logs(self._held.epoch, "worker")
            if len(logs) >= _FAILED_BOOTS:
                tail = self._cluster.log_tail(logs[-1])
                return f"The workers fail to boot. Check --ami and --subnet. A log ends:\n{tail}"
        return None

    def _launch(self, count: int) -> None:
        held = self._held
        assert held.fleet
        script = boot.user_data(self._cluster, "worker", held.epoch, held.code)
        try:
            launched = self._cluster.compute.launch(held.fleet, "worker", held.epoch, script, count)
        except AwsError as error:
            if count > 1 and code_of(error) in _QUOTA_CODES:  # EC2 refuses the whole call, so ask for half at a time
                self._launch(count // 2)
                if not self._policy.refusal:
                    self._launch(count - count // 2)
                return
            what = f"The job goes on with {self.count} of its workers" if self.count else "No worker could be launched"
            reason = f"{what}. {explain(error)}"
            log.info(reason)
            uncertain = code_of(error) in ("", "InternalError", "Unavailable")
            self._policy.refused(reason, time.monotonic(), profile_is_new=profile_is_new(error), uncertain=uncertain)
        else:
            log.info("Launched %s.", ", ".join(launched))
            self._policy.launched(launched, time.monotonic())
