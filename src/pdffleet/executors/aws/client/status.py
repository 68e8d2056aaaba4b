"""The output of `pdffleet aws status`."""

from collections import Counter
from collections.abc import Iterable, Iterator

import msgspec
from msgspec.structs import replace

from pdffleet.executors.aws import protocol
from pdffleet.executors.aws.client import bill, prices
from pdffleet.executors.aws.client.account import Account
from pdffleet.executors.aws.cluster import Cluster
from pdffleet.executors.aws.protocol import Control, JobKeys, Usage
from pdffleet.executors.aws.services.compute import Instance


def lines(account: Account, of_any_cluster: Iterable[Instance]) -> Iterator[str]:
    title = f"Cluster {account.names.cluster!r} in {account.names.region}"
    cluster = account.find_cluster()
    control = cluster.control() if cluster else Control()
    now = (cluster or account).bucket.now()
    listed = [instance for instance in of_any_cluster if instance.state != "terminated"]
    instances = [instance for instance in listed if instance.cluster == account.names.cluster]
    if control.owner and not any(instance.role == "manager" and instance.alive for instance in instances):
        control = replace(control, lease_until=0)  # EC2 shows the manager's death before its lease runs out
    if not cluster:
        yield f"{title}: not set up"
    else:
        lapsed = control.state != "stopped" and not control.is_alive(now)
        state = "stopped, since its manager died; run a job's command to restart it" if lapsed else control.state
        yield f"{title}: {state}"
        yield from (f"  job {name}: {_progress(control, name, now)}" for name in control.jobs)
        yield from (f"  job {name}: {what}" for name, what in stored_jobs(cluster).items() if name not in control.jobs)
    for instance in sorted(instances, key=lambda instance: instance.role):
        uptime = f" for {bill.duration(now - instance.launched_at)}" if instance.state == "running" else ""
        yield f"  {instance.role} {instance.id}: {instance.type}, {instance.state}{uptime}"
    if not instances:
        yield "No instance is running." if not listed else "No instance is running in this cluster."
    for name, count in Counter(each.cluster for each in listed if each.cluster != account.names.cluster).items():
        yield f"The cluster {name!r} has instances too: {count}. Add --cluster {name} to see them."
    if control.fleet and control.is_alive(now):
        uncounted = Usage(len(instances) * max(0, now - max(control.counted_to, control.launched_at)))
        used = bill.cost(control.fleet.instance_type, control.usage + uncounted)
        yield from filter(None, [control.note])
        yield f"Up for {bill.duration(now - control.started_at)}. Cost so far: {used} ({prices.BASIS})."
        yield bill.when_it_stops(control, now)
    elif control.fleet and control.usage.instance_seconds:
        yield f"When it last ran, it used {bill.cost(control.fleet.instance_type, control.usage)} ({prices.BASIS})."


def _progress(control: Control, name: str, now: float) -> str:
    request, progress = control.jobs[name], control.progress.get(name)
    done = request.tasks - progress.remaining if progress else 0
    parts = [f"{done:,} of {request.tasks:,} distinct PDFs done", f"N={request.n}"]
    if progress and control.fleet:
        parts.append(bill.cost(control.fleet.instance_type, progress.usage))
    activity = control.activities.get(name)
    if request.cancelled:
        parts.append("being cancelled")
    elif not (control.owner and progress and control.is_alive(now)):
        parts.append("waiting for the manager")
    elif not control.workers:
        parts.append("waiting for a worker")
    elif activity and activity.waiting_for:
        parts.append(f"waiting for {activity.waiting_for}")
    return ", ".join(parts)


def stored_jobs(cluster: Cluster) -> dict[str, str]:
    """Returns each job that has objects in the bucket, with a description of its state if it is not running."""
    found = {}
    for name in cluster.bucket.folders(protocol.JOBS):
        keys = JobKeys(name)
        if ended := _how_it_ended(cluster, keys):
            found[name] = f"{ended}; run its command again to collect it"
        elif cluster.has_job(keys):
            found[name] = "queued; it starts while its command is running"
        elif any(cluster.bucket.keys(keys.files)):
            found[name] = "collected; its outputs are kept in S3"
        elif any(cluster.bucket.keys(keys("in/"))):
            found[name] = "being uploaded"
    return found


def _how_it_ended(cluster: Cluster, job: JobKeys) -> str | None:
    try:
        ending = cluster.ending(job)
    except msgspec.DecodeError:
        return "ended under another version of pdffleet"
    if not ending:
        return None
    return "ended early" if ending.problem else "finished"
