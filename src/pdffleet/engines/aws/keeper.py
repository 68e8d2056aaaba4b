"""A client's part in keeping a cluster alive: handing its job in, and launching the manager where there is none."""

import contextlib
import functools
import time

from msgspec.structs import replace

from pdffleet.engines.aws import boot, handover, protocol
from pdffleet.engines.aws.account import Account
from pdffleet.engines.aws.cluster import Cluster
from pdffleet.engines.aws.protocol import Claim, Control, JobKeys
from pdffleet.engines.aws.services.compute import Instance, profile_is_new
from pdffleet.engines.aws.services.problems import AwsError
from pdffleet.engines.contract import Listener
from pdffleet.errors import RunError
from pdffleet.settings import Settings

_MOST_LAUNCHES = 3  # without any progress in between
_UNLISTED_LEASES = 2  # after which a manager that EC2 does not list was never launched


class Keeper:
    def __init__(self, account: Account, cluster: Cluster, settings: Settings, listener: Listener) -> None:
        self._account = account
        self._cluster = cluster
        self._settings = settings
        self._listener = listener
        self._notice_once = functools.cache(listener.notice)
        self._launches = 0
        self._look_at = 0.0

    def check(self) -> None:
        """Meet what would stop the job, before any of it is uploaded."""
        control = self._cluster.control()
        if not control.is_alive(self._cluster.bucket.now()):
            _ = self._template
        elif control.state == "running" and not self._manager_is_dead(control):
            handover.require_code(control, boot.code()[1], self._settings.cluster)

    def progressed(self) -> None:
        self._launches = 0

    def tend(self, job: JobKeys, claim: Claim) -> None:
        """Call again and again until the job has ended. Each call does only what is missing."""
        cluster, terminate = self._cluster, self._settings.terminate
        seen = cluster.control()
        if cluster.ending(job):  # read second: a job is ended before it leaves control.json
            return
        if not seen.is_alive(cluster.bucket.now()) or self._manager_is_dead(seen):
            self._restart(seen, job, claim)
            return
        if job.id not in seen.jobs and seen.state == "draining":
            self._notice_once("The cluster is shutting down; this job waits, and then starts the next one.")
            return
        if job.id not in seen.jobs:
            handover.require_code(seen, boot.code()[1], self._settings.cluster)
            if seen.fleet and seen.fleet.instance_type != self._settings.instance_type:
                self._notice_once(f"Joining a cluster that is already running, on {seen.fleet.instance_type}.")
        if handover.join(seen, job.id, claim, terminate) != seen:
            unchanged = (seen.epoch, job.id in seen.jobs)
            cluster.update(
                lambda old: (
                    handover.join(old, job.id, claim, terminate)
                    if (old.epoch, job.id in old.jobs) == unchanged
                    else old
                )
            )
        self._listener.workers(seen.workers)
        if seen.note:
            self._notice_once(seen.note)

    def see_off(self) -> None:
        """For `terminate`. Waits for the end, unless other jobs are still at work."""
        cluster = self._cluster
        control, _ = cluster.update(handover.drain)
        epoch, started = control.epoch, time.monotonic()
        while time.monotonic() - started < control.lease:
            control = cluster.control()
            if control.epoch != epoch or (control.jobs and time.monotonic() - started > 3):
                break
            if not control.is_alive(cluster.bucket.now()) or self._manager_is_dead(control):
                if self._shut_down(epoch):
                    self._listener.notice("The cluster has stopped, and no instance is running.")
                    return
            time.sleep(0.5)
        self._listener.notice("The cluster stops once its other jobs are done; `pdffleet aws status` shows it.")

    def _shut_down(self, epoch: int) -> bool:
        """Instances would see to this themselves. Returns whether all are gone."""
        compute = self._cluster.compute
        left = [instance.id for instance in compute.instances() if instance.billing and instance.epoch <= epoch]
        if self._cluster.update(lambda old: handover.stop(old, epoch))[0].epoch == epoch:
            compute.terminate(left)
        return not left

    @functools.cached_property
    def _template(self) -> Control:
        settings, fleet = self._settings, self._account.ensure_fleet()
        return Control(code=boot.code()[1], lease=settings.lease, idle_timeout=settings.idle_timeout, fleet=fleet)

    def _managers(self, epoch: int) -> list[Instance]:
        return [i for i in self._cluster.compute.instances() if i.role == "manager" and i.epoch == epoch]

    def _manager_is_dead(self, control: Control) -> bool:
        """EC2 often knows before the lease runs out."""
        if time.monotonic() < self._look_at:
            return False
        managers = self._managers(control.epoch)
        if managers:
            dead = not any(manager.alive for manager in managers)
        else:
            dead = (
                not control.owner
                and self._cluster.bucket.now() > control.launched_at + _UNLISTED_LEASES * control.lease
            )
        self._look_at = 0 if dead else time.monotonic() + control.lease / 12
        return dead

    def _restart(self, seen: Control, job: JobKeys, claim: Claim) -> None:
        cluster = self._cluster
        if job.id in seen.jobs and self._launches:
            self._give_up_if_hopeless(seen, job)
        template = self._template
        cluster.bucket.write(protocol.code_key(template.code), boot.code()[0])

        def start(old: Control) -> Control:
            if replace(old, jobs={}, nonces=(), state="running") != replace(seen, jobs={}, nonces=(), state="running"):
                return old  # someone else was quicker, or the manager is alive after all
            return handover.start(old, template, job.id, claim, self._settings.terminate, cluster.bucket.now())

        control, won = cluster.update(start)
        if won:
            self._launches += 1
            self._listener.notice(
                f"Starting a manager on {self._settings.instance_type}; that takes about two minutes."
            )
            try:
                self._launch(control)
            except Exception:
                with contextlib.suppress(*AwsError):
                    self._withdraw(control.epoch, job)
                raise

    def _launch(self, control: Control) -> None:
        assert control.fleet
        cluster, deadline = self._cluster, time.monotonic() + protocol.PROFILE_SECONDS
        script = boot.user_data(cluster, "manager", control.epoch, control.code)
        while True:
            try:
                cluster.compute.launch(control.fleet, "manager", control.epoch, script, 1)
                return
            except AwsError as error:
                if not profile_is_new(error):
                    raise
                if self._settings.instance_profile or time.monotonic() > deadline:
                    name = control.fleet.profiles["manager"]
                    raise RunError(
                        f"EC2 knows no instance profile {name}. Check --instance-profile, or try again."
                    ) from None
            self._notice_once("Waiting for EC2 to learn of the new instance profile.")
            time.sleep(min(3.0, control.lease / 6))
            # Or other clients would take us for dead, and launch a manager of their own.
            latest, _ = cluster.update(
                lambda old: replace(old, launched_at=cluster.bucket.now()) if old.epoch == control.epoch else old
            )
            if latest.epoch != control.epoch:
                return

    def _give_up_if_hopeless(self, seen: Control, job: JobKeys) -> None:
        cluster = self._cluster
        logs = cluster.failure_logs(seen.epoch, "manager")
        if not logs and self._launches < _MOST_LAUNCHES:
            return
        managers = [manager.id for manager in self._managers(seen.epoch)]
        text = cluster.log_tail(logs[0]) if logs else "".join(map(cluster.compute.console, managers))[-2000:]
        self._withdraw(seen.epoch, job)
        self._shut_down(seen.epoch)
        raise RunError(
            f"The manager {'keeps dying' if seen.owner else 'failed to boot'}. It needs an Amazon Linux 2023 --ami, "
            "a --subnet that reaches the internet, and an instance profile that may use the bucket. "
            + (f"Its log ends:\n{text}" if text else "It left no log.")
        )

    def _withdraw(self, epoch: int, job: JobKeys) -> None:
        """So that others need not wait for our manager, and theirs does not run our job unasked."""
        self._cluster.update(lambda old: handover.stop(handover.without(old, [job.id]), epoch))
