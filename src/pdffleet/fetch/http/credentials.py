"""Decides which requests of a download carry --header and the link's login."""

from urllib.parse import SplitResult, unquote_to_bytes, urlsplit

from pdffleet.fetch import urls
from pdffleet.model.task import Task
from pdffleet.options.parts import FetchOptions


class Credentials:
    """One download's credentials. The login goes to the link's host, as does --header unless --header-host is set."""

    def __init__(self, options: FetchOptions, task: Task) -> None:
        self._options = options
        self._link = urlsplit(task.source)
        self._own_host = task.host
        self.https_only = self._link.scheme == "https" or bool(task.hop and task.hop.https_only)

    def for_request(self, url: SplitResult, host: str) -> tuple[tuple[str, ...], bytes | None, bytes | None]:
        """Returns the headers, user name and password to send. Once sent over https, they are never sent without it."""
        is_own = host == self._own_host
        gets_headers = self._is_named(url) if self._options.header_host else is_own
        if url.scheme == "https":
            self.https_only |= is_own or gets_headers
        elif self.https_only:
            is_own = gets_headers = False
        login = self._link if is_own and not (url.username or url.password) else url
        return self._options.header if gets_headers else (), _as_bytes(login.username), _as_bytes(login.password)

    def _is_named(self, url: SplitResult) -> bool:
        name = (url.hostname or "").rstrip(".")
        name = f"[{name}]" if ":" in name else name
        return not {name, f"{name}:{urls.port_of(url)}"}.isdisjoint(self._options.header_host)


def _as_bytes(text: str | None) -> bytes | None:
    return unquote_to_bytes(text).replace(b"\0", b"") if text else None
