"""The options, as a struct for each part of the product. Beside each stands what a change of it invalidates."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct

from pdffleet.model.formats import FIXED_HTML, FORMATS, Format, Need, Operation
from pdffleet.options.types import (
    LAST_PAGE,
    Headers,
    Hosts,
    LocalPath,
    LocalPaths,
    Names,
    Pages,
    Seconds,
    Size,
    page_ranges,
)
from pdffleet.redaction import is_secret_name

WEEK = 7 * 24 * 3600

# What lines may name besides web links: the files in these folders, and with "s3://" any object. None allows all.
Readable = tuple[str, ...] | None


class Shapes(NamedTuple):
    """The option shapes the formats that have one of these needs, and `word` stands for it in their recipes.

    Recipes are stored, so a word never changes. That of a new option is empty at its default.
    """

    needs: tuple[Need, ...]
    word: Callable[[Any], str]


class About(NamedTuple):
    help: str
    value: str = ""  # what its value is called; a switch and a choice need none
    shapes: Shapes | None = None
    remedies: tuple[str, ...] = ()  # when it changes, the lines with these errors or warnings are done again
    remembered: bool = True  # for `retry`; not so a secret, or a choice to be made anew, such as to spend money
    secret: bool = False  # its value is not shown in an error


class _Part(Struct, frozen=True, kw_only=True, omit_defaults=True):
    pass


_SOME_TIME = Meta(gt=0, le=WEEK)


class JobOptions(_Part, frozen=True):
    on: Annotated[Literal["local", "aws", "ray"], About("where the work runs", remembered=False)] = "local"
    strict: Annotated[bool, About("exit 3 when a line or a page failed, or a row is outdated", remembered=False)] = (
        False
    )
    refresh: Annotated[
        bool, About("ask again for every source; redo those that changed, and the failures", remembered=False)
    ] = False
    sample: Annotated[
        Annotated[int, Meta(ge=1)] | None,
        About("do so many sources, chosen at random, and forecast the whole job", "N", remembered=False),
    ] = None
    cores: Annotated[int, Meta(ge=0, le=1024), About("converter processes here; 0 is one a core", "COUNT")] = 0

    quiet: Annotated[bool, About("show no progress", remembered=False)] = False
    log: Annotated[
        LocalPath, About("add a line with the time for each notice and failure", "FILE", remembered=False)
    ] = None
    # Not an option, but set for each round of a run.
    converts_duplicates: bool = False


class ListOptions(_Part, frozen=True):
    op: Annotated[Names, About("for bare links: text, markdown, chunks...; repeatable", "OPERATION")] = ()
    url_column: Annotated[str | None, About("the column that holds the links", "NAME")] = None
    keep: Annotated[Names, About("a column to carry into the results; repeat it for several", "NAME")] = ()
    split: Annotated[str | None, About("what stands between several links in one cell", "TEXT")] = None
    sheet: Annotated[str | None, About("of an .xlsx or .ods list (default: the first)", "NAME")] = None
    archives: Annotated[bool, About("in a folder or S3 prefix, also read inside zip, tar and WARC files")] = False
    encoding: Annotated[str, About("of a list with no byte-order mark", "NAME")] = "utf-8"

    # Not options, but set for a list that is not trusted.
    readable: Readable = None
    most_lines: int | None = None


class ConvertOptions(_Part, frozen=True):
    pages: Annotated[
        Pages,
        About(
            "1, 2-5, 1,3 or all (default: all, but 1 for ToImage)",
            "PAGES",
            Shapes(("pixels", "text", "scanned_words"), lambda o: str(page_ranges(o.pages))),
        ),
    ] = None
    dpi: Annotated[
        float,
        Meta(ge=1, le=2400),
        About("image resolution", "DPI", Shapes(("pixels",), lambda o: "" if o.width else f"{o.dpi:g}dpi")),
    ] = 150
    width: Annotated[
        Annotated[int, Meta(ge=1, le=16000)] | None,
        About("overrides --dpi", "PIXELS", Shapes(("pixels",), lambda o: f"{o.width}px" if o.width else "")),
    ] = None
    image_format: Annotated[
        Literal["png", "jpeg", "webp"], About("for ToImage", shapes=Shapes(("pixels",), lambda o: o.image_format))
    ] = "png"
    html_layout: Annotated[
        Literal["flow", "fixed"],
        About(
            "fixed looks like the page, with its text in place",
            shapes=Shapes(("pictures", "facsimile"), lambda o: "fixed" if o.html_layout == "fixed" else ""),
        ),
    ] = "flow"
    drop_running: Annotated[
        bool,
        About(
            "leave out running heads, footers, page and line numbers, and watermarks",
            shapes=Shapes(("reflow",), lambda o: "drop-running" if o.drop_running else ""),
        ),
    ] = False
    page_marks: Annotated[
        bool,
        About(
            "a form feed between ToText's pages",
            shapes=Shapes(("page_breaks",), lambda o: "page-marks" if o.page_marks else ""),
        ),
    ] = False
    figures: Annotated[
        bool,
        About(
            "pictures become files, which Markdown and JSON link to",
            shapes=Shapes(("figures",), lambda o: "figures" if o.figures else ""),
        ),
    ] = False
    chunk_size: Annotated[
        int,
        Meta(ge=50, le=1_000_000),
        About("the most characters in a chunk", "COUNT", Shapes(("chunks",), lambda o: f"{o.chunk_size}-characters")),
    ] = 2000
    # Unless it is forced, OCR shapes only the results that met a page whose text falls short: see `ocr_mode`.
    ocr: Annotated[
        Literal["off", "auto", "force"],
        About(
            "read scans and garbled pages, or every page, with Tesseract",
            shapes=Shapes(
                ("text", "scanned_words"), lambda o: f"ocr-force-{o.ocr_language}" if o.ocr == "force" else ""
            ),
        ),
    ] = "off"
    ocr_language: Annotated[
        str,
        Meta(pattern=r"^\w[\w+/]*$"),
        About("such as deu or eng+fra", "CODE", Shapes(("scanned_words",), lambda o: o.ocr_language)),
    ] = "eng"
    password: Annotated[
        str | None, About("for locked PDFs", "TEXT", remedies=("password_required",), remembered=False, secret=True)
    ] = None
    font_dir: Annotated[
        LocalPath,
        About(
            "fonts to use in place of the system's",
            "FOLDER",
            Shapes(("pixels", "text", "scanned_words"), lambda o: str(o.font_dir)),
        ),
    ] = None
    convert_timeout: Annotated[
        Seconds, _SOME_TIME, About("for one page", "SECONDS", remedies=("convert_timeout", "failed_pages"))
    ] = 60
    convert_memory: Annotated[
        Size,
        Meta(ge=200_000_000, le=10**15),
        About("for one converter process", "SIZE", remedies=("convert_crash", "failed_pages")),
    ] = 10**9

    # Not options, but where a worker has put the client's files.
    font_copy: str | None = None
    language_folder: str | None = None
    # Not an option, but set once the job's list is known: it has an operation that needs OCR without --ocr.
    list_needs_ocr: bool = False

    @property
    def needs_tesseract(self) -> bool:
        return self.ocr != "off" or self.list_needs_ocr

    @property
    def font_folder(self) -> str | None:
        return self.font_copy or self.font_dir

    def pages_of(self, operation: Operation) -> str:
        """Returns the pages that the operation converts, as --pages writes them."""
        return self.pages or ("1" if FORMATS[operation].is_image else "all")

    def page_ranges(self, operation: Operation) -> tuple[tuple[int, int], ...]:
        return page_ranges(self.pages_of(operation))

    def pages_wanted(self, operation: Operation, page_count: int = LAST_PAGE) -> int:
        """Counts the pages that the operation converts of a PDF with so many. A page in two ranges counts once."""
        wanted = counted_to = 0
        for first, last in self.page_ranges(operation):
            before, counted_to = max(counted_to, first - 1), max(counted_to, min(last, page_count))
            wanted += max(0, counted_to - before)
        return wanted

    def format_of(self, operation: Operation) -> Format:
        return FIXED_HTML if operation == FIXED_HTML.name and self.html_layout == "fixed" else FORMATS[operation]

    @property
    def ocr_mode(self) -> str:
        """Returns the language of OCR, or "off"."""
        return "off" if self.ocr == "off" else self.ocr_language


class FetchOptions(_Part, frozen=True):
    timeout: Annotated[Seconds, _SOME_TIME, About("for one download", "SECONDS")] = 120
    stall_timeout: Annotated[Seconds, _SOME_TIME, About("for a connect or a stall", "SECONDS")] = 15
    retries: Annotated[int, Meta(ge=0, le=100), About("for temporary failures", "COUNT")] = 2
    patience: Annotated[
        Seconds, Meta(ge=0, le=WEEK), About("to wait for a host that answered before, or for the network", "SECONDS")
    ] = 300
    per_host: Annotated[int, Meta(ge=1), About("downloads in flight to one host, over all workers", "COUNT")] = 6
    rate: Annotated[Annotated[float, Meta(ge=0.001)] | None, About("requests a second to one host", "COUNT")] = None
    max_size: Annotated[
        Size, Meta(ge=1, le=10**15), About("decoded bytes of one PDF", "SIZE", remedies=("too_large",))
    ] = 500_000_000
    respect_robots: Annotated[bool, About("obey each site's robots.txt", remedies=("address_refused",))] = False
    user_agent: Annotated[str | None, About("in place of pdffleet's own", "TEXT")] = None
    header: Annotated[Headers, About("sent to the link's own host only; repeatable", "'NAME: VALUE'", secret=True)] = ()
    header_host: Annotated[
        Hosts, About("send --header to this host instead; repeatable", "HOST[:PORT]", secret=True)
    ] = ()
    proxy: Annotated[str | None, About("an http, https or socks5h proxy", "URL", secret=True)] = None
    ca_bundle: Annotated[LocalPath, About("certificates to trust, as PEM", "FILE", remedies=("tls",))] = None
    insecure: Annotated[bool, About("do not check certificates or renegotiation", remedies=("tls",))] = False
    allow_private: Annotated[
        bool | None,
        About(
            "any link may reach private addresses (default: private links; none on AWS)",
            remedies=("address_refused",),
        ),
    ] = None

    # Not options, but worked out from them.
    ca_pem: str | None = None  # the text of `ca_bundle`, which has to reach other machines
    private_by_default: bool = True  # a line whose own address is private may reach it; not so on AWS
    readable: Readable = None

    @property
    def private_allowed(self) -> bool | None:
        """Tells whether lines may reach private addresses. None means that each line's own address decides."""
        return self.allow_private if self.private_by_default else bool(self.allow_private)


