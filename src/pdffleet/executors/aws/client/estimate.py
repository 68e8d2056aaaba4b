"""Estimates the fleet and the cost of a job, for --dry-run and forecasts. It makes no request to AWS."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pdffleet.executors.aws.client import bill, prices
from pdffleet.executors.aws.client.account import names_offline
from pdffleet.executors.aws.client.names import ROLES
from pdffleet.executors.aws.manager import scaling_policy
from pdffleet.executors.aws.protocol import DOWNLOADS_PER_CORE, JobRequest, Usage
from pdffleet.executors.aws.services.bucket import KEPT_DAYS
from pdffleet.executors.aws.services.compute import DISK_GB
from pdffleet.model.formats import FORMATS, Operation
from pdffleet.model.task import is_site
from pdffleet.options.parts import ConvertOptions, FleetOptions, Options, OutputOptions
from pdffleet.scheduling.hosts import supply
from pdffleet.scheduling.hosts.throttle import USUAL_DOWNLOAD_SECONDS
from pdffleet.store.ledger.backlog import Backlog

_BOOT_SECONDS = 120

START_SECONDS = 2 * _BOOT_SECONDS  # the manager boots, and then the workers do
MANAGER_SECONDS = 0.00017  # the manager's CPU time per task, as measured on the emulators
QUEUE_SECONDS = 0.01  # a task's share of the wait between one slot grant of its host and the next

# What is assumed without a sample.
_BYTES_PER_PIXEL = {"png": 0.12, "jpeg": 0.1, "webp": 0.05}
_PAGE_INCHES = (8.5, 11)
_BYTES_PER_TEXT_PAGE = 10_000
_BYTES_PER_ORIGINAL = 1_500_000


class FleetSize(NamedTuple):
    workers: int
    cores: int  # the total over all workers

    @property
    def slots(self) -> int:
        return self.cores * DOWNLOADS_PER_CORE


def workers_asked(options: FleetOptions, tasks: int) -> int:
    return scaling_policy.wanted([JobRequest(tasks, options.n, options.max_workers)], tasks)


def fleet_for(options: FleetOptions, tasks: int, useful: float) -> FleetSize:
    workers = int(min(workers_asked(options, tasks), useful))
    return FleetSize(workers, workers * prices.cores_of(options.instance_type))


def usage_of(options: FleetOptions, fleet: FleetSize, seconds: float, core_seconds: float = 0) -> Usage:
    """Returns the usage of a job of `seconds` in all. Workers start after the manager, and may idle after the job."""
    lingering = 0 if options.terminate else options.idle_timeout + fleet.workers * options.lease
    return Usage(seconds + lingering + fleet.workers * max(0, seconds - _BOOT_SECONDS), core_seconds)


def traffic_dollars(output: OutputOptions, tasks: int, files: float, size: float) -> float:
    return prices.of_traffic(tasks, files, 0) if output.are_objects else prices.of_traffic(tasks, 0, size)


def resources(options: Options, tasks: int, workers: int) -> Iterator[str]:
    aws, fleet = options.aws, options.fleet
    names = names_offline(aws, "<account>")
    kind = f"{fleet.instance_type}, {DISK_GB} GB disk"
    bucket = "exists; only this prefix is used" if aws.bucket else f"private, encrypted, {KEPT_DAYS}-day lifecycle rule"
    roles = f"none; {aws.instance_profile} is used" if aws.instance_profile else ", ".join(map(names.role, ROLES))
    its_workers = f"{workers} {'Spot ' if fleet.spot else ''}worker{'s' * (workers != 1)}"
    cores = (workers + 1) * prices.cores_of(fleet.instance_type)
    yield f"Dry run: nothing was made. {tasks:,} distinct PDFs in {names.region} would take, made where missing:"
    yield f"  bucket          s3://{names.bucket}/{names.prefix} ({bucket})"
    yield f"  queues          {', '.join(names.queues)}"
    yield f"  roles           {roles}"
    yield f"  security group  {names.security_group} (no inbound rule)"
    yield f"  instances       1 manager and {its_workers} ({kind}), which need {cores} vCPUs of your quota"
    if workers < (asked := workers_asked(fleet, tasks)):
        yield f"N calls for {asked} workers, but the hosts' limits (--per-host, --rate) would leave the others idle."


def without_a_sample(options: Options, backlog: Backlog) -> Iterator[str]:
    tasks, by_operation, kind = len(backlog), backlog.tasks_by_operation(), options.fleet.instance_type
    each = scaling_policy.usual_converter_seconds(options.convert, by_operation, tasks)
    offered, slowest = _hosts(options, backlog.tasks_by_host())
    demand = scaling_policy.Demand(offered, tasks, each, each)
    fleet = fleet_for(options.fleet, tasks, scaling_policy.useful([demand], prices.cores_of(kind), options.fleet.lease))
    yield from resources(options, tasks, fleet.workers)
    seconds = START_SECONDS + max(slowest, tasks * each / fleet.cores, tasks * MANAGER_SECONDS)
    files = size = 0.0
    for operation, count in by_operation.items():
        files_each, size_each = _usual_outputs(operation, options.convert)
        files, size = files + count * files_each, size + count * size_each
    usage = usage_of(options.fleet, fleet, seconds, tasks * each)
    traffic = traffic_dollars(options.output, tasks, files, size)
    if (instances := prices.of_instances(kind, usage)) is None:
        yield f"No cost is estimated for {bill.duration(seconds)} and {bill.cost(kind, usage, traffic)}."
    else:
        yield f"Estimated cost: ${max(instances + traffic, 0.01):,.2f} and {bill.duration(seconds)}, {prices.BASIS}."
    yield (
        f"That assumes {USUAL_DOWNLOAD_SECONDS:g} s to download a PDF, {each:.2g} s to convert it and "
        f"{size / tasks / 1000:,.0f} kB of output. To have them measured, run it here with --sample 300 first."
    )


def _hosts(options: Options, tasks_by_host: Iterable[tuple[str, int]]) -> tuple[supply.Supply, float]:
    """Returns the throughput that all hosts allow together, and the seconds that the slowest host needs."""
    offered, slowest, delay = supply.Supply(), 0.0, 1 / options.fetch.rate if options.fetch.rate else 0
    for host, tasks in tasks_by_host:
        own = supply.of_host(min(tasks, options.fetch.per_host), USUAL_DOWNLOAD_SECONDS, delay)
        own = own if is_site(host) else supply.UNLIMITED
        offered, slowest = supply.total([offered, own]), max(slowest, tasks / own.tasks_per_second)
    return offered, slowest


def _usual_outputs(operation: Operation, options: ConvertOptions) -> tuple[int, float]:
    """Returns the assumed number of output files of one PDF, and their total size in bytes."""
    pages, (width, height) = scaling_policy.usual_pages(options, operation), _PAGE_INCHES
    if FORMATS[operation].is_pdf:
        return 1, _BYTES_PER_ORIGINAL
    if not FORMATS[operation].is_image:
        return 1, pages * _BYTES_PER_TEXT_PAGE
    dpi = options.width / width if options.width else options.dpi
    return pages, pages * width * height * dpi**2 * _BYTES_PER_PIXEL[options.image_format]
