"""--dry-run: what a job would make, and about what it would cost. It asks AWS nothing."""

from pdffleet.engines.aws import sizing
from pdffleet.engines.aws.account import names_offline
from pdffleet.engines.aws.names import ROLES
from pdffleet.engines.aws.protocol import Claim
from pdffleet.engines.aws.services.bucket import KEPT_DAYS
from pdffleet.engines.aws.services.compute import DISK_GB
from pdffleet.settings import Settings

# Dollars in us-east-1. An hour of each type: idle, and with every core busy (T3 and T4g bill their surplus CPU).
_HOURLY = {
    "t2.micro": (0.0116, 0.0116),
    "t3.micro": (0.0104, 0.10),
    "t4g.small": (0.0168, 0.08),
    "c7g.large": (0.0725, 0.0725),
}
_ADDRESS_AND_DISK_HOURLY = 0.007
_REQUESTS_A_PDF = 0.000007
_DOWNLOAD_A_PDF = 0.09 * 0.00015  # 150 kB of outputs, at $0.09 a GB
_PDFS_A_WORKER_SECOND = 10
_BOOT_SECONDS = 120


def describe(settings: Settings, tasks: int) -> str:
    names = names_offline(settings, "<account>")
    workers = sizing.wanted([Claim(tasks, settings.n, settings.max_workers)], tasks)
    kind = f"{settings.instance_type}, {DISK_GB} GB disk"
    bucket = (
        "exists; only this prefix is used" if settings.bucket else f"private, encrypted, {KEPT_DAYS}-day lifecycle rule"
    )
    roles = (
        f"none; {settings.instance_profile} is used" if settings.instance_profile else ", ".join(map(names.role, ROLES))
    )
    lines = [
        f"Dry run: nothing was made. {tasks:,} distinct PDFs in {names.region} would take, made where missing:",
        f"  bucket          s3://{names.bucket}/{names.prefix} ({bucket})",
        f"  queues          {', '.join(names.queues)}",
        f"  roles           {roles}",
        f"  security group  {names.security_group} (no inbound rule)",
        f"  instances       {min(tasks, 1)} manager and {workers} {'Spot ' * settings.spot}workers ({kind})",
    ]
    if workers:
        lines.append(_cost(settings, tasks, workers))
    return "\n".join(lines)


def _cost(settings: Settings, tasks: int, workers: int) -> str:
    priced = settings.instance_type if settings.instance_type in _HOURLY else "c7g.large"
    idle, busy = (price + _ADDRESS_AND_DISK_HOURLY for price in _HOURLY[priced])
    working = tasks / (workers * _PDFS_A_WORKER_SECOND)
    total = 2 * _BOOT_SECONDS + working
    lingering = 0 if settings.terminate else settings.idle_timeout
    dollars = (idle * (total + lingering) + busy * workers * (_BOOT_SECONDS + working)) / 3600
    dollars += tasks * (_REQUESTS_A_PDF + _DOWNLOAD_A_PDF)
    return (
        f"Estimated cost: ${max(dollars, 0.01):,.2f} and {total / 60:,.0f} minutes, at on-demand prices for {priced} "
        f"in us-east-1 and {_PDFS_A_WORKER_SECOND} PDFs a second for each worker. Slow or few sites take longer."
    )
