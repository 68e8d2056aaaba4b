"""Middleware for every route: authenticates the caller, rejects cross-site forms, and adds security headers."""

import hashlib
import time
from http import HTTPStatus

import msgspec
from litestar.connection import ASGIConnection
from litestar.response.base import ASGIResponse
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from pdffleet.service.manager import Manager
from pdffleet.service.web.context import Error
from pdffleet.service.web.metrics import Metrics

_OPEN_PATHS = ("/", "/healthz", "/sign-in")  # without a sign-in, the page is only a form that asks for a token
_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
# A route's own header overrides the one here. So a response with no policy of its own is shown in a sandbox.
_HEADERS = {
    b"content-security-policy": (
        b"sandbox; default-src 'none'; img-src data:; font-src data:; style-src 'unsafe-inline'; frame-ancestors 'self'"
    ),
    b"x-content-type-options": b"nosniff",
    b"cross-origin-resource-policy": b"same-origin",  # or a page on another port could load a summary's data
    b"referrer-policy": b"same-origin",
    b"cache-control": b"no-store",
}
NO_TOKEN = Error("unauthorized", "Send a valid token, as `Authorization: Bearer TOKEN`. `pdffleet token` makes one.")
_OTHER_SITE = Error("forbidden", "This request came from another site. Use the service's own page, or a token.")


def cookie_name(service: Manager) -> str:
    """Returns a cookie name that is unique to this service, since all ports of a host share their cookies."""
    return f"pdffleet-{hashlib.sha256(bytes(service.home.root)).hexdigest()[:8]}"


class Gate:
    def __init__(self, routes: ASGIApp, service: Manager, metrics: Metrics) -> None:
        self._routes = routes
        self._service = service
        self._metrics = metrics
        self._cookie = cookie_name(service)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.monotonic()

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = {name.lower() for name, _ in message["headers"]}
                message["headers"] = [*message["headers"], *(each for each in _HEADERS.items() if each[0] not in own)]
                self._metrics.answered(scope.get("path_template", ""), message["status"], time.monotonic() - started)
            await send(message)

        await self._answerer(scope)(scope, receive, send_safely)

    def _answerer(self, scope: Scope) -> ASGIApp:
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            person = self._service.people.of_token(token)
        elif scope.get("method") not in _SAFE_METHODS and _is_from_another_site(headers):
            return _refusal(HTTPStatus.FORBIDDEN, _OTHER_SITE)
        else:
            person = self._service.people.of_session(ASGIConnection(scope).cookies.get(self._cookie, ""))
        if not person and scope["path"] not in _OPEN_PATHS:
            return _refusal(HTTPStatus.UNAUTHORIZED, NO_TOKEN)
        scope["user"] = self._service.account_of(person) if person else None
        return self._routes


def _is_from_another_site(headers: dict[str, str]) -> bool:
    """Returns whether a browser sent the request on behalf of another site.

    A browser sends Sec-Fetch-Site over TLS and on loopback, and Origin everywhere. Other programs send neither.
    """
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


def _refusal(status: HTTPStatus, error: Error) -> ASGIApp:
    headers = {"WWW-Authenticate": "Bearer"} if status == HTTPStatus.UNAUTHORIZED else {}
    return ASGIResponse(body=msgspec.json.encode(error), status_code=status, headers=headers)
