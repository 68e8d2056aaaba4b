"""AWS's on-demand prices in us-east-1, in dollars. They are built in, and never requested from AWS."""

import re

from pdffleet.executors.aws.protocol import Usage

# The price of one hour of each instance type.
_HOURLY = {
    "t2.micro": 0.0116,
    "t2.small": 0.023,
    "t2.medium": 0.0464,
    "t2.large": 0.0928,
    "t2.xlarge": 0.1856,
    "t2.2xlarge": 0.3712,
    "t3.micro": 0.0104,
    "t3.small": 0.0208,
    "t4g.micro": 0.0084,
    "t4g.small": 0.0168,
    "c7g.large": 0.0725,
    "c7i-flex.large": 0.0848,
}
# Burstable types are launched in unlimited mode, which bills a core's busy time beyond its baseline share.
# The baselines are T2's, which T3 and T4g share up to `large`.
_SURPLUS_CORE_HOURLY = {"t2": 0.05, "t3": 0.05, "t4g": 0.04}
_BASELINE = {"micro": 0.1, "small": 0.2, "medium": 0.2, "large": 0.3, "xlarge": 0.225, "2xlarge": 0.17}
_ADDRESS_AND_DISK_HOURLY = 0.007
_REQUESTS_PER_TASK = 0.0000003  # includes the task's small outputs, which are stored in bundles
_REQUESTS_PER_OBJECT = 0.0000054  # a PUT and a GET
_DOWNLOAD_PER_BYTE = 0.09e-9

BASIS = "at on-demand prices in us-east-1"


def is_known(instance_type: str) -> bool:
    return instance_type in _HOURLY


def of_instances(instance_type: str, usage: Usage) -> float | None:
    """Returns the cost of the instances in dollars, or None if the type's price is not known."""
    if not is_known(instance_type):
        return None
    running = (_HOURLY[instance_type] + _ADDRESS_AND_DISK_HOURLY) * usage.instance_seconds
    family, _, size = instance_type.partition(".")
    surplus = _SURPLUS_CORE_HOURLY.get(family, 0) * (1 - _BASELINE.get(size, 0)) * usage.converter_seconds
    return (running + surplus) / 3600


def of_traffic(tasks: float, objects: float, downloaded: float) -> float:
    """Returns the cost of requests and downloaded bytes. `objects` counts the outputs that are not in bundles."""
    return tasks * _REQUESTS_PER_TASK + objects * _REQUESTS_PER_OBJECT + downloaded * _DOWNLOAD_PER_BYTE


def cores_of(instance_type: str) -> int:
    """Returns the type's vCPUs, guessed from its name. For a size such as `metal`, the guess is too low."""
    family, _, size = instance_type.partition(".")
    if times := re.fullmatch(r"(?:metal-)?(\d*)xl(?:arge)?", size):
        return 4 * max(1, int(times[1] or 1))
    if family == "t2":
        return 1 if size in ("nano", "micro", "small") else 2
    return 1 if size == "medium" and not family.startswith("t") else 2
