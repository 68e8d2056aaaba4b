"""Counts redirected links that wait for their target, so that a resolver (such as a DOI host) does not run ahead."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from pdffleet.scheduling.attempt import Attempt
from pdffleet.scheduling.hosts.active import Host

_MOST_AHEAD = 100  # redirects from one host that may wait for working targets; only one if the addresses expire


class WaitingRedirects:
    def __init__(self) -> None:
        self._counts: defaultdict[str, Counter[str]] = defaultdict(Counter)  # by the link's own host, then by target

    def add(self, attempt: Attempt) -> None:
        attempt.queued_by_redirect = True
        self._counts[attempt.task.host][attempt.host] += 1

    def discard(self, attempt: Attempt) -> None:
        if not attempt.queued_by_redirect:
            return
        attempt.queued_by_redirect = False
        by_target = self._counts[attempt.task.host]
        by_target[attempt.host] -= 1
        if not by_target[attempt.host]:
            del by_target[attempt.host]
        if not by_target:
            del self._counts[attempt.task.host]

    def any_from(self, origin: str) -> bool:
        return origin in self._counts

    def too_many_from(self, origin: str, hosts: Mapping[str, Host], now: float) -> bool:
        """Returns whether a resolver must wait. A paused or silent target is not counted, or it would block all."""
        ahead = 0
        for name, count in self._counts.get(origin, {}).items():
            host = hosts[name]
            if not host.policy.in_doubt and now >= host.throttle.paused_until:
                ahead += _MOST_AHEAD if host.policy.redirects_expire_since else count
        return ahead >= _MOST_AHEAD
