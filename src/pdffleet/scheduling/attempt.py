"""The state of an unfinished task, with the history that decides whether it is retried."""

from dataclasses import dataclass, field

from pdffleet.model.cost import Cost
from pdffleet.model.outcome import Outcome
from pdffleet.model.task import Hop, Task
from pdffleet.scheduling.hosts.slot_grant import SlotGrant
from pdffleet.scheduling.outage import Outage

_MOST_OUTAGES_NOT_COUNTED = 8  # a link that meets more outages is probably what brings its server down


@dataclass(slots=True, eq=False)
class Attempt:
    task: Task
    earlier_failures: int = field(init=False)  # failures before the final retry began
    last: Outcome | None = None  # the latest failure
    failures: list[list[Outage]] = field(default_factory=list)  # for each failure, the outages that may be to blame
    refusals_not_counted: int = 0  # 429s that used no retry
    crowding_not_counted: int = 0  # timeouts blamed on our own bandwidth, which used no retry
    most_received: int = 0
    redirected_at: float = 0.0
    queued_by_redirect: bool = False
    redirect_used: bool = False
    renewals: int = 0  # how often a fresh redirect was requested because the old one seemed expired
    expired: Hop | None = None  # the redirect that is being renewed
    refused_in: int = 0  # the number of its latest request that got a 429
    always_refused: bool = False  # the link got a 429 twice, though its host served other links in between
    cost: Cost = field(default_factory=Cost)  # the sum over all tries
    losses: int = 0  # workers that died while they held the task

    # The remaining fields describe the latest try.
    request: int = 0
    started_at: float = 0.0
    asked_at: float = 0.0  # later than `started_at` if the task waited on a worker for a granted slot
    seconds: float = 0.0
    grant: SlotGrant | None = None
    ends_its_grant: bool = False
    retry_after: float | None = None
    paused_its_host: float = 0.0  # seconds
    others_on_host: int = 0
    holds_slot: bool = False
    unproven: bool = False  # the host had not answered yet, or was in an outage
    probe_of: Outage | None = None
    blamed: list[Outage] = field(default_factory=list)
    interrupted: bool = False  # this process was suspended during the try
    load_at_start: float = 0.0
    bytes_at_start: int = 0

    def __post_init__(self) -> None:
        self.earlier_failures = self.task.attempt - 1

    @property
    def host(self) -> str:
        return self.task.asked_host

    @property
    def url(self) -> str:
        return self.task.hop.url if self.task.hop else self.task.source

    @property
    def is_health_probe(self) -> bool:
        """Whether this is a health probe: a request for a link that has worked, to check that the host is up."""
        return not self.task.operations

    @property
    def own_failures(self) -> int:
        """The number of failures that count against --retries."""
        if len(self.failures) == 1 and any(outage.suspected for outage in self.failures[0]):
            return self.earlier_failures  # the outage may have ended before it could be confirmed
        confirmed = [next((outage for outage in outages if outage.confirmed), None) for outages in self.failures]
        not_counted = list(dict.fromkeys(filter(None, confirmed)))[:_MOST_OUTAGES_NOT_COUNTED]
        return self.earlier_failures + sum(outage not in not_counted for outage in confirmed)

    @property
    def known_to_be_bad(self) -> bool:
        """Whether the link failed while its host served others, so that its failures say nothing about the host."""
        return any(all(outage.over and not outage.confirmed for outage in outages) for outages in self.failures)

    def failed_within(self, outage: Outage) -> bool:
        return any(outage in outages for outages in self.failures)
