"""What can go wrong: errors that end a command, and failures that cost one line."""

from dataclasses import dataclass
from typing import Literal

ErrorCode = Literal[
    "bad_line",
    "not_found",
    "dns",
    "connection",
    "tls",
    "timeout",
    "http_error",
    "too_many_redirects",
    "truncated",
    "too_large",
    "address_refused",
    "not_pdf",
    "corrupt_pdf",
    "password_required",
    "no_such_page",
    "convert_timeout",
    "convert_crash",
]

# What an attempt showed of its host: it replied, it could not be reached, or it asked us to slow down.
HostSign = Literal["answered", "silent", "throttled"]


class PdffleetError(Exception):
    """Ends a command. The message names the cause and the remedy."""

    exit_code = 1


class RunError(PdffleetError):
    """The job could not go on. Finished work is kept."""


class UsageError(PdffleetError):
    """A wrong option, or a list that cannot be used."""

    exit_code = 2


@dataclass(eq=False)
class Failure(Exception):
    """A bad line, link or PDF. It becomes a row, and the job goes on."""

    code: ErrorCode
    message: str
    may_pass: bool = False
    sign: HostSign = "answered"
    retry_after: float | None = None

    def __str__(self) -> str:
        return self.message
