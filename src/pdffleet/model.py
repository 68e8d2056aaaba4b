"""What travels between the ledger, the engines, the pipeline and the converter processes."""

import unicodedata
from typing import Literal, Self

from msgspec import Struct

from pdffleet.errors import ErrorCode, Failure, HostSign

Operation = Literal["ToImage", "ToText", "ToHTML"]
WarningCode = Literal["no_text", "downscaled", "missing_font", "ocr"]

OPERATIONS: tuple[Operation, ...] = ("ToImage", "ToText", "ToHTML")
BLOCK_SIZE = 64 * 1024  # the unit in which a large PDF is fetched by range
WEB_SCHEMES = ("http://", "https://", "ftp://")

WARNING_ADVICE: dict[WarningCode, str] = {
    "no_text": "A page has no text layer. If it is a scan, read it with --ocr auto.",
    "downscaled": "A page was too large for the pixel cap, so its image was scaled down.",
    "missing_font": (
        "A font is neither in the PDF nor on the machine, so text is missing. Install a CJK font "
        "(fonts-noto-cjk on Debian and Ubuntu), then run `pdffleet retry OUTPUT --only missing_font`."
    ),
    "ocr": "The text was read from the page's image, and may hold mistakes.",
}


def operation_named(word: str) -> Operation | None:
    """In any case or width, as phones and East Asian keyboards type it."""
    return _BY_LOWER_CASE.get(unicodedata.normalize("NFKC", word[:40]).lower().rstrip(".:"))


_BY_LOWER_CASE = {operation.lower(): operation for operation in OPERATIONS}


class Task(Struct, frozen=True):
    """One distinct source, with every operation still asked of it."""

    id: int
    source: str
    host: str  # empty for a file
    operations: tuple[Operation, ...]
    attempt: int = 1

    @property
    def on_web(self) -> bool:
        return self.source.startswith(WEB_SCHEMES)


class Output(Struct, frozen=True, array_like=True):
    name: str  # relative to the store that holds it, or an s3:// address
    size: int


class Result(Struct, omit_defaults=True):
    """What became of one operation."""

    operation: Operation
    error: ErrorCode | None = None
    message: str | None = None
    outputs: list[Output] = []
    warnings: list[WarningCode] = []
    snippet: str = ""


class Outcome(Struct, omit_defaults=True):
    """What became of a task."""

    task: int
    results: list[Result]
    attempts: int | None = None
    http_status: int | None = None
    final_url: str | None = None
    page_count: int | None = None
    may_pass: bool = False
    sign: HostSign = "answered"
    retry_after: float | None = None

    @classmethod
    def failed(cls, task: Task, failure: Failure) -> Self:
        return cls(
            task.id,
            [Result(operation, failure.code, failure.message) for operation in task.operations],
            attempts=task.attempt if task.host else None,
            may_pass=failure.may_pass,
            sign=failure.sign,
            retry_after=failure.retry_after,
        )


class PdfFile(Struct):
    """A PDF on this machine's disk."""

    path: str
    size: int
    start: int = 0  # stray bytes before its header
    blocks: set[int] | None = None  # where only a part was fetched: the blocks that are there


class Converting(Struct, frozen=True):
    """The options that a converter process needs."""

    pages: tuple[tuple[int, int], ...]  # inclusive ranges, from 1
    dpi: float
    width: int | None
    image_format: str
    ocr_language: str | None
    password: str | None
    font_dir: str | None
    memory: int


class Request(Struct):
    """To a converter process. It answers with `Alive`s, and a `Done` for each operation or one `Missing`."""

    pdf: PdfFile
    operations: list[Operation]
    options: Converting
    prefix: str  # each output's path is this plus the output's name


class Alive(Struct, tag=True):
    """The converter has started, or is beginning another page."""


class Done(Struct, tag=True):
    result: Result
    page_count: int | None


class Missing(Struct, tag=True):
    """PDFium asked for bytes that have not been fetched."""

    offset: int
    size: int


class Broken(Struct, tag=True):
    """The machine failed, not the PDF: a full disk, say."""

    errno: int | None
    message: str


Reply = Alive | Done | Missing | Broken
