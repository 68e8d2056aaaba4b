"""Whether a host is up, judged by how it has answered one job so far."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from pdffleet.errors import Failure, HostSign
from pdffleet.options.parts import FetchOptions
from pdffleet.scheduling.attempt import Attempt
from pdffleet.scheduling.hosts.throttle import backoff
from pdffleet.scheduling.outage import Outage

SILENT_LINKS = 12  # in a row, after which a host that never answered is given up
SILENT_LINKS_AT_A_LAST_LOOK = 3
REFUSALS = 20  # 429s in a row to a lone request, after which such a host is given up
_FAILED_LINKS_TO_SUSPECT = 6  # in a row, on a host that has answered; fewer are taken to be bad links
_MOST_FAILED_LINKS_TO_SUSPECT = 100
_PROBES_A_CANARY = 8
_SERVER_ERRORS_TO_DISTRUST_A_CANARY = 30


class Verdict(NamedTuple):
    """The host is given up, for now."""

    failure: Failure
    at: float
    look_again_at: float | None


@dataclass(slots=True)
class HostPolicy:
    options: FetchOptions
    answered: bool = False
    good_url: str | None = None  # a link that got an answer
    last_chance: bool = False  # it has been given up once, and has never answered
    verdict: Verdict | None = None
    outage: Outage | None = None  # the latest, which may be over
    failed_links: int = 0  # in that outage
    links_failed_in_a_row: int = 0  # which no canary ends
    refusals: int = 0  # in a row, of lone requests
    redirects_expire_since: float | None = None
    leads_to_expiring_addresses: bool = False
    is_refusing: bool = False
    _refusing_since: float = 0.0
    _refuses_all: bool = False
    _first_failed_request: int = 0
    _latest_served_request: int = 0
    _latest_answered_request: int = 0
    _failed_links_to_suspect: int = _FAILED_LINKS_TO_SUSPECT
    _unreachable: bool = False  # these two tell of the latest failure
    _canary_failed: bool = False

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
    def most_at_once(self) -> int:
        return 1 if self.last_chance and not self.answered else self.options.per_host

    @property
    def silent_links_allowed(self) -> int:
        """More than start together, so that some come from elsewhere in the list."""
        return max(SILENT_LINKS, self.options.per_host + SILENT_LINKS // 2)

    @property
    def may_use_canary(self) -> bool:
        """Where there is no connection at all, any link tells as much."""
        return bool(self.good_url) and not self._unreachable

    def canary_is_due(self, now: float) -> bool:
        """The second probe, one now and then, and the last, in case the others have met only bad links."""
        if not self.outage or not self.may_use_canary:
            return False
        return self.outage.probes % _PROBES_A_CANARY == 1 or now - self.outage.since >= self.options.patience

    def heard(self, attempt: Attempt, url: str | None, latest_request: int) -> None:
        self.answered, self.good_url = True, url or self.good_url
        if not attempt.is_canary and attempt.request > self._first_failed_request:
            self.links_failed_in_a_row = 0
        self.refusals, self.is_refusing, self._refuses_all = 0, False, False
        self._latest_served_request = max(self._latest_served_request, attempt.request)
        self.shown_alive(attempt, latest_request)

    def shown_alive(self, attempt: Attempt, latest_request: int) -> None:
        self._latest_answered_request = max(self._latest_answered_request, attempt.request)
        if (outage := self.open_outage) and attempt.request > outage.first_request:  # an older answer proves nothing
            outage.last_request = latest_request
            if outage.suspected and not outage.confirmed:  # a false alarm: this host has runs of bad links
                self._failed_links_to_suspect = min(2 * self._failed_links_to_suspect, _MOST_FAILED_LINKS_TO_SUSPECT)

    def refused(self, attempt: Attempt, has_untried_links: bool, now: float) -> float:
        """Returns the seconds to pause."""
        is_new, retry_after = not attempt.refused_in, attempt.retry_after
        attempt.always_refused |= 0 < attempt.refused_in < self._latest_served_request and not attempt.others_on_host
        attempt.refused_in = attempt.request
        self._refusing_since = self._refusing_since if self.is_refusing else now
        self._refuses_all = self.is_refusing and not attempt.others_on_host and (is_new or not has_untried_links)
        self.is_refusing = True
        if not attempt.others_on_host and not attempt.always_refused:
            self.refusals += 1
        asked = backoff(self.refusals) if retry_after is None else retry_after
        return min(asked, max(1.0, self.options.patience))

    def missed(self, attempt: Attempt, sign: HostSign, now: float) -> Outage | None:
        """Returns the outage that may be to blame."""
        if not attempt.failures and not attempt.is_canary:
            self._first_failed_request = self._first_failed_request if self.links_failed_in_a_row else attempt.request
            self.links_failed_in_a_row += 1
        if sign == "failing" and self.links_failed_in_a_row >= _SERVER_ERRORS_TO_DISTRUST_A_CANARY:
            self.good_url = None  # a cache in front of the site may be what answers it
        if self.outage and self.outage.covered(attempt.request):
            return self.outage
        # A host may well take https and refuse http.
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
        self.outage, self._unreachable, self._canary_failed = outage, unreachable, attempt.is_canary
        self.failed_links += 0 if attempt.failed_within(outage) else 1
        if self.waited_for and (unreachable or self.failed_links >= self._failed_links_to_suspect):
            if not outage.suspected:
                outage.suspected = True
                outage.schedule_probe(now, self.options.patience)
            outage.confirmed |= unreachable or not self.good_url
        outage.confirmed |= outage.suspected and attempt.is_canary
        return outage

    def forgive(self, latest_request: int, now: float) -> None:
        """Its silence was our own network's."""
        if (outage := self.open_outage) and not outage.suspected:
            outage.last_request = latest_request
        elif outage and outage.probe_at < math.inf:
            outage.probe_at = now

    def is_hopeless(self, now: float) -> bool:
        patience, outage = self.options.patience, self.open_outage
        if self._refuses_all and patience and now - self._refusing_since >= patience:
            return True
        if self.waited_for:
            is_certain = self._canary_failed or not self.may_use_canary
            return bool(outage and outage.confirmed and is_certain and now - outage.since >= patience)
        if self.refusals >= REFUSALS:
            return True
        if outage and self.last_chance:
            return self._unreachable or self.failed_links >= SILENT_LINKS_AT_A_LAST_LOOK
        # The silence must also outlast the retries' back-off, or a server's restart would cost all its links.
        outlasted = outage and now - outage.since >= sum(map(backoff, range(1, self.options.retries + 1)))
        return bool(outlasted) and self.failed_links >= self.silent_links_allowed


def _scheme(url: str) -> str:
    return url.partition(":")[0]