def credential_among(headers: Iterable[str]) -> str | None:
    """Returns the name of the first header that carries a login, a cookie, a key or a token."""
    for name, _, value in (header.partition(":") for header in headers):
        if value.strip() and (is_secret_name(name) or value.lower().split()[0] in ("bearer", "basic")):
            return name
    return None


class OutputOptions(_Part, frozen=True):
    prune: Annotated[bool, About("afterwards, delete the outputs made under other options", remembered=False)] = False
    pack: Annotated[bool, About("put the outputs into tar shards")] = False
    keep_in_s3: Annotated[
        bool, About("on AWS, leave the outputs in S3, with signed links in the summary", remembered=False)
    ] = False
    store: Annotated[str | None, About("write the outputs there", "s3://BUCKET/PREFIX", remembered=False)] = None

    # Not an option, but noted in the ledger.
    job_tag: str = ""  # keeps the job's objects apart from those of others in the same store

    @property
    def destination(self) -> str:
        """Stands for where and how outputs are stored. It is kept in ledgers, so it never changes."""
        place = "cluster" if self.keep_in_s3 else (self.store or "").rstrip("/")
        return f"{place}#" if self.pack else place

    @property
    def are_objects(self) -> bool:
        """Each output ends as an object of its own in S3."""
        return self.keep_in_s3 or bool(self.store and not self.pack)


