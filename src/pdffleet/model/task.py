"""What a worker is asked to do."""

from typing import Literal

from msgspec import Struct

from pdffleet.model.formats import SEARCHABLE, Operation
from pdffleet.model.member import Member
from pdffleet.model.version import Version

# Whether a host takes a Range header. "doubted": it answered 403 both with one and without.
Ranges = Literal["unknown", "works", "refused", "doubted"]

NO_HOST = ""  # of a line that names a file


def is_site(host: str) -> bool:
    """Somebody's server, which must be treated politely. A file has no host, and a bucket's is like s3://name."""
    return bool(host) and "://" not in host


class Lead(Struct, frozen=True):
    """A landing page, and the address that it gave for its PDF. Neither holds a login."""

    page: str
    target: str


class Hop(Struct, frozen=True, omit_defaults=True):
    """Where a download goes on, after it had to wait for a host's slot."""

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
    """The start of a file whose download broke off."""

    version: str  # its ETag or date
    size: int  # of the whole file
    received: int
    pieces: tuple[str, ...]  # in the intermediate store
    landing_pages: int = 0  # between the link and the file
    disposition: bytes = b""  # its Content-Disposition header, which the replies with later parts may lack


class LongDocument(Struct, frozen=True, tag=True):
    """A PDF in the intermediate store, which is converted in runs of pages."""

    key: str  # stands for its bytes and the options, so that no other file's pages are mixed in
    page_count: int
    title: str
    language: str
    start: int  # stray bytes before its header
    sha256: str = ""

    @property
    def pdf(self) -> str:
        return f"work/{self.key}/pdf"

    def pages_from(self, first: int) -> str:
        """Where one run's page models wait to be joined."""
        return f"work/{self.key}/{first}"


class PageRun(Struct, frozen=True, tag=True):
    """Convert those of the wanted pages that lie from `first` to `last`."""

    document: LongDocument
    first: int
    last: int
    length: int


class Join(Struct, frozen=True, tag=True):
    """Write the formats that are one file, from the pages that the runs have read."""

    document: LongDocument
    parts: tuple[str, ...]  # in the intermediate store
    failed_pages: dict[Operation, list[int]]


class HeldOriginal(Struct, frozen=True, tag=True):
    """The job's own copy of the source, which is read in its place."""

    address: str  # a path on the client, or in S3
    sha256: str
    http_status: int | None  # these two are of its download
    final_url: str | None
    member: Member | None = None  # where `address` is that of a member


class Recheck(Struct, frozen=True, tag=True):
    """The results of these operations stand if the source is still this version."""

    version: Version
    operations: tuple[Operation, ...]


CachedState = HeldOriginal | Recheck


class Task(Struct, frozen=True, omit_defaults=True):
    """One distinct source, with every operation still asked of it. With none, it only asks if the host is up."""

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
        """The one that is really asked, where a redirect has led away from the link's own."""
        return self.hop.host if self.hop else self.host

    @property
    def unwanted_version(self) -> Version | None:
        """A source that still holds this version need not be fetched."""
        if isinstance(self.cached, Recheck) and set(self.operations) <= set(self.cached.operations):
            return self.cached.version
        return None

    @property
    def unwanted_validator(self) -> str | None:
        return self.unwanted_version.validator if self.unwanted_version else None

    @property
    def address(self) -> str:
        """Where its bytes are read."""
        return self.cached.address if isinstance(self.cached, HeldOriginal) else self.source

    @property
    def place(self) -> Member | None:
        """Where they lie, if `address` is that of an archive's member."""
        return self.cached.member if isinstance(self.cached, HeldOriginal) else self.member

    @property
    def staged_input(self) -> str:
        """Where the client puts a source that workers cannot reach."""
        return f"in/{self.id}"

    @property
    def needs_long_pdf(self) -> bool:
        """A join reads only page models, unless it writes a searchable PDF."""
        return isinstance(self.stage, PageRun) or SEARCHABLE.name in self.operations

    @property
    def intermediate_files(self) -> tuple[str, ...]:
        """What earlier tasks have left in the intermediate store for this one."""
        if self.stage:
            parts = self.stage.parts if isinstance(self.stage, Join) else ()
            return (self.stage.document.pdf, *parts) if self.needs_long_pdf else parts
        return self.cut.pieces if self.cut else ()
