"""A client's part in keeping a cluster alive: it registers its job, and launches the manager if there is none."""

import contextlib
import functools
import time

from msgspec.structs import replace

from pdffleet.errors import RunError
from pdffleet.executors.aws import boot, leader_lease, protocol
from pdffleet.executors.aws.client import cancellation
from pdffleet.executors.aws.client.account import Account
from pdffleet.executors.aws.cluster import Cluster
from pdffleet.executors.aws.protocol import Control, Ending, JobKeys, JobRequest
from pdffleet.executors.aws.services.compute import Instance, profile_is_new
from pdffleet.executors.aws.services.remedies import AwsError, retrying
from pdffleet.executors.contract import Listener
from pdffleet.model.activity import Activity
from pdffleet.options.parts import Options

_MOST_LAUNCHES = 3  # launches of a manager with no progress in between
_UNLISTED_LEASES = 2  # a manager that EC2 does not list after this many leases was never launched
_LISTINGS_PER_LEASE = 6  # how often EC2's list of instances is read
_DRAIN_POLL_SECONDS = 0.5
_SECONDS_FOR_OWN_JOB_TO_LEAVE = 3  # a job that stays in control.json for longer is another client's
_SECONDS_TO_TERMINATE, _TERMINATE_PAUSE_SECONDS = 60, 2
_CONSOLE_CHARACTERS_SHOWN = 2000


