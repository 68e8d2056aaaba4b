"""Name look-ups with a time limit. They are ours, not curl's, so that the guard sees every answer."""

import functools
import socket
import threading
import time
from concurrent.futures import Future

from cachetools import TTLCache

from pdffleet.errors import Failure

_ANSWER_SECONDS = 60
_MOST_NAMES = 4096
_SECONDS_BETWEEN_DOUBTS = 1
_OPTIONAL_LOOKUP_SECONDS = 2


@functools.lru_cache(maxsize=_MOST_NAMES)
def literal(name: str) -> str | None:
    """Returns the address that `name` spells, in any notation (127.1, 0x7f000001), or None for a real name."""
    if ":" in name:
        return name
    try:
        return socket.inet_ntoa(socket.inet_aton(name.rstrip(".")))
    except OSError:
        return None


class Resolver:
    """Each look-up has a thread of its own, so a slow one holds up only those who wait for that name."""

    def __init__(self) -> None:
        self._lookups: TTLCache[str, Future[list[str]]] = TTLCache(_MOST_NAMES, _ANSWER_SECONDS)
        self._unknown: TTLCache[str, bool] = TTLCache(_MOST_NAMES, _ANSWER_SECONDS)
        self._lock = threading.Lock()
        self._doubt_at = 0.0

    def resolve(self, name: str, seconds: float) -> list[str]:
        try:
            return self._lookup(name).result(seconds)
        except TimeoutError:
            self._doubt_the_resolver()
            message = f"Looking up {name} took over {seconds:.3g} s; its name servers may be down."
        except socket.gaierror as error:
            if error.errno == socket.EAI_AGAIN:
                self._doubt_the_resolver()
                message = f"The name {name} could not be looked up; check the connection, or retry later."
            else:
                message = f"The name {name} does not exist; the site may be gone, or the link misspelled."
        raise Failure("dns", message, retryable=True, sign="unreachable")

    def resolve_if_known(self, name: str, seconds: float) -> list[str]:
        """Returns no address for a name that only a proxy may know. A machine behind one may have no DNS at all."""
        with self._lock:
            if name in self._unknown:
                return []
        try:
            return self._lookup(name).result(min(seconds, _OPTIONAL_LOOKUP_SECONDS))
        except (TimeoutError, socket.gaierror):
            with self._lock:
                self._unknown[name] = True
            return []

    def _doubt_the_resolver(self) -> None:
        """Forgets the answers, since they would make the network look well while all other names fail."""
        with self._lock:
            if time.monotonic() >= self._doubt_at:
                self._doubt_at = time.monotonic() + _SECONDS_BETWEEN_DOUBTS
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
