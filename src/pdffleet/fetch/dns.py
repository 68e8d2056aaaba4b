"""Name look-ups with a time limit. They are ours, not curl's, so that the guard sees every answer."""

import functools
import socket
import threading
import time
from collections import OrderedDict
from concurrent.futures import Future

from pdffleet.errors import Failure

_ANSWER_SECONDS = 60
_MOST_NAMES = 4096


@functools.lru_cache(maxsize=_MOST_NAMES)
def literal(name: str) -> str | None:
    """The address that `name` spells, in any notation (127.1, 0x7f000001), or None for a real name."""
    if ":" in name:
        return name
    try:
        return socket.inet_ntoa(socket.inet_aton(name.rstrip(".")))
    except OSError:
        return None


class Resolver:
    """Each look-up has a thread of its own, so a slow one holds up only those who wait for that name."""

    def __init__(self) -> None:
        self._lookups: OrderedDict[str, tuple[float, Future[list[str]]]] = OrderedDict()
        self._lock = threading.Lock()

    def resolve(self, name: str, seconds: float) -> list[str]:
        try:
            return self._lookup(name).result(seconds)
        except TimeoutError:
            message = f"Looking up {name} took over {seconds:.3g} s; its name servers may be down."
        except socket.gaierror as error:
            if error.errno == socket.EAI_AGAIN:
                message = f"The name {name} could not be looked up; check the connection, or retry later."
            else:
                message = f"The name {name} does not exist; the site may be gone, or the link misspelled."
        raise Failure("dns", message, may_pass=True, sign="silent")

    def _lookup(self, name: str) -> Future[list[str]]:
        with self._lock:
            started, lookup = self._lookups.get(name, (0.0, None))
            if lookup is None or (
                lookup.done() and (lookup.exception() or time.monotonic() > started + _ANSWER_SECONDS)
            ):
                lookup = Future()
                self._lookups[name] = (time.monotonic(), lookup)
                if len(self._lookups) > _MOST_NAMES:
                    self._lookups.popitem(last=False)
                threading.Thread(target=_ask, args=(name, lookup), name="dns", daemon=True).start()
            return lookup


def _ask(name: str, lookup: Future[list[str]]) -> None:
    try:
        answers = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
        lookup.set_result(list(dict.fromkeys(str(answer[4][0]) for answer in answers)))
    except (OSError, UnicodeError) as error:
        lookup.set_exception(error if isinstance(error, socket.gaierror) else socket.gaierror(str(error)))
