"""Ends jobs early, without losing what the workers have finished."""

import time
from collections.abc import Collection

from pdffleet.executors.aws import boot, leader_lease
from pdffleet.executors.aws.cluster import Cluster
from pdffleet.executors.aws.protocol import CANCELLED, Control, Ending, JobKeys

_POLL_SECONDS = 0.5
_LEASES_TO_WIND_DOWN = 2


def cancel(cluster: Cluster, names: Collection[str]) -> None:
    """Cancels jobs, and waits for the manager to journal their running tasks. With no manager, they end at once."""
    control, _ = cluster.update(lambda old: leader_lease.cancel(old, names))
    cluster.wake_manager(control)
    deadline = time.monotonic() + _LEASES_TO_WIND_DOWN * control.lease
    while control.jobs.keys() & names and _can_wind_down(cluster, control) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        control = cluster.control()
    end_at_once(cluster, names)


def end_at_once(cluster: Cluster, names: Collection[str]) -> None:
    for job in map(JobKeys, names):
        if cluster.has_job(job) and not cluster.has_ended(job):  # the job's client may have removed it already
            cluster.end(job, Ending(CANCELLED))
    cluster.update(lambda old: leader_lease.without(old, names))


def _can_wind_down(cluster: Cluster, control: Control) -> bool:
    return bool(control.owner) and control.is_alive(cluster.bucket.now()) and control.code == boot.code()[1]