class AwsOptions(_Part, frozen=True):
    cluster: Annotated[str, Meta(pattern=r"^[a-z0-9][a-z0-9-]{0,19}$"), About("a-z, 0-9 and -, up to 20", "NAME")] = (
        "default"
    )
    region: Annotated[str | None, About("default: AWS_REGION, the profile's, or us-east-1", "NAME")] = None
    profile: Annotated[str | None, About("an AWS profile", "NAME")] = None
    endpoint_url: Annotated[str | None, About("of a compatible service", "URL")] = None
    no_sign_request: Annotated[
        bool, About("read s3:// sources without credentials", remedies=("http_error", "connection"))
    ] = False
    requester_pays: Annotated[
        bool, About("pay for reading s3:// sources in requester-pays buckets", remedies=("http_error",))
    ] = False
    bucket: Annotated[str | None, About("an existing bucket", "NAME")] = None
    instance_profile: Annotated[str | None, About("an existing one, such as LabInstanceProfile", "NAME")] = None
    subnet: Annotated[str | None, About("default: one of the default VPC", "ID")] = None


class FleetOptions(_Part, frozen=True):
    n: Annotated[int, Meta(ge=1), About("distinct PDFs a worker is started for", "N")] = 300
    terminate: Annotated[bool, About("shut the cluster down once its jobs are done", remembered=False)] = False
    max_workers: Annotated[int, Meta(ge=1, le=1000), About("workers, over all jobs", "COUNT")] = 7
    instance_type: Annotated[str, About("of the manager and the workers", "TYPE")] = "t3.micro"
    ami: Annotated[str | None, About("default: the current Amazon Linux 2023", "ID")] = None
    spot: Annotated[bool, About("use Spot workers")] = False
    dry_run: Annotated[bool, About("print what would be made, and an estimated cost", remembered=False)] = False
    idle_timeout: Annotated[Seconds, Meta(ge=1, le=WEEK), About("until an idle cluster stops", "SECONDS")] = 600
    lease: Annotated[Seconds, Meta(ge=6, le=600), About("until a silent manager counts as dead", "SECONDS")] = 60

    # Not an option, but noted in a cloud job.
    workers_read_s3: bool = False


