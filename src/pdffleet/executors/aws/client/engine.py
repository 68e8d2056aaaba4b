"""The AWS engine's entry points: upload the backlog as a cloud job, follow its journal, and fetch the outputs.

Each further round of a run is a cloud job of its own, and so are the s3:// sources that the workers were refused.
"""

import secrets
import time
from contextlib import suppress

from msgspec.structs import replace

from pdffleet import s3
from pdffleet.errors import RunError, UsageError
from pdffleet.executors.aws.client import bill, cancellation, prices, submission
from pdffleet.executors.aws.client.account import Account
from pdffleet.executors.aws.client.collection import Collector, JobHandle
from pdffleet.executors.aws.client.follower import Follower
from pdffleet.executors.aws.client.launcher import ManagerLauncher
from pdffleet.executors.aws.cluster import Cluster
from pdffleet.executors.aws.protocol import CANCELLED, JobKeys, Usage
from pdffleet.executors.aws.services.bucket import KEPT_DAYS
from pdffleet.executors.aws.services.remedies import AwsError, explained, is_outage
from pdffleet.executors.contract import Assignment
from pdffleet.fetch.sources.source import Reach
from pdffleet.options import catalogue
from pdffleet.options.parts import AwsOptions, Options


def preflight(options: Options) -> None:
    if options.fleet.instance_type.endswith(".nano"):
        raise RunError(f"--instance-type {options.fleet.instance_type} has under 1 GB of memory. Try t3.micro.")
    submission.fonts_of(options.convert)
    submission.languages_of(options.convert)


def run(assignment: Assignment) -> None:
    options, handle = assignment.options, JobHandle.load(assignment.job)
    if not (handle or assignment.backlog.has_work() or options.fleet.terminate):
        assignment.listener.notice("Nothing is left to do, so this run starts nothing on AWS and costs nothing.")
        return
    try:
        with explained():
            _Client(assignment).run(handle)
    except KeyboardInterrupt:
        if (handle := JobHandle.load(assignment.job)) and handle.stage == "running":
            assignment.listener.notice(
                f"Job {handle.job.id} keeps running on AWS, and is still billed. "
                "The same command attaches to it, and `pdffleet aws cancel` with its OUTPUT ends it."
            )
        raise


def cancel(assignment: Assignment, aws: AwsOptions) -> None:
    """Ends the job that is open in the cloud, and collects what it has finished."""
    with explained():
        if handle := JobHandle.load(assignment.job):
            handle.options = aws
            if cluster := _cancel_and_collect(assignment, handle):
                assignment.listener.notice(bill.still_running(cluster.control(), cluster.bucket.now()))


def _cancel_and_collect(assignment: Assignment, handle: JobHandle) -> Cluster | None:
    """Cancels and collects the job. Returns its cluster, or None if the cluster was removed."""
    account = Account(handle.options, assignment.listener.notice)
    if account.bucket.address("") != handle.bucket:
        raise UsageError(
            f"Job {handle.job.id} is open in {handle.bucket}, but these options and credentials lead to "
            f"{account.bucket.address('')}. Give the job's own --cluster, --region and --profile, or use a new OUTPUT."
        )
    if not (cluster := account.find_cluster()):
        assignment.listener.notice(f"Job {handle.job.id} is gone, along with its bucket.")
        assignment.job.cloud_job = None
        return None
    collector = Collector(assignment, cluster, handle)
    if handle.stage == "running" and (spec := cluster.spec(handle.job)):
        cancellation.cancel(cluster, [handle.job.id])
        while collector.collect_next(spec):
            pass
    collector.clean_up()
    return cluster


def _asks_the_same(spec: Options, options: Options) -> bool:
    def of_workers(each: Options) -> object:
        convert = each.convert
        limits = convert.password, convert.convert_timeout, convert.convert_memory
        access = replace(each.fetch, ca_bundle=None), each.aws.no_sign_request, each.aws.requester_pays
        return catalogue.recipes(convert), convert.ocr_mode, limits, access

    return of_workers(spec) == of_workers(options)


