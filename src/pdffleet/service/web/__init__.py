"""The service's HTTP application: the routes, behind the middleware that authenticates the caller.

Litestar takes msgspec structs and writes the OpenAPI description. multipart's parser streams uploads to disk.
"""

import logging
from http import HTTPStatus

from litestar import Litestar, Response
from litestar.datastructures import State
from litestar.exceptions import HTTPException
from litestar.types import ASGIApp

from pdffleet.errors import PdffleetError, UsageError
from pdffleet.service.manager import Manager
from pdffleet.service.refusal import Refusal
from pdffleet.service.web import conversions, description, downloads, jobs, page
from pdffleet.service.web.context import Error, Request
from pdffleet.service.web.gate import Gate
from pdffleet.service.web.metrics import Metrics, healthz, metrics

_LONGEST_FORM = 8192  # bytes of a sign-in or of options; uploads are streamed, under limits of their own
_API = (conversions.convert, *jobs.ROUTES, *downloads.ROUTES, metrics, healthz)


def application(service: Manager) -> ASGIApp:
    counters = Metrics(service)
    routes = Litestar(
        [*_API, description.route(_API), *page.ROUTES],
        state=State({"service": service, "metrics": counters}),
        exception_handlers={Exception: _answer_to},
        openapi_config=None,  # Litestar's own documentation pages would load scripts from other sites
        logging_config=None,
        request_max_body_size=_LONGEST_FORM,
    )
    return Gate(routes, service, counters)


def _answer_to(request: Request, error: Exception) -> Response[Error]:
    headers = {}
    if isinstance(error, Refusal):
        status, body = error.status, Error(error.error, str(error))
        headers = {"Retry-After": "1"} if status == HTTPStatus.TOO_MANY_REQUESTS else {}
    elif isinstance(error, UsageError):
        status, body = HTTPStatus.BAD_REQUEST, Error("bad_request", str(error))
    elif isinstance(error, HTTPException) and error.status_code < HTTPStatus.INTERNAL_SERVER_ERROR:
        status, headers = HTTPStatus(error.status_code), error.headers or {}
        body = Error(status.name.lower(), f"{error.detail}. /openapi.json describes the requests.")
    else:
        is_known = isinstance(error, PdffleetError | OSError)
        logging.getLogger("pdffleet").error(
            "%s failed: %s", request.route_handler.handler_name, error, exc_info=not is_known
        )
        status = HTTPStatus.SERVICE_UNAVAILABLE if is_known else HTTPStatus.INTERNAL_SERVER_ERROR
        message = "The server could not do this, and its log has the cause. Try again, or tell its operator."
        body = Error("unavailable" if is_known else "internal_error", message)
    return Response(body, status_code=status, headers=headers, media_type="application/json")