class RayOptions(_Part, frozen=True):
    ray_address: Annotated[str | None, About("default: RAY_ADDRESS, or a new local Ray", "ADDRESS")] = None


def _of_service(help: str, value: str = "") -> About:
    return About(help, value, remembered=False)


_AT_LEAST_ONE = Meta(ge=1)


class ServiceOptions(_Part, frozen=True):
    listen: Annotated[str, _of_service("where to take requests", "HOST:PORT")] = "127.0.0.1:8080"
    allow_paths: Annotated[
        LocalPaths, _of_service("lines may name the files in this folder; repeatable", "FOLDER")
    ] = ()
    allow_s3: Annotated[bool, _of_service("lines may name S3 objects, read with the server's credentials")] = False
    max_upload: Annotated[Size, _AT_LEAST_ONE, _of_service("of one request's files", "SIZE")] = 500_000_000
    max_lines: Annotated[int, _AT_LEAST_ONE, _of_service("of one job", "COUNT")] = 1_000_000
    max_jobs: Annotated[int, _AT_LEAST_ONE, _of_service("that one person may have running or waiting", "COUNT")] = 20
    max_requests: Annotated[
        int, _AT_LEAST_ONE, _of_service("one person's conversions, uploads and exports at once", "COUNT")
    ] = 64
    max_disk: Annotated[Size, _AT_LEAST_ONE, _of_service("that one person's jobs may take", "SIZE")] = 20_000_000_000


class Options(Struct, frozen=True, kw_only=True):
    """Each part is annotated with its title in the help."""

    job: Annotated[JobOptions, "job"] = JobOptions()
    list: Annotated[ListOptions, "list"] = ListOptions()
    convert: Annotated[ConvertOptions, "conversion"] = ConvertOptions()
    fetch: Annotated[FetchOptions, "downloads"] = FetchOptions()
    output: Annotated[OutputOptions, "outputs"] = OutputOptions()
    aws: Annotated[AwsOptions, "AWS account"] = AwsOptions()
    fleet: Annotated[FleetOptions, "AWS fleet"] = FleetOptions()
    ray: Annotated[RayOptions, "Ray"] = RayOptions()
    service: Annotated[ServiceOptions, "service"] = ServiceOptions()
