"""Helpers that give a route the service, the caller's job and the request's options."""

import contextlib
from collections.abc import Collection, Iterator
from typing import Annotated, cast
from urllib.parse import parse_qsl

import litestar
from litestar.datastructures import State
from litestar.params import Parameter
from msgspec import Struct

from pdffleet.service.accounts import Account
from pdffleet.service.job import RECORD, Job
from pdffleet.service.manager import Manager
from pdffleet.service.refusal import not_found

Request = litestar.Request[Account, None, State]
JobId = Annotated[str, Parameter(description="The job's id")]


class Error(Struct):
    """The body of an error response. `error` and `message` are as in a row."""

    error: str
    message: str


def service_of(request: Request) -> Manager:
    return cast(Manager, request.app.state["service"])


def job_of(request: Request, id: str) -> Job:
    return service_of(request).jobs.get(request.user, id)


def query_of(request: Request, without: Collection[str] = ()) -> list[tuple[str, str]]:
    """Returns the query's parameters. A name that stands alone is a switch, with the value true."""
    parameters = (
        each if b"=" in each else each + b"=true" for each in request.scope["query_string"].split(b"&") if each
    )
    return [(name, value) for name, value in pairs_in(b"&".join(parameters)) if name not in without]


def pairs_in(encoded: bytes) -> list[tuple[str, str]]:
    return parse_qsl(encoded.decode(errors="replace"), keep_blank_values=True)


@contextlib.contextmanager
def still_there(job: Job) -> Iterator[None]:
    """Turns an error into a 404 if the job was deleted while it was being read."""
    try:
        yield
    except Exception:
        if not (job.root / RECORD).exists():
            raise not_found("The job has been deleted.") from None
        raise
