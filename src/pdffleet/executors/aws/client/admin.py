"""The `pdffleet aws …` commands. Each action yields the lines to print."""

import contextlib
import dataclasses
import json
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from pdffleet.errors import RunError, UsageError
from pdffleet.executors.aws import leader_lease, protocol
from pdffleet.executors.aws.client import bill, cancellation, policies, status
from pdffleet.executors.aws.client.account import Account, names_offline
from pdffleet.executors.aws.cluster import Cluster
from pdffleet.executors.aws.protocol import Control, JobKeys
from pdffleet.executors.aws.services.remedies import AwsError, explain, explained
from pdffleet.options.parts import FleetOptions, Options

_LOGS_SHOWN = 12
_LINES_PER_LOG = 40


Confirm = Callable[[str], bool]


def carry_out(action: str, job: str | None, options: Options, confirm: Confirm | None) -> Iterator[str]:
    """Runs an action, and yields its lines. `confirm` asks the user a question, and is None without a terminal."""
    if options.fleet.dry_run:
        raise UsageError(f"--dry-run goes with a list, not with `aws {action}`.")
    with explained():
        if action == "policy":  # needs no credentials, since users ask for it before they have any
            yield json.dumps(policies.for_user(names_offline(options.aws, "*"), options.aws.instance_profile), indent=2)
            return
        account = Account(options.aws, print)
        if action == "setup":
            yield from _setup(account, options.fleet)
            return
        instances = account.compute.instances(of_any_cluster=True)
        if bucket := account.compute.other_bucket(instances):
            yield f"The cluster is running with the bucket {bucket}."
            is_its_own = bucket == dataclasses.replace(account.names, given_bucket=None).bucket
            account = Account(replace(options.aws, bucket=None if is_its_own else bucket), print)
        if action == "status":
            yield from status.lines(account, instances)
        elif action == "down":
            yield from _down(account, confirm)
        elif not (cluster := account.find_cluster()):
            missing = f"There is no cluster {options.aws.cluster!r} in {account.names.region}."
            if job:
                raise UsageError(f"{missing} Give the job's own --cluster, --region and --bucket.")
            yield missing
        else:
            yield from _logs(cluster) if action == "logs" else _cancel(cluster, job)


def _setup(account: Account, options: FleetOptions) -> Iterator[str]:
    cluster, fleet = account.ensure_cluster(), account.ensure_fleet(options)
    yield f"Bucket: {cluster.bucket.address('')}"
    yield f"Queues: {', '.join(account.names.queues)}"
    yield f"Instance profiles: {', '.join(dict.fromkeys(fleet.profiles.values()))}"
    yield f"Security group: {fleet.security_group}"
    yield f"The cluster {account.names.cluster!r} is set up in {account.names.region}. No instance was started."


def _logs(cluster: Cluster) -> Iterator[str]:
    keys = sorted(cluster.bucket.keys(protocol.LOGS), key=lambda key: (key.partition("-")[0], "-manager-" in key))
    for key in keys[-_LOGS_SHOWN:]:
        yield f"== {cluster.bucket.address(key)}\n{cluster.log_tail(key, _LINES_PER_LOG)}\n"
    if not keys:
        yield "No instance has left a log yet."


def _cancel(cluster: Cluster, job: str | None) -> Iterator[str]:
    known = list(cluster.control().jobs)
    if job and job not in known and not cluster.has_job(JobKeys(job)):
        raise UsageError(f"The cluster has no job {job}. `pdffleet aws status` lists its jobs.")
    names = [job] if job else known
    cancellation.cancel(cluster, names)
    yield from [f"Cancelled job {name}. Run its command again to collect its finished work." for name in names]
    if not names:
        yield "There is no job to cancel."
    yield bill.still_running(cluster.control(), cluster.bucket.now())


def _down(account: Account, confirm: Confirm | None) -> Iterator[str]:
    """Removes the cluster. The instances are terminated even if the bucket or the queues cannot be read."""
    if warning := list(_data_loss_warning(account)):
        yield from warning
        if confirm and not confirm("Go on?"):
            raise RunError("Nothing was removed. To stop only the instances, run a job's command with --terminate.")
    last = Control()
    with contextlib.suppress(RunError, *AwsError):
        if cluster := account.find_cluster():
            last = cluster.control()
            yield from _end_jobs(cluster, list(last.jobs))
    yield from account.terminate_all(last)
    yield from account.remove_resources()
    yield f"Confirmed: no instance of the cluster {account.names.cluster!r} is running in {account.names.region}."


def _data_loss_warning(account: Account) -> Iterator[str]:
    try:
        if not (cluster := account.find_cluster()):
            return
        jobs = status.stored_jobs(cluster)
        with contextlib.suppress(RunError):  # control.json may come from another version of pdffleet
            jobs |= dict.fromkeys(cluster.control().jobs, "not finished")
    except AwsError as error:
        yield f"This destroys whatever has not been downloaded. The jobs could not be read: {explain(error)}"
        return
    if jobs:
        yield "This destroys, with whatever has not been downloaded:"
        yield from (f"  job {name}: {state}" for name, state in jobs.items())


def _end_jobs(cluster: Cluster, names: list[str]) -> Iterator[str]:
    """Ends the jobs and marks the cluster stopped, so that no waiting client launches another manager."""
    cancellation.end_at_once(cluster, names)
    yield from (f"Cancelled job {name}." for name in names)
    cluster.update(lambda old: leader_lease.stop(old, old.epoch))
