"""The results and reports that a worker sends back."""

from collections.abc import Iterable, Sequence
from typing import Self

from msgspec import Struct, field, json

from pdffleet.errors import ErrorCode, Failure, HostSign
from pdffleet.model.cost import Cost
from pdffleet.model.formats import FORMATS, Operation
from pdffleet.model.task import CutDownload, HeldOriginal, Hop, PageRun, Ranges, Recheck, Task
from pdffleet.model.version import Version
from pdffleet.model.warnings import WarningCase, code_of

PageStarts = tuple[tuple[int, int], ...]  # each page's number, and the byte at which it starts


class StoredFile(Struct, frozen=True, array_like=True, omit_defaults=True):
    name: str  # in the sink that holds it; SHARD#MEMBER if it is packed
    size: int
    checksum: int | None = None  # CRC-32, which tells our file from one that somebody has edited
    offset: int | None = None  # in its shard
    pages: PageStarts = ()  # page offsets, for a text that has no page marks

    @property
    def is_packed(self) -> bool:
        return self.offset is not None

    @property
    def container(self) -> str:
        """The name of the file that holds its bytes."""
        return self.name.rpartition("#")[0] if self.is_packed else self.name


decode_outputs = json.Decoder(list[StoredFile]).decode


def encode_outputs(outputs: list[StoredFile]) -> str:
    return json.encode(outputs).decode()


def pages_by_code(by_case: Iterable[tuple[str, list[int]]]) -> dict[str, list[int]]:
    """Returns each warning code's pages, merging the cases of one code as a result row does."""
    pages: dict[str, set[int]] = {}
    for case, numbers in by_case:
        pages.setdefault(code_of(case), set()).update(numbers)
    return {code: sorted(numbers) for code, numbers in pages.items()}


class Result(Struct, omit_defaults=True):
    """The result of one operation on one source."""

    operation: Operation
    error: ErrorCode | None = None
    message: str | None = None
    outputs: list[StoredFile] = []
    warnings: list[WarningCase] = []
    snippet: str = ""
    failed_pages: list[int] = []
    warning_pages: dict[WarningCase, list[int]] = {}  # lacks the warnings that an earlier release gave
    scanned_pages: list[int] | None = None  # None where no page was read, as for an image
    language: str | None = None  # of its text
    chunk_ids: str | None = None  # with spaces between them

    @classmethod
    def of_page(cls, operation: Operation, number: int, warnings: Iterable[WarningCase]) -> Self:
        """Returns one page's result. A placeholder is a fault of the whole document, so it names no page."""
        pages = {case: [] if case == "placeholder" else [number] for case in warnings}
        return cls(operation, warnings=list(pages), warning_pages=pages)

    @classmethod
    def combine(cls, parts: Sequence[Self]) -> Self:
        """Merges the results for consecutive groups of pages. The whole is an error only if every part is."""
        operation, delivered = parts[0].operation, [part for part in parts if not part.error]
        failed_pages = [page for part in parts for page in part.failed_pages]
        if not delivered:
            return cls(operation, parts[0].error, parts[0].message, failed_pages=failed_pages)
        pages: dict[WarningCase, list[int]] = {}
        for part in delivered:
            for case in part.warnings:
                pages.setdefault(case, []).extend(part.warning_pages.get(case, ()))
        unknown = {case for part in delivered for case in part.warnings if case not in part.warning_pages}
        pages.pop("failed_pages", None)  # so that it comes last
        if failed_pages:
            pages["failed_pages"] = failed_pages
        scanned = [part.scanned_pages for part in delivered if part.scanned_pages is not None]
        return cls(
            operation,
            outputs=[output for part in delivered for output in part.outputs],
            warnings=list(pages),
            snippet=next((part.snippet for part in delivered if part.snippet), ""),
            failed_pages=failed_pages,
            warning_pages={case: numbers for case, numbers in pages.items() if case not in unknown},
            scanned_pages=[page for numbers in scanned for page in numbers] if scanned else None,
        )

    @property
    def depends_on_ocr(self) -> bool:
        """Whether OCR options could change this result, which is so only for text with missing or garbled pages.

        A searchable PDF does not count: it uses OCR in any mode, and its recipe already includes the language.
        """
        falls_short = any(code_of(case) in ("no_text", "garbled_text", "ocr") for case in self.warnings)
        return falls_short and "text" in FORMATS[self.operation].needs


