"""DNS look-ups with a timeout. They are done here, not by curl, so that the address guard sees every answer."""

import functools
import socket
import threading
import time
from concurrent.futures import Future

from cachetools import TTLCache

from pdffleet.errors import Failure

_ANSWER_SECONDS = 60  # how long an answer is cached
_MOST_NAMES = 4096
_SECONDS_BETWEEN_CLEARS = 1
_OPTIONAL_LOOKUP_SECONDS = 2  # behind a proxy, where this machine may have no DNS


@functools.lru_cache(maxsize=_MOST_NAMES)
def literal(name: str) -> str | None:
    """Returns the IP address that `name` is, in any notation (127.1, 0x7f000001), or None for a host name."""
    if ":" in name:
        return name
    try:
        return socket.inet_ntoa(socket.inet_aton(name.rstrip(".")))
    except OSError:
        return None


class Resolver:
    """A caching resolver. Each look-up has its own thread, so a slow one delays only the callers that need it."""

    def __init__(self) -> None:
        self._lookups: TTLCache[str, Future[list[str]]] = TTLCache(_MOST_NAMES, _ANSWER_SECONDS)
        self._unknown: TTLCache[str, bool] = TTLCache(_MOST_NAMES, _ANSWER_SECONDS)
        self._lock = threading.Lock()
        self._next_clear_at = 0.0

    def resolve(self, name: str, seconds: float) -> list[str]:
        try:
            return self._lookup(name).result(seconds)
        except TimeoutError:
            self._clear_answers()
            message = f"Looking up {name} took over {seconds:.3g} s; its name servers may be down."
        except socket.gaierror as error:
            if error.errno == socket.EAI_AGAIN:
                self._clear_answers()
                message = f"The name {name} could not be looked up; check the connection, or retry later."
            else:
                message = f"The name {name} does not exist; the site may be gone, or the link misspelled."
        raise Failure("dns", message, retryable=True, sign="unreachable")

    def resolve_if_known(self, name: str, seconds: float) -> list[str]:
        """Like `resolve`, but returns [] on failure: a proxy may know the name, and this machine may have no DNS."""
        with self._lock:
            if name in self._unknown:
                return []
        try:
            return self._lookup(name).result(min(seconds, _OPTIONAL_LOOKUP_SECONDS))
        except (TimeoutError, socket.gaierror):
            with self._lock:
                self._unknown[name] = True
            return []

    def _clear_answers(self) -> None:
        """Clears the cached answers, which would make the network look healthy while all other look-ups fail."""
        with self._lock:
            if time.monotonic() >= self._next_clear_at:
                self._next_clear_at = time.monotonic() + _SECONDS_BETWEEN_CLEARS
                for name in [name for name, lookup in self._lookups.items() if lookup.done()]:
                    self._lookups.pop(name, None)

    def _lookup(self, name: str) -> Future[list[str]]:
        with self._lock:
            lookup = self._lookups.get(name)
            if lookup is None or (lookup.done() and lookup.exception()):
                lookup = self._lookups[name] = Future()
                threading.Thread(target=_ask, args=(name, lookup), name="dns", daemon=True).start()
            return lookup


def _ask(name: str, lookup: Future[list[str]]) -> None:
    try:
        answers = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
        lookup.set_result(list(dict.fromkeys(str(answer[4][0]) for answer in answers)))
    except (OSError, UnicodeError) as error:
        lookup.set_exception(error if isinstance(error, socket.gaierror) else socket.gaierror(str(error)))
