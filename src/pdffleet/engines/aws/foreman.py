"""Carries out the manager's plans for the fleet, on EC2."""

import logging
import time

from pdffleet.engines.aws import boot
from pdffleet.engines.aws.cluster import Cluster
from pdffleet.engines.aws.protocol import Control, Retire
from pdffleet.engines.aws.services.compute import profile_is_new
from pdffleet.engines.aws.services.problems import AwsError, code_of, explain
from pdffleet.engines.aws.sizing import Sizer

log = logging.getLogger("pdffleet")

_FAILED_BOOTS = 2


class Foreman:
    def __init__(self, cluster: Cluster, held: Control) -> None:
        self._cluster = cluster
        self._held = held
        self._sizer = Sizer(held.lease)
        self._wanted = 0
        self._look_at = 0.0
        self._any_progress = False

    @property
    def count(self) -> int:
        return len(self._sizer.workers)

    @property
    def note(self) -> str | None:
        return self._sizer.refusal

    def progressed(self) -> None:
        self._any_progress = True
        self._sizer.progressed()

    def tend(self, wanted: int) -> str | None:
        """Returns why the jobs cannot be served, if that is so."""
        if time.monotonic() < self._look_at and wanted <= self._wanted:
            return None
        self._wanted, self._look_at = wanted, time.monotonic() + self._held.lease / 12
        compute, held = self._cluster.compute, self._held
        instances = compute.instances()
        stopped = [i.id for i in instances if i.billing and not i.alive]
        outdated = [i.id for i in instances if i.alive and i.role == "manager" and i.epoch < held.epoch]
        plan = self._sizer.plan(wanted, {i.id: i.alive for i in instances if i.role == "worker"}, time.monotonic())
        if doomed := stopped + outdated + plan.terminate:
            log.info("Terminating %s.", ", ".join(doomed))
            compute.terminate(doomed)
        if plan.retire:
            log.info("Retiring %d workers.", plan.retire)
            self._cluster.tasks.send([Retire(held.term)] * plan.retire)
        if plan.launch:
            if failure := self._boot_failure():
                return failure
            self._launch(plan.launch)
        return plan.problem

    def dismiss_all(self) -> None:
        listed = {i.id for i in self._cluster.compute.instances() if i.role == "worker" and i.billing}
        self._cluster.compute.terminate(listed | set(self._sizer.workers))

    def _boot_failure(self) -> str | None:
        if self._sizer.losses and not self._any_progress:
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
            reason = f"No worker could be launched. {explain(error)}"
            log.info(reason)
            uncertain = code_of(error) in ("", "InternalError", "Unavailable")
            self._sizer.refused(reason, time.monotonic(), profile_is_new=profile_is_new(error), uncertain=uncertain)
        else:
            log.info("Launched %s.", ", ".join(launched))
            self._sizer.launched(launched, time.monotonic())
