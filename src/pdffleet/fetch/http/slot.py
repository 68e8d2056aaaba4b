"""A download's slot: the scheduler's permission to send requests to one host.

A request that the slot does not cover, such as a redirect to another host, raises `MustWait` to get a new slot.
"""

from collections.abc import Sequence
from typing import NoReturn

from msgspec.structs import replace

from pdffleet.errors import Failure
from pdffleet.fetch import diagnose
from pdffleet.fetch.http import robots, validators
from pdffleet.fetch.http.exchange import Receiver, Response, VersionChanged
from pdffleet.fetch.http.session import USER_AGENT, Session
from pdffleet.fetch.sources.source import FetchContext, MustWait, NotModified
from pdffleet.model.outcome import Contact, Postponed
from pdffleet.model.task import Hop, Task
from pdffleet.model.version import Version

_DISK_WAIT_SECONDS = 1.0


class Slot:
    def __init__(self, task: Task, place: FetchContext, contact: Contact) -> None:
        self.session = Session(place.network, place.options, task)
        self.first_hop = self.hop = self.session.first_hop
        self.task = task
        self.place = place
        self.contact = contact
        self._requests = 0

    @property
    def has_delay(self) -> bool:
        """Whether the host has a delay between requests, in which case each request needs its own slot."""
        return bool(self.task.delay or self.contact.crawl_delay)

    def get(self, hop: Hop, receiver: Receiver, headers: Sequence[str] = (), unless: Version | None = None) -> Response:
        """Requests `hop`, following redirects on the same host. Raises `NotModified` if the version is `unless`."""
        try:
            while True:
                self.hop = hop
                self._check_slot()
                self._requests += 1
                if unless and validators.is_date(unless.validator, hop.url) and not hop.has_changed:
                    self._compare(hop, unless)
                    hop = replace(self.hop, has_changed=True)
                    continue
                condition = validators.condition(unless.validator if unless else None, hop.url)
                response = self.session.request(hop, receiver, [*headers, *condition])
                if condition and response.status == 304:
                    raise NotModified
                if not (onward := response.redirect(hop)):
                    return response
                hop = onward
        except MustWait as signal:  # the state is added here, since curl cannot be queried during a transfer
            signal.postponed.hop = self.session.with_state(signal.postponed.hop)
            raise
        except VersionChanged:  # restart at the link itself, since the redirect's target may be valid only once
            start = Hop(self.task.source, self.task.host, whole=self.first_hop.whole)
            raise MustWait(Postponed(start)) from None

    def continue_at(self, hop: Hop) -> NoReturn:
        """Raises `MustWait` to continue at `hop` in a new slot, so that retries and further ranges start there."""
        hop = replace(hop, whole=self.first_hop.whole)
        raise MustWait(Postponed(self.session.with_state(hop)))

    def reserve_disk(self, size: int) -> None:
        if size > self.place.disk.size and not self.place.disk.resize(size):
            self._wait(_DISK_WAIT_SECONDS, disk_is_short=True)

    def _compare(self, hop: Hop, known: Version) -> None:
        """Sends a HEAD request, and raises `NotModified` if the response has the known date and size."""
        response = self.session.request(hop, None, ())
        if response.good and validators.of(response) == known.validator and response.length in (None, known.size):
            raise NotModified

    def _check_slot(self) -> None:
        """Raises `MustWait` unless this slot covers the next request, by its host, robots.txt and the delay."""
        hop, options, network = self.hop, self.place.options, self.place.network
        if hop.host != self.first_hop.host:
            self._wait()
        if options.respect_robots and not hop.allowed_by_robots:
            agent, access = options.user_agent or USER_AGENT, self.session.access_to(hop)
            self.contact.crawl_delay = network.robots.crawl_delay(hop.url, hop.host, agent, access, self._read_robots)
            self.hop = replace(hop, allowed_by_robots=True)
        if self.contact.crawl_delay > self.task.delay or (self.has_delay and self._requests):
            self._wait()
        if self.has_delay and (seconds := network.seconds_too_early(hop.host, self.task.delay)):
            self._wait(seconds)

    def _wait(self, seconds: float = 0, disk_is_short: bool = False) -> NoReturn:
        raise MustWait(Postponed(self.hop, seconds, disk_is_short))

    def _read_robots(self, url: str) -> bytes:
        self._requests += 1
        try:
            response, body = self.session.read_auxiliary(url, self.hop.host, self.place.options, robots.SIZE_READ)
        except Failure as error:
            if error.code != "too_many_redirects":
                raise
            return b""  # counts as a missing file, which allows everything (RFC 9309, 2.3.1.2)
        if response.status and (failure := diagnose.of_status(response.status, response.headers)).retryable:
            raise failure
        return body
