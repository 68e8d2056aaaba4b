"""Exact counts of sources by host. Only the sample's hosts are kept by name, so memory does not grow with the job."""

from collections import Counter
from collections.abc import Iterable

from pdffleet.model.task import is_site


class Census:
    def __init__(self, sampled_hosts: Iterable[str]) -> None:
        self.named = dict.fromkeys(sampled_hosts, 0)
        self.elsewhere = 0
        self.other_sites: Counter[int] = Counter()  # by number of sources: how many unsampled sites have that many
        self.largest_other_site = (0, "")

    def add(self, host: str, sources: int) -> None:
        if host in self.named:
            self.named[host] = sources
        elif sources:
            self.elsewhere += sources
            if is_site(host):
                self.other_sites[sources] += 1
                self.largest_other_site = max(self.largest_other_site, (sources, host))

    @property
    def total(self) -> int:
        return sum(self.named.values()) + self.elsewhere

    def served_within(self, rounds: float) -> float:
        """Returns how many sources have started after so many rounds of the round-robin queue."""
        sizes = self.other_sites + Counter(self.named.values())
        return sum(min(size, rounds) * hosts for size, hosts in sizes.items())
