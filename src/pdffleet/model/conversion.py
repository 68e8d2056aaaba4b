"""The messages between the sandbox and a converter process."""

from msgspec import Struct

from pdffleet.errors import ErrorCode
from pdffleet.model.formats import Operation
from pdffleet.model.outcome import Result
from pdffleet.model.task import Join, PageRun
from pdffleet.model.version import Metadata
from pdffleet.options.parts import ConvertOptions

BLOCK_SIZE = 64 * 1024  # the unit in which a large PDF is fetched by range
WHOLE_DOCUMENT = 0  # in place of a page number
PAGE_MODELS = ".pages"  # the extension of the file that holds parsed pages until they are written


class PdfFile(Struct, tag=True):
    """A PDF on this machine's disk."""

    path: str
    size: int
    start: int = 0  # stray bytes before its header
    blocks: set[int] | None = None  # where only a part was fetched: the blocks that are there


class Step(Struct, tag=True):
    """A notice that the converter is starting a page. If it crashes now, the crash is charged to these operations."""

    page: int
    operations: list[Operation]


class Crash(Struct):
    step: Step
    code: ErrorCode
    message: str


class Request(Struct):
    """A request to convert one PDF. The converter answers with `Step` messages, and then with one `Reply`."""

    input: PdfFile | list[str]  # for a join, the files of page models
    operations: list[Operation]
    options: ConvertOptions
    prefix: str  # each output's path is this plus the output's name
    stage: PageRun | Join | None = None
    crashes: list[Crash] = []  # steps that are not to be tried again
    long_pdf: PdfFile | None = None  # for a join that needs it

    @property
    def pdf(self) -> PdfFile:
        pdf = self.long_pdf or self.input
        assert isinstance(pdf, PdfFile)
        return pdf

    @property
    def page_ranges(self) -> list[tuple[int, int]]:
        """The pages that any of the operations wants, sorted."""
        return sorted({each for name in self.operations for each in self.options.page_ranges(name)})


class Converted(Struct, tag=True):
    results: list[Result]
    page_count: int | None
    tracebacks: list[str]
    metadata: Metadata = Metadata()


class TooLong(Struct, tag=True):
    """The reply for a PDF too long to convert at once. `runs` has the first page, last page and length of each run."""

    runs: list[tuple[int, int, int]]
    page_count: int
    title: str
    language: str
    metadata: Metadata


class Missing(Struct, tag=True):
    """The reply when PDFium needs bytes that have not been fetched."""

    offset: int
    size: int


class Broken(Struct, tag=True):
    """The reply when the machine is at fault, not the PDF: the converter could not start, or could not write."""

    errno: int | None
    message: str


Reply = Converted | TooLong | Missing
