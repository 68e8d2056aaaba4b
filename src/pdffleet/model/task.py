"""The tasks that are sent to workers."""

from typing import Literal

from msgspec import Struct

from pdffleet.model.formats import SEARCHABLE, Operation
from pdffleet.model.member import Member
from pdffleet.model.version import Version

# Whether a host takes a Range header. "doubted": it answered 403 both with one and without.
Ranges = Literal["unknown", "works", "refused", "doubted"]

NO_HOST = ""  # of a line that names a file


def is_site(host: str) -> bool:
    """Returns whether the host is a server that must be treated politely, rather than a local file or s3://bucket."""
    return bool(host) and "://" not in host


class Lead(Struct, frozen=True):
    """A landing page, and the address that it gave for its PDF. Neither holds a login."""

    page: str
    target: str


class Hop(Struct, frozen=True, omit_defaults=True):
    """The state from which a download continues after waiting for a slot at a host."""

    url: str
    host: str
    redirects: int = 0
    cookies: tuple[str, ...] = ()
    seconds_used: float = 0  # of --timeout
    allowed_by_robots: bool = False
    whole: bool = False  # ask for no range
    has_changed: bool = False  # a HEAD request did not show the known version
    leads: tuple[Lead, ...] = ()  # the landing pages on the way here
    private_allowed: bool | None = None  # for its line; None until the line's own address has been looked up
    https_only: bool = False  # credentials have gone over https on the way here, so none goes without it


class CutDownload(Struct, frozen=True):
    """The part of a file that was received before its download was interrupted."""

    version: str  # its ETag or date
    size: int  # of the whole file
    received: int
    pieces: tuple[str, ...]  # in the intermediate store
    landing_pages: int = 0  # between the link and the file
    disposition: bytes = b""  # its Content-Disposition header, which the replies with later parts may lack


class LongDocument(Struct, frozen=True, tag=True):
    """A PDF in the intermediate store, which is converted in runs of pages."""

    key: str  # identifies its bytes and the options, so that no other file's pages are mixed in
    page_count: int
    title: str
    language: str
    start: int  # stray bytes before its header
    sha256: str = ""

    @property
    def pdf(self) -> str:
        return f"work/{self.key}/pdf"

    def pages_from(self, first: int) -> str:
        """Returns the name under which one run's page models are stored until they are joined."""
        return f"work/{self.key}/{first}"


class PageRun(Struct, frozen=True, tag=True):
    """A task stage that converts the requested pages from `first` to `last` of a long document."""

    document: LongDocument
    first: int
    last: int
    length: int


class Join(Struct, frozen=True, tag=True):
    """A task stage that writes the single-file formats from the pages that the runs have parsed."""

    document: LongDocument
    parts: tuple[str, ...]  # in the intermediate store
    failed_pages: dict[Operation, list[int]]


class HeldOriginal(Struct, frozen=True, tag=True):
    """The job's stored copy of the source, which is read instead of fetching the source again."""

    address: str  # a path on the client, or in S3
    sha256: str
    http_status: int | None  # these two are of its download
    final_url: str | None
    member: Member | None = None  # where `address` is that of a member


class Recheck(Struct, frozen=True, tag=True):
    """A conditional request: the results of these operations stay valid if the source still has this version."""

    version: Version
    operations: tuple[Operation, ...]


CachedState = HeldOriginal | Recheck


class Task(Struct, frozen=True, omit_defaults=True):
    """One distinct source, with its remaining operations. A task with no operations is a health probe of the host."""

    id: int
    source: str
    host: str
    operations: tuple[Operation, ...]
    attempt: int = 1
    hop: Hop | None = None
    cut: CutDownload | None = None
    stage: PageRun | Join | None = None
    delay: float = 0  # the seconds that the scheduler leaves between requests to the host
    ranges: Ranges = "unknown"
    host_is_public: bool = False  # `asked_host` has had a public address, so a private one is not its own
    cached: CachedState | None = None  # what the job has of the source from earlier runs
    staged_validator: str | None = None  # of the file that the client has copied for it
    member: Member | None = None  # where the source lies in its archive

    @property
    def asked_host(self) -> str:
        """The host that is actually contacted, which differs from `host` after a redirect."""
        return self.hop.host if self.hop else self.host

    @property
    def unwanted_version(self) -> Version | None:
        """The version that need not be fetched, because every operation already has a result from it."""
        if isinstance(self.cached, Recheck) and set(self.operations) <= set(self.cached.operations):
            return self.cached.version
        return None

    @property
    def unwanted_validator(self) -> str | None:
        return self.unwanted_version.validator if self.unwanted_version else None

    @property
    def address(self) -> str:
        """The address that the bytes are read from: the stored original's, or else the source."""
        return self.cached.address if isinstance(self.cached, HeldOriginal) else self.source

    @property
    def place(self) -> Member | None:
        """The location of the bytes within their archive, if `address` names an archive member."""
        return self.cached.member if isinstance(self.cached, HeldOriginal) else self.member

    @property
    def staged_input(self) -> str:
        """The name under which the client uploads a source that workers cannot reach."""
        return f"in/{self.id}"

    @property
    def needs_long_pdf(self) -> bool:
        """Whether this stage needs the PDF itself. A join reads only page models, unless it writes a searchable PDF."""
        return isinstance(self.stage, PageRun) or SEARCHABLE.name in self.operations

    @property
    def intermediate_files(self) -> tuple[str, ...]:
        """The files that earlier tasks have left in the intermediate store for this task."""
        if self.stage:
            parts = self.stage.parts if isinstance(self.stage, Join) else ()
            return (self.stage.document.pdf, *parts) if self.needs_long_pdf else parts
        return self.cut.pieces if self.cut else ()