class _Client:
    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._options = assignment.options
        self._notice = assignment.listener.notice
        self._account = Account(self._options.aws, self._notice)
        self._cluster: Cluster = self._account.ensure_cluster()
        self._launcher = ManagerLauncher(self._account, self._cluster, self._options, assignment.listener)
        self._aws = replace(self._options.aws, region=self._cluster.site.region)  # the default region may change later
        self._followers: list[Follower] = []

    def run(self, handle: JobHandle | None) -> None:
        backlog = self._assignment.backlog
        try:
            if handle:
                self._attach(handle)
            backlog.reopen_provisional()
            if len(backlog):  # a whole new job, or the lines that were added since the last run
                self._submit_all()
            if self._options.fleet.terminate:
                self._launcher.drain()
            self._launcher.seen = self._cluster.control()
        except Exception as error:
            if not is_outage(error):
                with suppress(RunError, *AwsError):
                    self._launcher.seen = self._cluster.control()
            raise
        finally:
            self._report_cost()

    def _attach(self, handle: JobHandle) -> None:
        cluster, job = self._cluster, handle.job
        is_here = handle.bucket == cluster.bucket.address("") and handle.options.region in (None, cluster.site.region)
        if is_here:
            handle.options = self._aws
        spec = cluster.spec(job) if is_here and handle.stage == "running" else None
        was_cancelled = spec and (ending := cluster.ending(job)) and ending.problem == CANCELLED
        if spec and _asks_the_same(spec, self._options) and not was_cancelled:
            self._notice(f"Attaching to job {job.id}.")
            self._follow(handle)
            return
        if spec or (handle.stage == "running" and not is_here):
            self._notice(
                f"Job {job.id} has other options, or was cancelled. What it finished is collected first, "
                "and the rest becomes a new job."
            )
        _cancel_and_collect(self._assignment, handle)

    def _submit_all(self) -> None:
        self._launcher.check()
        if objects := self._objects_left():
            control = self._launcher.seen
            running = control.fleet if control.is_alive(self._cluster.bucket.now()) else None
            if self._aws.no_sign_request or self._account.workers_may_read_s3(running):
                self._submit(Reach.WITH_CREDENTIALS)
                if not (objects := self._objects_left()):
                    return
                self._launcher.check()
            self._notice(
                f"The workers' role may not read {objects:,} of the s3:// sources, so they are copied "
                "into the job. To avoid that, give the role s3:GetObject on them."
            )
        self._submit(Reach.PUBLIC)

    def _objects_left(self) -> int:
        return sum(count for host, count in self._assignment.backlog.tasks_by_host() if host.startswith(s3.SCHEME))

    def _submit(self, reach: Reach) -> None:
        job = JobKeys(f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(4)}")
        handle = JobHandle(job, self._cluster.bucket.address(""), self._aws)
        handle.save(self._assignment.job)
        submission.upload(self._assignment, self._cluster, job, reach)
        handle.stage, handle.tasks = "running", len(self._assignment.backlog)
        if not handle.tasks:
            Collector(self._assignment, self._cluster, handle).clean_up()
            return
        handle.save(self._assignment.job)
        cancelling = f"pdffleet aws cancel {job.id}{self._account.flags}"
        self._notice(f"Job {job.id} is uploaded. Ctrl-C leaves it running; `{cancelling}` ends it.")
        self._follow(handle)

    def _follow(self, handle: JobHandle) -> None:
        follower = Follower(self._assignment, self._cluster, handle, launcher=self._launcher)
        self._followers.append(follower)
        if problem := follower.follow().problem:
            raise RunError(f"{problem}\nFinished work is kept, and the same command does the rest.")
        self._assignment.backlog.conclude()  # the manager has already made the final retries
        if handle.outputs_stay:
            expiry = "" if self._options.aws.bucket else f" for {KEPT_DAYS} days, or until `pdffleet aws down`"
            self._notice(f"The outputs stay in {self._cluster.bucket.address(handle.job.outputs)}{expiry}.")

    def _report_cost(self) -> None:
        """Reports the cost and the running instances from what is already known, since AWS may be unreachable."""
        control, followers = self._launcher.seen, self._followers
        open_job = next((each.handle.job.id for each in followers if not each.ending), None)
        if followers:
            kind = (control.fleet or self._options.fleet).instance_type
            usage, traffic = sum((each.usage for each in followers), Usage()), sum(each.traffic for each in followers)
            so_far = " so far" if open_job else ""
            self._notice(f"Cost on AWS{so_far}: {bill.cost(kind, usage, traffic)} ({prices.BASIS}).")
        if control.epoch:
            self._notice(bill.still_running(control, self._cluster.bucket.now(), open_job))