class Outcome(Struct, omit_defaults=True, tag=True):
    """A task's outcome. It is stored in cloud jobs' journals, so a new field needs a default."""

    task: int
    results: list[Result]
    attempts: int | None = None
    http_status: int | None = None
    final_url: str | None = None
    file_name: str | None = None  # that the server gave
    page_count: int | None = None
    version: Version | None = None  # of the PDF, where one came
    unchanged: list[Operation] = []  # their results stay valid, since the source is still the same version
    duplicates: list[Operation] = []  # that were left to another task with the same bytes
    from_original: bool = False  # the job's stored original was read instead of the source
    retryable: bool = field(default=False, name="may_pass")
    host: str | None = None  # the host actually contacted, if a redirect led away from the link's host
    final_retry_at: float | None = field(default=None, name="look_again_at")  # from then on, it gets one more try
    run: PageRun | None = None  # it is only for these pages of a long document
    page_models: StoredFile | None = None  # what that run has left in the intermediate store
    document_key: str | None = field(default=None, name="document")  # of the long document that it completes
    tracebacks: list[str] = []
    spent: list[str] = []  # files in the intermediate store that are no longer needed
    cost: Cost = Cost()  # of all its attempts

    @property
    def operations(self) -> list[Operation]:
        """Every operation that the outcome accounts for: unchanged, duplicate or with a result."""
        return [*self.unchanged, *self.duplicates, *(result.operation for result in self.results)]

    @classmethod
    def failed(cls, task: Task, failure: Failure) -> Self:
        results = [Result(operation, failure.code, failure.message) for operation in task.operations]
        return cls(task.id, results, attempts=task.attempt if task.host else None, retryable=failure.retryable)

    @classmethod
    def not_modified(cls, task: Task) -> Self:
        assert isinstance(task.cached, Recheck)
        return cls(task.id, [], version=task.cached.version, unchanged=list(task.operations))

    @classmethod
    def not_fetched(cls, task: Task, failure: Failure) -> Self:
        """Returns a failed fetch's outcome.

        If only a stored original failed, it is empty, so the source is tried next.
        """
        return cls(task.id, []) if isinstance(task.cached, HeldOriginal) else cls.failed(task, failure)


def size_of_outputs(outcomes: Iterable[Outcome]) -> int:
    return sum(file.size for outcome in outcomes for result in outcome.results for file in result.outputs)


class Postponed(Struct, tag=True):
    """A download that must wait for a slot at `hop.host`."""

    hop: Hop
    seconds: float = 0  # the minimum wait
    disk_is_short: bool = False


class Split(Struct, tag=True):
    """A long PDF that waits in the intermediate store to be converted in these runs of pages."""

    runs: list[PageRun]
    download: Outcome  # with only the results that need no pages
    operations: tuple[Operation, ...]  # that are left for the runs


class Transfer(Struct):
    received: int
    expected: int | None
    seconds: float
    timed_out: bool


class Contact(Struct, omit_defaults=True, tag=True):
    """What a download attempt revealed about its host."""

    sign: HostSign | None = None  # None where nothing was requested
    url: str | None = None
    retry_after: float | None = None
    crawl_delay: float = 0
    ranges: Ranges | None = None  # where something new was learnt
    host_is_public: bool = False  # it has a public address
    transfer: Transfer | None = None
    cut: CutDownload | None = None
    seconds: float = 0  # how long it held its slot, where a remote scheduler cannot measure that


class AttemptReport(Struct, tag=True):
    end: Outcome | Postponed | Split
    contact: Contact = field(default_factory=Contact)
    cost: Cost = Cost()

    @property
    def results(self) -> list[Result]:
        end = self.end.download if isinstance(self.end, Split) else self.end
        return end.results if isinstance(end, Outcome) else []


class WorkerLost(Struct, tag=True):
    """A notice that the worker that had the task died."""


class HandedBack(Struct, tag=True):
    """A notice that the task was returned undone, through no fault of its own."""


TaskEvent = Contact | AttemptReport | WorkerLost | HandedBack
