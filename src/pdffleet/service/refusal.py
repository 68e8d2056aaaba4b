"""The exception for a request that the service rejects."""

from http import HTTPStatus

from pdffleet.errors import PdffleetError


class Refusal(PdffleetError):
    """A rejected request. `error` is a code for programs, and `message` names the cause and the remedy."""

    def __init__(self, status: HTTPStatus, error: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.error = error


def too_large(message: str) -> Refusal:
    return Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "too_large", message)


def too_many(message: str) -> Refusal:
    return Refusal(HTTPStatus.TOO_MANY_REQUESTS, "too_many", message)


def not_found(message: str) -> Refusal:
    return Refusal(HTTPStatus.NOT_FOUND, "not_found", message)
