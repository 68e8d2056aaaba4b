"""Distinguishes an outage of our own network from a run of dead hosts.

When several hosts fall silent with no answer in between, the three hosts that answered last get health probes. If they
are silent too, the network is down, and the job pauses for up to --patience.
"""

from collections.abc import Callable, Iterable

from pdffleet.scheduling.attempt import Attempt
from pdffleet.scheduling.outage import Outage

PROBE_HOSTS = 3
_FEWEST_PROBE_HOSTS = 2  # one silent host says nothing about the network
_WEIGHT_TO_ASK = 8  # probing starts after eight unknown hosts, or two that have answered, fall silent in a row
_WEIGHT_OF_A_KNOWN_HOST = 4
SECONDS_BETWEEN_CHECKS = 3.0  # so that a list of dead hosts causes few requests to the probed hosts


class NetworkWatch:
    def __init__(self, patience: float, probe_links: Iterable[tuple[str, str]]) -> None:
        self.outage: Outage | None = None  # the latest outage, which may be over
        self.gave_up = False  # the outage has outlasted --patience
        self._patience = patience
        self._probe_links = dict(probe_links)  # a link for each of the hosts that answered last
        self._silent_hosts: set[str] = set()
        self._weight = 0
        self._latest_answered_request = 0
        self._check_at = 0.0

    @property
    def open_outage(self) -> Outage | None:
        return self.outage if self.outage and not self.outage.over and not self.gave_up else None

    @property
    def is_down(self) -> bool:
        """Whether the network is down, or is being probed because it seems to be."""
        return bool(self.open_outage and self.outage and self.outage.suspected)

    @property
    def is_in_question(self) -> bool:
        return self.open_outage is not None and self._weight >= _WEIGHT_TO_ASK

    def record_answer(self, attempt: Attempt, url: str | None, latest_request: int) -> None:
        """Records an answer. `url` is the link for later health probes, or None if the host must get none."""
        self._probe_links.pop(attempt.host, None)
        if url:
            self._probe_links[attempt.host] = url
            if len(self._probe_links) > PROBE_HOSTS:
                del self._probe_links[next(iter(self._probe_links))]
        self._latest_answered_request = max(self._latest_answered_request, attempt.request)
        if self.outage and not self.outage.over and attempt.request > self.outage.first_request:
            self.outage.last_request, self.gave_up = latest_request, False

    def stop_probing(self, host: str) -> None:
        self._probe_links.pop(host, None)

    def record_failure(self, attempt: Attempt, newly_silent: bool, known: bool, now: float) -> Outage | None:
        """Records a request that got no answer, and returns the outage that may be to blame."""
        outage = self.outage
        if outage and outage.covered(attempt.request):
            return outage
        too_few = len(self._probe_links) < _FEWEST_PROBE_HOSTS and not self.open_outage
        if too_few or not self._patience or self.gave_up or attempt.request < self._latest_answered_request:
            return self.open_outage
        if not outage or outage.over:
            outage, self._weight, self._silent_hosts = Outage(now, attempt.request), 0, set()
        self.outage = outage
        if newly_silent:
            self._weight += _WEIGHT_OF_A_KNOWN_HOST if known else 1
        if attempt.host in self._probe_links and (attempt.is_health_probe or attempt.probe_of):
            self._silent_hosts.add(attempt.host)
        if self._weight >= _WEIGHT_TO_ASK and self._silent_hosts >= self._probe_links.keys():
            outage.suspected = outage.confirmed = True
        return outage

    def next_health_probe(self, now: float, is_free: Callable[[str], bool]) -> tuple[str, str] | None:
        """Returns the host and the link of a health probe that is due. Its end must be reported to `probe_ended`."""
        outage = self.open_outage
        if not outage or not self.is_in_question or now < max(outage.probe_at, self._check_at):
            return None
        # Each host is probed once. If the outage is confirmed, they are probed round-robin until it ends.
        hosts = [host for host in reversed(self._probe_links) if outage.confirmed or host not in self._silent_hosts]
        if not (hosts := list(filter(is_free, hosts))):
            self.gave_up = outage.suspected and now - outage.since >= self._patience
            return None
        host = hosts[outage.probes % len(hosts)]
        outage.suspected = True
        outage.probe_started()
        return host, self._probe_links[host]

    def probe_ended(self, outage: Outage, now: float) -> None:
        if outage.over:
            self._check_at = now + SECONDS_BETWEEN_CHECKS
        else:
            outage.schedule_probe(now, self._patience)
            self.gave_up = outage.confirmed and now - outage.since >= self._patience
