"""The changes that may be made to control.json, which ensure that a cluster has at most one manager.

Each function is pure: it takes the old value and returns the new one. `Cluster.update` writes the result.

1. A client that finds the cluster stopped, the lease expired or the manager terminated raises the epoch (`start`). Only
   the client that wins this write launches a manager.
2. The manager takes charge if the epoch is still its own and has no other owner. That raises the term (`acquire`).
3. At each heartbeat the manager renews its lease. It exits if the epoch or the term has changed (`renew`).
4. `terminate` or idleness sets the state to draining. When no job is left, the manager terminates the workers, writes
   the state stopped, and shuts down.

Workers shut down when the lease expires, so a dead manager leaves no instance running.
"""

from collections.abc import Collection
from typing import NamedTuple

from msgspec.structs import replace

from pdffleet.errors import RunError
from pdffleet.executors.aws.protocol import BOOT_SECONDS, Control, JobRequest, Progress, Usage
from pdffleet.model.activity import Activity


class Superseded(Exception):
    """This manager is not, or is no longer, the one in charge."""


class ManagerState(NamedTuple):
    """The status that the manager publishes to its clients in control.json."""

    workers: int
    note: str | None
    activities: dict[str, Activity]
    progress: dict[str, Progress]
    usage: Usage


def join(control: Control, job: str, request: JobRequest, terminate: bool) -> Control:
    """Adds a job to a live cluster, unless the cluster is draining."""
    if job not in control.jobs and control.state != "running":
        return control
    if job in control.jobs and control.jobs[job].cancelled:
        return control
    return replace(control, jobs=control.jobs | {job: request}, state="draining" if terminate else control.state)


def start(control: Control, template: Control, job: str, request: JobRequest, terminate: bool, now: float) -> Control:
    """Begins a new epoch, keeping a dead cluster's jobs. The client that wins this write launches the manager."""
    draining = terminate or (control.state == "draining" and job in control.jobs)
    goes_on = control.state != "stopped" and now < control.lease_until + control.lease  # its workers still run
    return replace(
        template,
        epoch=control.epoch + 1,
        term=control.term,
        state="draining" if draining else "running",
        launched_at=now,
        lease_until=now + BOOT_SECONDS,
        jobs=control.jobs | {job: request},
        progress=control.progress,
        workers=control.workers if goes_on else 0,
        started_at=control.started_at if goes_on else now,
        usage=control.usage if goes_on else Usage(),
    )


def require_code(control: Control, code: str, cluster: str) -> None:
    if control.code != code:
        raise RunError(
            f"The cluster {cluster!r} is running a different version of pdffleet (code {control.code[:8]}; yours is "
            f"{code[:8]}), which is incompatible. Install that version, pass another --cluster, wait until it "
            "stops, or end it with `pdffleet aws down`."
        )


def without(control: Control, jobs: Collection[str]) -> Control:
    return replace(control, jobs={job: request for job, request in control.jobs.items() if job not in jobs})


def cancel(control: Control, jobs: Collection[str]) -> Control:
    marked = {job: replace(request, cancelled=True) for job, request in control.jobs.items() if job in jobs}
    return replace(control, jobs=control.jobs | marked)


def keep_launching(control: Control, epoch: int, now: float) -> Control:
    """Refreshes the launch time, or other clients would take a slow launch for a failed one and launch again."""
    return replace(control, launched_at=now) if control.epoch == epoch else control


def drain(control: Control) -> Control:
    return replace(control, state="draining") if control.state == "running" else control


def stop(control: Control, epoch: int, note: str | None = None) -> Control:
    return replace(control, state="stopped", workers=0, note=note, activities={}) if control.epoch == epoch else control


def acquire(control: Control, epoch: int, owner: str, now: float) -> Control:
    """Makes `owner` the manager, in a new term. Of two in one epoch the first wins, and wins again after a restart."""
    if control.epoch != epoch or control.state == "stopped" or control.owner not in (None, owner):
        raise Superseded
    return replace(control, owner=owner, term=control.term + 1, lease_until=now + control.lease)


def renew(control: Control, held: Control, finished: Collection[str], state: ManagerState, now: float) -> Control:
    """Renews the lease and publishes the manager's state. `held` is the value with which the manager took charge."""
    if (control.epoch, control.term) != (held.epoch, held.term) or control.state == "stopped":
        raise Superseded
    changed = replace(without(control, finished), **state._asdict(), idle_since=None)
    changed = replace(changed, lease_until=now + control.lease, counted_to=now)
    if changed.jobs:
        return changed
    changed = replace(changed, idle_since=(since := control.idle_since or now))
    return drain(changed) if now - since >= control.idle_timeout else changed
