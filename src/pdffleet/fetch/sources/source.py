"""The interface that every kind of source implements."""

import enum
from dataclasses import dataclass
from typing import ClassVar

from msgspec.structs import replace

from pdffleet.errors import Failure
from pdffleet.fetch.disk import Reservation
from pdffleet.fetch.http.network import Network
from pdffleet.model.conversion import Missing, PdfFile
from pdffleet.model.outcome import Contact, Outcome, Postponed
from pdffleet.model.task import HeldOriginal, Task
from pdffleet.options.parts import AwsOptions, FetchOptions
from pdffleet.store.sinks.contract import IntermediateStore


class Reach(enum.IntEnum):
    """What a machine can read: public links, also S3, or also the client's disk. The client stages the rest."""

    PUBLIC = 1
    WITH_CREDENTIALS = 2
    CLIENT = 3


@dataclass
class MustWait(Exception):
    """The task must go back to the scheduler and continue later, so that no thread sleeps."""

    postponed: Postponed


class NotModified(Exception):
    """The source is unchanged: it still has the task's `unwanted_validator`."""


class FileChanged(Failure):
    """The file was written to or replaced while it was read, so what was read may be a mix of two versions."""

    def __init__(self) -> None:
        super().__init__("truncated", "The file changed while it was read; retry the line.", retryable=True)


@dataclass
class FetchContext:
    """The options and resources for one attempt at a source."""

    options: FetchOptions
    aws: AwsOptions
    network: Network
    intermediates: IntermediateStore
    disk: Reservation
    prefix: str  # the start of every path that the attempt may write to
    few_pages: bool  # few pages are wanted, so a part of the file may be enough


def access_to(task: Task, aws: AwsOptions) -> AwsOptions:
    """Returns the AWS options for reading the task's bytes. The job's own stored original always needs credentials."""
    return replace(aws, no_sign_request=False) if isinstance(task.cached, HeldOriginal) else aws


class Source:
    """One attempt at fetching one source. Problems with the source raise `Failure`."""

    reach: ClassVar[Reach]

    def __init__(self, task: Task, place: FetchContext) -> None:
        self.task = task
        self.place = place
        self.path = place.prefix + "source"
        self.contact = Contact()
        self.validator: str | None = None  # of what has been fetched

    @staticmethod
    def locate(given: str, base: str) -> tuple[str, str]:
        """Returns the address and the host of a source, given as it is written in a list."""
        raise NotImplementedError

    @staticmethod
    def inspect(address: str, options: FetchOptions, aws: AwsOptions) -> str:
        """Checks that a source to be staged exists and is not too large, without reading it. Returns its validator."""
        raise NotImplementedError

    def fetch(self) -> PdfFile:
        raise NotImplementedError

    def extend(self, pdf: PdfFile, missing: Missing | None) -> PdfFile:
        """Fetches the `missing` bytes of a partly fetched file, or all the rest if `missing` is None."""
        raise NotImplementedError

    def check_unchanged(self) -> None:
        """Raises `FileChanged` if the file is read in place and has changed since `fetch`."""

    def close(self) -> None:
        """Releases the connection, after the attempt's last request."""

    def describe(self, outcome: Outcome) -> None:
        """Adds the download's details, such as its status and final address, to the outcome."""
