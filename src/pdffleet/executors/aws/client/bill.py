"""Formats durations and costs: what a run has cost, and what is still being billed."""

import math

from pdffleet.executors.aws.client import prices
from pdffleet.executors.aws.protocol import Control, Usage

_DAY_SECONDS = 24 * 3600


def dollars(amount: float) -> str:
    return "under $0.01" if amount < 0.005 else f"about ${amount:,.2f}"


def duration(seconds: float) -> str:
    """Formats a duration, such as "90 s", "10 min", "1 h 05 min" or "2.5 days"."""
    if seconds < 100:
        return f"{max(0, math.ceil(seconds))} s"
    if (days := seconds / _DAY_SECONDS) >= 2:
        return f"{days:,.1f} days"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes:02} min" if hours else f"{minutes} min"


def cost(instance_type: str, usage: Usage, traffic: float | None = None) -> str:
    """Formats a cost, such as "0.52 instance-hours of t3.micro, about $0.03". `traffic` is in dollars."""
    hours = usage.instance_seconds / 3600
    used = f"{hours:,.{3 if hours < 0.01 else 2}f} instance-hours of {instance_type}"
    if (instances := prices.of_instances(instance_type, usage)) is None:
        rest = "" if traffic is None else f"; requests and downloads add {dollars(traffic)}"
        return f"{used}, whose price pdffleet does not know{rest}"
    if traffic is None:
        return f"{used}, {dollars(instances)}"
    return f"{used}, {dollars(instances + traffic)} with requests and downloads"


def still_running(control: Control, now: float, own_job: str | None = None) -> str:
    """Describes the running instances and when they stop. `own_job` is the caller's job, if that has not ended."""
    if control.state == "stopped" or not control.fleet:
        return "The cluster has stopped, and no instance is running."
    if not control.is_alive(now):
        return "The manager is gone, and its workers shut down by themselves. `pdffleet aws status` confirms it."
    kind, workers = control.fleet.instance_type, control.workers
    running = "the manager" + (f" and {workers} worker" + "s" * (workers != 1) if workers else "")
    hourly = prices.of_instances(kind, Usage(3600 * (1 + workers)))
    rate = f", at ${hourly:,.2f} an hour while idle" if hourly else ""
    return f"Still running: {running} ({kind}){rate}. {when_it_stops(control, now, own_job)}"


def when_it_stops(control: Control, now: float, own_job: str | None = None) -> str:
    if control.jobs:
        others = len(control.jobs.keys() - {own_job})
        jobs = "this job is" if not others else "its 1 job is" if len(control.jobs) == 1 else "its jobs are"
        after = "once" if control.state == "draining" else f"{duration(control.idle_timeout)} after"
        return f"The cluster stops {after} {jobs} done."
    if control.state == "draining":
        return "The cluster is stopping."
    idle_for = now - (control.idle_since or now)
    left = control.idle_timeout - idle_for
    first = control.workers and control.lease < control.idle_timeout
    workers = f"the workers stop in about {duration(max(5, control.lease - idle_for))}, and " if first else ""
    return (
        f"Unless a job comes, {workers}the cluster stops in {duration(left)}. "
        "To stop it now, run a job's command with --terminate."
    )