class ManagerLauncher:
    def __init__(self, account: Account, cluster: Cluster, options: Options, listener: Listener) -> None:
        self._account = account
        self._cluster = cluster
        self._options = options
        self._listener = listener
        self._notice_once = functools.cache(listener.notice)
        self._launches = 0
        self._next_listing_at = 0.0
        self.seen = Control()  # control.json as it was last read

    def check(self) -> None:
        """Raises any error that would stop the job, before any of the job is uploaded."""
        control = self.seen = self._cluster.control()
        if not control.is_alive(self._cluster.bucket.now()):
            if bucket := self._cluster.compute.other_bucket(self._cluster.compute.instances()):
                raise RunError(
                    f"The cluster {self._options.aws.cluster!r} is running with the bucket {bucket}. Give the same "
                    "--bucket as its other jobs, or another --cluster."
                )
            _ = self._template  # building it checks the roles, the image and the network
        elif control.state == "running" and not self._manager_is_dead(control):
            leader_lease.require_code(control, boot.code()[1], self._options.aws.cluster)

    def progressed(self) -> None:
        self._launches = 0

    def ensure_running(self, job: JobKeys, request: JobRequest) -> Ending | None:
        """Registers the job and launches a manager, where needed. Call it repeatedly until it returns an ending."""
        cluster = self._cluster
        seen = self.seen = cluster.control()
        is_dead = not seen.is_alive(cluster.bucket.now()) or self._manager_is_dead(seen)
        # The ending is read after control.json, because a job's ending is written before the job leaves that file.
        if is_dead or job.id not in seen.jobs:
            if ending := cluster.ending(job) or (None if cluster.has_job(job) else Ending(protocol.REMOVED)):
                return ending
        if is_dead and job.id in seen.jobs and seen.jobs[job.id].cancelled:
            cancellation.end_at_once(cluster, [job.id])
        elif is_dead:
            self._restart(seen, job, request)
        elif job.id not in seen.jobs and seen.state == "draining":
            self._notice_once("The cluster is shutting down; this job waits, and then starts the next one.")
        else:
            self._join(seen, job, request)
        return None

    def _join(self, seen: Control, job: JobKeys, request: JobRequest) -> None:
        cluster, terminate = self._cluster, self._options.fleet.terminate
        if job.id not in seen.jobs:
            leader_lease.require_code(seen, boot.code()[1], self._options.aws.cluster)
            if seen.fleet and seen.fleet.instance_type != self._options.fleet.instance_type:
                self._notice_once(f"Joining a cluster that is already running, on {seen.fleet.instance_type}.")
        if leader_lease.join(seen, job.id, request, terminate) != seen:
            unchanged = (seen.epoch, job.id in seen.jobs)
            self.seen, _ = cluster.update(
                lambda old: (
                    leader_lease.join(old, job.id, request, terminate)
                    if (old.epoch, job.id in old.jobs) == unchanged
                    else old
                )
            )
            cluster.wake_manager(self.seen)
        self._listener.workers(seen.workers)
        self._listener.activity(seen.activities.get(job.id, Activity()))
        if seen.note:
            self._notice_once(seen.note)

    def drain(self) -> None:
        """Tells the cluster to stop, for `terminate`, and waits for that unless other jobs are still running."""
        cluster = self._cluster
        control, is_news = cluster.update(leader_lease.drain)
        if is_news:
            cluster.wake_manager(control)
        epoch, started = control.epoch, time.monotonic()
        while time.monotonic() - started < control.lease:
            control = cluster.control()
            if control.epoch != epoch or (control.jobs and time.monotonic() - started > _SECONDS_FOR_OWN_JOB_TO_LEAVE):
                break
            if control.note and control.state == "stopped":
                self._notice_once(control.note)
            if not control.is_alive(cluster.bucket.now()) or self._manager_is_dead(control):
                if self._shut_down(epoch):
                    return
            time.sleep(_DRAIN_POLL_SECONDS)

    def _shut_down(self, epoch: int) -> bool:
        """Terminates the epoch's instances before they would stop by themselves. Returns whether none was left."""
        compute = self._cluster.compute
        left = [instance.id for instance in compute.instances() if instance.billing and instance.epoch <= epoch]
        if self._cluster.update(lambda old: leader_lease.stop(old, epoch))[0].epoch == epoch:
            deadline = time.monotonic() + _SECONDS_TO_TERMINATE
            while compute.terminate(left) and time.monotonic() < deadline:
                time.sleep(_TERMINATE_PAUSE_SECONDS)
        return not left

    @functools.cached_property
    def _template(self) -> Control:
        options = self._options.fleet
        fleet = self._account.ensure_fleet(options)
        return Control(code=boot.code()[1], lease=options.lease, idle_timeout=options.idle_timeout, fleet=fleet)

    def _managers(self, epoch: int) -> list[Instance]:
        return [i for i in self._cluster.compute.instances() if i.role == "manager" and i.epoch == epoch]

    def _manager_is_dead(self, control: Control) -> bool:
        """Returns whether EC2 shows that the manager is dead, which it often does before the lease runs out."""
        if time.monotonic() < self._next_listing_at:
            return False
        managers = self._managers(control.epoch)
        if managers:
            dead = not any(manager.alive for manager in managers)
        else:
            dead = (
                not control.owner
                and self._cluster.bucket.now() > control.launched_at + _UNLISTED_LEASES * control.lease
            )
        self._next_listing_at = 0 if dead else time.monotonic() + control.lease / _LISTINGS_PER_LEASE
        return dead

    def _restart(self, seen: Control, job: JobKeys, request: JobRequest) -> None:
        cluster = self._cluster
        if job.id in seen.jobs and self._launches:
            self._give_up_if_hopeless(seen, job)
        template = self._template
        cluster.bucket.write(protocol.code_key(template.code), boot.code()[0])

        def start(old: Control) -> Control:
            if replace(old, jobs={}, nonces=(), state="running") != replace(seen, jobs={}, nonces=(), state="running"):
                return old  # another client was quicker, or the manager is alive after all
            return leader_lease.start(
                old, template, job.id, request, self._options.fleet.terminate, cluster.bucket.now()
            )

        control, won = cluster.update(start)
        self.seen = control
        if won:
            self._launches += 1
            self._listener.notice(
                f"Starting a manager on {self._options.fleet.instance_type}; that takes about two minutes."
            )
            try:
                self._launch(control)
            except Exception:
                with contextlib.suppress(*AwsError):
                    self._withdraw(control.epoch, job)
                raise

    def _launch(self, control: Control) -> None:
        assert control.fleet
        cluster, epoch, fleet = self._cluster, control.epoch, control.fleet
        script = boot.user_data(cluster, "manager", epoch, control.code)

        def launch_unless_overtaken() -> None:
            latest, _ = cluster.update(lambda old: leader_lease.keep_launching(old, epoch, cluster.bucket.now()))
            if latest.epoch == epoch:
                cluster.compute.launch(fleet, "manager", epoch, script, 1)

        seconds = 0 if self._options.aws.instance_profile else protocol.PROFILE_SECONDS
        waiting = "Waiting for EC2 to learn of the new instance profile."
        try:
            retrying(profile_is_new, seconds, lambda: self._notice_once(waiting))(launch_unless_overtaken)
        except AwsError as error:
            if not profile_is_new(error):
                raise
            name = fleet.profiles["manager"]
            raise RunError(f"EC2 knows no instance profile {name}. Check --instance-profile, or try again.") from None

    def _give_up_if_hopeless(self, seen: Control, job: JobKeys) -> None:
        cluster = self._cluster
        logs = cluster.failure_logs(seen.epoch, "manager")
        if not logs and self._launches < _MOST_LAUNCHES:
            return
        text = cluster.log_tail(logs[0]) if logs else self._console_tail(seen.epoch)
        self._withdraw(seen.epoch, job)
        self._shut_down(seen.epoch)
        raise RunError(
            f"The manager {'keeps dying' if seen.owner else 'failed to boot'}. It needs an Amazon Linux 2023 --ami, "
            "a --subnet that reaches the internet, and an instance profile that may use the bucket. "
            + (f"Its log ends:\n{text}" if text else "It left no log.")
        )

    def _console_tail(self, epoch: int) -> str:
        text = "".join(self._cluster.compute.console(manager.id) for manager in self._managers(epoch))
        return text[-_CONSOLE_CHARACTERS_SHOWN:]

    def _withdraw(self, epoch: int, job: JobKeys) -> None:
        """Removes our job and stops our epoch, so that other clients neither wait for our manager nor run our job."""
        self._cluster.update(lambda old: leader_lease.stop(leader_lease.without(old, [job.id]), epoch))
