"""How hard one host may be pressed, judged by how it has answered so far. No I/O, and no clock of its own."""

from dataclasses import dataclass

from pdffleet.model import Outcome

LONGEST_PAUSE = 60.0  # seconds, whatever Retry-After asks for
SILENT_LINKS = 12  # in a row, after which a host is given up
SILENT_LINKS_AFTER_AN_ANSWER = 30
REFUSALS = 20  # 429s in a row to a lone request, after which a host is given up
_ANSWERS_TO_SPEED_UP = 50


def backoff(failures: int) -> float:
    return min(2.0 ** min(failures - 1, 10), LONGEST_PAUSE)


@dataclass(slots=True)
class Manners:
    most: int  # downloads at once, by --per-host
    spacing: float  # seconds between starts, by --rate
    limit: int = 0  # downloads at once, for now
    not_before: float = 0.0
    answered: bool = False
    silent_links: int = 0
    refusals: int = 0
    _silent_since: float = 0.0
    _extra_spacing: float = 0.0
    _answers: int = 0

    def __post_init__(self) -> None:
        self.limit = self.most

    @property
    def doubtful(self) -> bool:
        return self.silent_links > 0 or not self.answered

    @property
    def patience(self) -> int:
        return SILENT_LINKS_AFTER_AN_ANSWER if self.answered else SILENT_LINKS

    def started(self, now: float) -> None:
        self.not_before = now + max(self.spacing, self._extra_spacing)

    def learn(self, outcome: Outcome, first_silence: bool, company: int, now: float) -> None:
        """`company` is how many other downloads from this host ran beside this one."""
        if outcome.sign == "silent":
            self._silent_since = self._silent_since if self.silent_links else now
            self.silent_links += first_silence
            return
        self.silent_links = 0
        if outcome.sign == "throttled":
            self._slow_down(outcome.retry_after, company, now)
            return
        self.answered, self.refusals = True, 0
        self._extra_spacing = self._extra_spacing * 0.95 if self._extra_spacing > 0.01 else 0.0
        self._answers += 1
        if self._answers >= _ANSWERS_TO_SPEED_UP * self.limit:
            self.limit, self._answers = min(self.most, self.limit + 1), 0

    def is_hopeless(self, retries: int, now: float) -> bool:
        """A silence must also outlast the retries' back-off, or a server's restart would cost all its links."""
        outlasted = now - self._silent_since >= sum(map(backoff, range(1, retries + 1)))
        return (self.silent_links >= self.patience and outlasted) or self.refusals >= REFUSALS

    def _slow_down(self, retry_after: float | None, company: int, now: float) -> None:
        self._answers = 0
        self.limit = max(1, min(self.limit, company))
        if not company:
            self.refusals += 1
            self._extra_spacing = min(1.0, max(0.05, self._extra_spacing * 2))
        pause = backoff(max(1, self.refusals)) if retry_after is None else min(retry_after, LONGEST_PAUSE)
        self.not_before = max(self.not_before, now + pause)
