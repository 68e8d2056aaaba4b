"""`pdffleet aws …`. Each action yields the lines to print."""

import contextlib
import json
from collections.abc import Iterator

from pdffleet.engines.aws import handover, policies, protocol
from pdffleet.engines.aws.account import Account, names_offline
from pdffleet.engines.aws.client import Ticket
from pdffleet.engines.aws.cluster import Cluster
from pdffleet.engines.aws.protocol import JobKeys
from pdffleet.engines.aws.services.problems import explained
from pdffleet.engines.contract import Memo
from pdffleet.errors import RunError, UsageError
from pdffleet.settings import Settings

_LOGS_SHOWN = 12
_LINES_A_LOG = 40


def job_of(memo: Memo) -> str:
    if not (ticket := Ticket.load(memo)):
        raise UsageError("That job is not running on AWS.")
    return ticket.job.id


def carry_out(action: str, job: str | None, settings: Settings) -> Iterator[str]:
    if settings.dry_run:
        raise UsageError(f"--dry-run goes with a list, not with `aws {action}`.")
    with explained():
        if action == "policy":  # needs no credentials, since it is what one asks for before having any
            yield json.dumps(policies.for_user(names_offline(settings, "*")), indent=2)
            return
        account = Account(settings, print)
        if action == "setup":
            yield from _setup(account)
        elif action == "status":
            yield from _status(account)
        elif action == "down":
            yield from _down(account)
        elif not (cluster := account.find_cluster()):
            yield f"There is no cluster {settings.cluster!r} in {account.names.region}."
        else:
            yield from _logs(cluster) if action == "logs" else _cancel(cluster, job)


def _setup(account: Account) -> Iterator[str]:
    cluster, fleet = account.ensure_cluster(), account.ensure_fleet()
    yield f"Bucket: {cluster.bucket.address('')}"
    yield f"Queues: {', '.join(account.names.queues)}"
    yield f"Instance profiles: {', '.join(dict.fromkeys(fleet.profiles.values()))}"
    yield f"Security group: {fleet.security_group}"
    yield f"The cluster {account.names.cluster!r} is set up in {account.names.region}. No instance was started."


def _status(account: Account) -> Iterator[str]:
    title = f"Cluster {account.names.cluster!r} in {account.names.region}"
    if cluster := account.find_cluster():
        control = cluster.control()
        lapsed = control.state != "stopped" and not control.is_alive(cluster.bucket.now())
        yield f"{title}: " + (
            "stopped, since its manager died; a job's command restarts it" if lapsed else control.state
        )
        yield from filter(None, [control.note])
        for name, claim in control.jobs.items():
            yield f"  job {name}: {claim.tasks:,} distinct PDFs, N={claim.n}"
    else:
        yield f"{title}: not set up"
    instances = [instance for instance in account.compute.instances() if instance.state != "terminated"]
    for instance in sorted(instances, key=lambda instance: instance.role):
        yield f"  {instance.role} {instance.id}: {instance.type}, {instance.state}"
    if not instances:
        yield "No instance is running."


def _logs(cluster: Cluster) -> Iterator[str]:
    keys = sorted(cluster.bucket.keys(protocol.LOGS), key=lambda key: (key.partition("-")[0], "-manager-" in key))
    for key in keys[-_LOGS_SHOWN:]:
        yield f"== {cluster.bucket.address(key)}\n{cluster.log_tail(key, _LINES_A_LOG)}\n"
    if not keys:
        yield "No instance has left a log yet."


def _cancel(cluster: Cluster, job: str | None) -> Iterator[str]:
    known = list(cluster.control().jobs)
    if job and job not in known and not cluster.spec(JobKeys(job)):
        raise UsageError(f"The cluster has no job {job}. `pdffleet aws status` lists its jobs.")
    names = [job] if job else known
    for name in names:
        cluster.end(JobKeys(name), "The job was cancelled.")
    cluster.update(lambda old: handover.without(old, names))
    yield from [f"Cancelled job {name}." for name in names] or ["There is no job to cancel."]


def _down(account: Account) -> Iterator[str]:
    if cluster := account.find_cluster():
        with contextlib.suppress(RunError):  # a control.json that cannot be read must not keep instances alive
            yield from (line for line in _cancel(cluster, None) if line.startswith("Cancelled"))
            cluster.update(lambda old: handover.stop(old, old.epoch))
    yield from account.terminate_all()
    yield from account.remove_resources()
    yield f"Confirmed: no instance of the cluster {account.names.cluster!r} is running in {account.names.region}."
