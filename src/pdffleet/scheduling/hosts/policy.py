"""Decides whether a host is up, from how it has answered one job so far.

A host that has answered is suspected of an outage when it takes no connection, or when six links in a row hang, break
or get a 5xx. It is then probed with one request at a time for up to --patience. A few bad links cause no probe and no
wait. When a host is given up, its other lines fail at once, until their final retry.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from pdffleet.errors import Failure, HostSign
from pdffleet.options.parts import FetchOptions
from pdffleet.scheduling.attempt import Attempt
from pdffleet.scheduling.hosts.throttle import backoff
from pdffleet.scheduling.outage import Outage

SILENT_LINKS = 12  # a host that never answered is given up after this many silent links in a row
SILENT_LINKS_IN_A_FINAL_RETRY = 3
REFUSALS = 20  # such a host is also given up after this many 429s in a row, each to the only request in flight
_FAILED_LINKS_TO_SUSPECT = 6  # on a host that has answered, fewer failures in a row are taken to be bad links
_MOST_FAILED_LINKS_TO_SUSPECT = 100
_HEALTH_PROBE_INTERVAL = 8  # one probe in this many is a health probe
_SERVER_ERRORS_TO_DISTRUST_A_HEALTH_PROBE = 30


class Verdict(NamedTuple):
    """The decision to give a host up, which holds until its final retry."""

    failure: Failure
    at: float
    final_retry_at: float | None


@dataclass(slots=True)
class HostPolicy:
    options: FetchOptions
    answered: bool = False
    good_url: str | None = None  # a link that got an answer
    last_chance: bool = False  # the host has been given up once, and has never answered
    verdict: Verdict | None = None
    outage: Outage | None = None  # the latest outage, which may be over
    failed_links: int = 0  # within the latest outage
    links_failed_in_a_row: int = 0  # an answer to a health probe does not reset this
    refusals: int = 0  # 429s in a row, each to the only request in flight
    redirects_expire_since: float | None = None
    leads_to_expiring_addresses: bool = False
    is_refusing: bool = False
    _refusing_since: float = 0.0
    _refuses_all: bool = False
    _first_failed_request: int = 0
    _latest_served_request: int = 0
    _latest_answered_request: int = 0
    _failed_links_to_suspect: int = _FAILED_LINKS_TO_SUSPECT
    _unreachable: bool = False  # this field and the next describe the latest failure
    _health_probe_failed: bool = False

    @property
    def open_outage(self) -> Outage | None:
        return self.outage if self.outage and not self.outage.over else None

    @property
    def is_down(self) -> bool:
        return bool(self.open_outage and self.outage and self.outage.suspected)

    @property
    def in_doubt(self) -> bool:
        return not self.answered or self.open_outage is not None

    @property
    def waited_for(self) -> bool:
        return self.answered and self.options.patience > 0

    @property
    def silent_links_allowed(self) -> int:
        """The silent links in a row that give a host up: more than start at once, so some lie elsewhere in the list."""
        return max(SILENT_LINKS, self.options.per_host + SILENT_LINKS // 2)

    @property
    def may_use_health_probe(self) -> bool:
        """Whether a health probe would help. If no connection can be made, any link is as good a test."""
        return bool(self.good_url) and not self._unreachable

    def health_probe_is_due(self, now: float) -> bool:
        """Returns whether the next probe is a health probe, since probes with other links may meet only bad links.

        The second probe, every eighth after it, and the last are health probes.
        """
        if not self.outage or not self.may_use_health_probe:
            return False
        return self.outage.probes % _HEALTH_PROBE_INTERVAL == 1 or now - self.outage.since >= self.options.patience

    def record_answer(self, attempt: Attempt, url: str | None, latest_request: int) -> None:
        self.answered, self.good_url = True, url or self.good_url
        if not attempt.is_health_probe and attempt.request > self._first_failed_request:
            self.links_failed_in_a_row = 0
        self.refusals, self.is_refusing, self._refuses_all = 0, False, False
        self._latest_served_request = max(self._latest_served_request, attempt.request)
        self.record_sign_of_life(attempt, latest_request)

    def record_sign_of_life(self, attempt: Attempt, latest_request: int) -> None:
        self._latest_answered_request = max(self._latest_answered_request, attempt.request)
        if (outage := self.open_outage) and attempt.request > outage.first_request:  # an older request proves nothing
            outage.last_request = latest_request
            if outage.suspected and not outage.confirmed:  # a false alarm: this host has runs of bad links
                self._failed_links_to_suspect = min(2 * self._failed_links_to_suspect, _MOST_FAILED_LINKS_TO_SUSPECT)

    def refused(self, attempt: Attempt, has_untried_links: bool, now: float) -> float:
        """Records a 429, and returns the seconds to pause."""
        is_new, retry_after = not attempt.refused_in, attempt.retry_after
        attempt.always_refused |= 0 < attempt.refused_in < self._latest_served_request and not attempt.others_on_host
        attempt.refused_in = attempt.request
        self._refusing_since = self._refusing_since if self.is_refusing else now
        self._refuses_all = self.is_refusing and not attempt.others_on_host and (is_new or not has_untried_links)
        self.is_refusing = True
        if not attempt.others_on_host and not attempt.always_refused:
            self.refusals += 1
        return min(backoff(self.refusals) if retry_after is None else retry_after, max(1.0, self.options.patience))

    def record_failure(self, attempt: Attempt, sign: HostSign, now: float) -> Outage | None:
        """Records a failed request, and returns the outage that may be to blame."""
        if not attempt.failures and not attempt.is_health_probe:
            self._first_failed_request = self._first_failed_request if self.links_failed_in_a_row else attempt.request
            self.links_failed_in_a_row += 1
        if sign == "failing" and self.links_failed_in_a_row >= _SERVER_ERRORS_TO_DISTRUST_A_HEALTH_PROBE:
            self.good_url = None  # a cache in front of the site may be what answers the health probe
        if self.outage and self.outage.covered(attempt.request):
            return self.outage
        # A host may accept https and refuse http.
        unreachable = sign == "unreachable" and _scheme(attempt.url) == _scheme(self.good_url or attempt.url)
        says_nothing = (
            attempt.request < self._latest_answered_request
            or (attempt.known_to_be_bad and not unreachable)
            or (sign == "failing" and not self.answered and not self.last_chance)
        )
        if says_nothing:
            return self.open_outage
        if not (outage := self.open_outage):
            outage, self.failed_links = Outage(now, attempt.request), 0
        self.outage, self._unreachable, self._health_probe_failed = outage, unreachable, attempt.is_health_probe
        self.failed_links += 0 if attempt.failed_within(outage) else 1
        if self.waited_for and (unreachable or self.failed_links >= self._failed_links_to_suspect):
            if not outage.suspected:
                outage.suspected = True
                outage.schedule_probe(now, self.options.patience)
            outage.confirmed |= unreachable or not self.good_url
        outage.confirmed |= outage.suspected and attempt.is_health_probe
        return outage

    def network_recovered(self, latest_request: int, now: float) -> None:
        """Ends or rechecks the host's outage, after our own network has turned out to be the cause."""
        if (outage := self.open_outage) and not outage.suspected:
            outage.last_request = latest_request
        elif outage and outage.probe_at < math.inf:
            outage.probe_at = now

    def is_hopeless(self, now: float) -> bool:
        """Returns whether the host should be given up."""
        patience, outage = self.options.patience, self.open_outage
        if self._refuses_all and patience and now - self._refusing_since >= patience:
            return True
        if self.waited_for:
            is_certain = self._health_probe_failed or not self.may_use_health_probe
            return bool(outage and outage.confirmed and is_certain and now - outage.since >= patience)
        if self.refusals >= REFUSALS:
            return True
        if outage and self.last_chance:
            return self._unreachable or self.failed_links >= SILENT_LINKS_IN_A_FINAL_RETRY
        # The silence must also outlast the retries' back-off, or a server's restart would fail all its links.
        outlasted = outage and now - outage.since >= sum(map(backoff, range(1, self.options.retries + 1)))
        return bool(outlasted) and self.failed_links >= self.silent_links_allowed


def _scheme(url: str) -> str:
    return url.partition(":")[0]
