"""The exceptions: errors that end a command, and failures that affect only one line of the list."""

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
    "internal_error",
]

HostSign = Literal[
    "answered",
    "throttled",  # the host asked us to slow down
    "failing",  # the host answered 5xx
    "silent",  # the host accepted the request and sent nothing, which may be the fault of that one link
    "unreachable",  # DNS or the connection failed
]

ERROR_LOG = "errors.log"  # in the job's folder


class PdffleetError(Exception):
    """The base class of errors that end a command. The message names the cause and the remedy."""

    exit_code = 1


class RunError(PdffleetError):
    """The job could not go on. Finished work is kept."""


class CredentialsError(RunError):
    """The AWS credentials have expired or are not valid. The remaining lines stay waiting, and do not fail."""


class UsageError(PdffleetError):
    """A wrong option, or a list that cannot be used."""

    exit_code = 2


class ConversionError(PdffleetError):
    """A bad link or PDF in `convert_pdf`. `code` is the error code that a row would have as its `error`."""

    def __init__(self, code: ErrorCode, message: str, http_status: int | None = None, retryable: bool = False) -> None:
        super().__init__(code, message, http_status, retryable)  # pickle rebuilds the exception from these
        self.code = code
        self.message = message
        self.http_status = http_status
        self.retryable = retryable

    def __str__(self) -> str:
        return self.message


class Failure(Exception):
    """A bad line, link or PDF. It becomes a failed row, and the job goes on."""

    def __init__(
        self,
        code: ErrorCode,
        message: str,
        retryable: bool = False,
        sign: HostSign | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(code, message, retryable, sign, retry_after)  # pickle rebuilds the exception from these
        self.code = code
        self.message = message
        self.retryable = retryable
        self.sign = sign  # the host's state; if set, it overrides what the response suggests
        self.retry_after = retry_after

    def reworded(self, message: str, code: ErrorCode | None = None) -> "Failure":
        return Failure(code or self.code, message, self.retryable, self.sign, self.retry_after)

    def __str__(self) -> str:
        return self.message


def internal_error(error: Exception) -> tuple[Failure, str]:
    """Returns the failure for the row and the traceback for the log, for a bug in pdffleet itself."""
    import traceback  # imported late, because every process loads this module at its start

    message = (
        f"pdffleet itself failed on this line ({type(error).__name__}); the PDF may be fine. "
        f"Please report it, with the traceback in {ERROR_LOG}."
    )
    return Failure("internal_error", message), "".join(traceback.format_exception(error, limit=-30))[-8000:]
