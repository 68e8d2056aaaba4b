"""Describes what a job is waiting for, in words for the progress display."""

import math

from pdffleet.scheduling.dispatcher import Dispatcher

_WORTH_MENTIONING_SECONDS = 2


def longest_wait(dispatcher: Dispatcher, patience: float, now: float) -> tuple[str | None, int]:
    """Returns what the job's longest wait is for, and the seconds that remain."""
    if (outage := dispatcher.network.open_outage) and outage.confirmed:
        return "the network to come back", max(0, math.ceil(outage.since + patience - now))
    waits = []
    for host in dispatcher.hosts.active.values():
        if host.policy.verdict:
            continue
        if (outage := host.policy.open_outage) and outage.confirmed:
            waits.append((outage.since + patience, f"{host.name} to answer again"))
        elif host.throttle.paused_until > now + _WORTH_MENTIONING_SECONDS:
            waits.append((host.throttle.paused_until, f"{host.name}, which asked for a pause"))
    if not waits:
        return None, 0
    until, reason = max(waits)
    others = f" and {len(waits) - 1:,} more" if len(waits) > 1 else ""
    return reason + others, max(0, math.ceil(until - now))


def network_notice(dispatcher: Dispatcher, patience: float) -> str | None:
    network, outage = dispatcher.network, dispatcher.network.outage
    if not outage or not outage.confirmed:
        return None
    if outage.over:
        return "The network is back, and the job goes on."
    if network.gave_up:
        return f"The network is still down after {patience:g} s, so lines now fail. `pdffleet retry` redoes them."
    return f"No host answers, so the network seems to be down. The job is paused for up to {patience:g} s (--patience)."
