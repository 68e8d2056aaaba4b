"""Declares the options, in one struct for each part of the product, with the results that each option affects."""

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

# The folders that lines may read besides web links. The entry "s3://" allows any S3 object. None allows everything.
Readable = tuple[str, ...] | None


class Effect(NamedTuple):
    """An option's effect on outputs: it affects the formats that have one of `needs`.

    `word` returns the option's part of a recipe, the string that identifies the settings of a result. Ledgers store
    recipes, so a word must never change, and a new option's word must be empty at its default.
    """

    needs: tuple[Need, ...]
    word: Callable[[Any], str]


class About(NamedTuple):
    """The annotation that makes a struct field an option."""

    help: str
    value: str = ""  # the value's name in --help; switches and choices need none
    effect: Effect | None = None
    remedies: tuple[str, ...] = ()  # changing the option redoes the lines with these errors or warnings
    remembered: bool = (
        True  # whether `retry` reuses it; false for passwords and per-run choices, such as spending money
    )
    secret: bool = False  # its value is not shown in an error


class _Part(Struct, frozen=True, kw_only=True, omit_defaults=True):
    pass


_POSITIVE_TIME = Meta(gt=0, le=WEEK)


class JobOptions(_Part, frozen=True):
    on: Annotated[Literal["local", "aws", "ray"], About("where the work runs", remembered=False)] = "local"
    strict: Annotated[bool, About("exit 3 if a line or page failed, or a row is outdated", remembered=False)] = False
    refresh: Annotated[bool, About("check every source again, and redo changed and failed ones", remembered=False)] = (
        False
    )
    sample: Annotated[
        Annotated[int, Meta(ge=1)] | None,
        About("convert N random sources, and forecast the whole job", "N", remembered=False),
    ] = None
    cores: Annotated[int, Meta(ge=0, le=1024), About("converter processes; 0 means one per core", "COUNT")] = 0

    quiet: Annotated[bool, About("show no progress", remembered=False)] = False
    log: Annotated[
        LocalPath, About("append timestamped notices and failures to this file", "FILE", remembered=False)
    ] = None
    # Internal: set in a run's last round, where duplicates no longer wait to share a result.
    converts_duplicates: bool = False


class ListOptions(_Part, frozen=True):
    op: Annotated[Names, About("operation for lines without one, such as text; repeatable", "OPERATION")] = ()
    url_column: Annotated[str | None, About("the column that holds the links", "NAME")] = None
    keep: Annotated[Names, About("a column to copy into the results; repeatable", "NAME")] = ()
    split: Annotated[str | None, About("the separator between links in one cell", "TEXT")] = None
    sheet: Annotated[str | None, About("the worksheet to read (default: the first visible one)", "NAME")] = None
    archives: Annotated[bool, About("in a folder or S3 prefix, also read inside zip, tar and WARC files")] = False
    encoding: Annotated[str, About("the list's encoding, if it has no byte-order mark", "NAME")] = "utf-8"

    # Internal: the limits on an untrusted list.
    readable: Readable = None
    most_lines: int | None = None


class ConvertOptions(_Part, frozen=True):
    pages: Annotated[
        Pages,
        About(
            "pages to convert, such as 2-5, 1,3 or all (default: all; 1 for ToImage)",
            "PAGES",
            Effect(("pixels", "text", "scanned_words"), lambda o: str(page_ranges(o.pages))),
        ),
    ] = None
    dpi: Annotated[
        float,
        Meta(ge=1, le=2400),
        About("image resolution", "DPI", Effect(("pixels",), lambda o: "" if o.width else f"{o.dpi:g}dpi")),
    ] = 150
    width: Annotated[
        Annotated[int, Meta(ge=1, le=16000)] | None,
        About(
            "image width; overrides --dpi", "PIXELS", Effect(("pixels",), lambda o: f"{o.width}px" if o.width else "")
        ),
    ] = None
    image_format: Annotated[
        Literal["png", "jpeg", "webp"], About("image file format", effect=Effect(("pixels",), lambda o: o.image_format))
    ] = "png"
    html_layout: Annotated[
        Literal["flow", "fixed"],
        About(
            "reflow the HTML, or keep the page's appearance",
            effect=Effect(("pictures", "facsimile"), lambda o: "fixed" if o.html_layout == "fixed" else ""),
        ),
    ] = "flow"
    drop_running: Annotated[
        bool,
        About(
            "remove page headers, footers, page and line numbers, and watermarks",
            effect=Effect(("reflow",), lambda o: "drop-running" if o.drop_running else ""),
        ),
    ] = False
    page_marks: Annotated[
        bool,
        About(
            "put a form feed between the pages of ToText",
            effect=Effect(("page_breaks",), lambda o: "page-marks" if o.page_marks else ""),
        ),
    ] = False
    figures: Annotated[
        bool,
        About(
            "save pictures as files that Markdown and JSON link to",
            effect=Effect(("figures",), lambda o: "figures" if o.figures else ""),
        ),
    ] = False
    chunk_size: Annotated[
        int,
        Meta(ge=50, le=1_000_000),
        About("maximum characters per chunk", "COUNT", Effect(("chunks",), lambda o: f"{o.chunk_size}-characters")),
    ] = 2000
    # Unless it is forced, OCR affects only results with a page whose text is missing or garbled: see `ocr_mode`.
    ocr: Annotated[
        Literal["off", "auto", "force"],
        About(
            "auto reads scanned and garbled pages with Tesseract; force reads all",
            effect=Effect(
                ("text", "scanned_words"), lambda o: f"ocr-force-{o.ocr_language}" if o.ocr == "force" else ""
            ),
        ),
    ] = "off"
    ocr_language: Annotated[
        str,
        Meta(pattern=r"^\w[\w+/]*$"),
        About("OCR languages, such as deu or eng+fra", "CODE", Effect(("scanned_words",), lambda o: o.ocr_language)),
    ] = "eng"
    password: Annotated[
        str | None,
        About("password for encrypted PDFs", "TEXT", remedies=("password_required",), remembered=False, secret=True),
    ] = None
    font_dir: Annotated[
        LocalPath,
        About(
            "fonts to use in place of the system's",
            "FOLDER",
            Effect(("pixels", "text", "scanned_words"), lambda o: str(o.font_dir)),
        ),
    ] = None
    convert_timeout: Annotated[
        Seconds, _POSITIVE_TIME, About("time limit per page", "SECONDS", remedies=("convert_timeout", "failed_pages"))
    ] = 60
    convert_memory: Annotated[
        Size,
        Meta(ge=200_000_000, le=10**15),
        About("memory limit per converter process, on Linux", "SIZE", remedies=("convert_crash", "failed_pages")),
    ] = 10**9

    # Internal: where a worker has put its copies of the client's fonts and OCR languages.
    font_copy: str | None = None
    language_folder: str | None = None
    # Internal: whether the list has an operation that needs OCR even without --ocr.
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
        """Returns how many of `page_count` pages the operation converts. A page in two ranges counts once."""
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
    timeout: Annotated[Seconds, _POSITIVE_TIME, About("time limit per download", "SECONDS")] = 120
    stall_timeout: Annotated[Seconds, _POSITIVE_TIME, About("time limit for connecting or silence", "SECONDS")] = 15
    retries: Annotated[int, Meta(ge=0, le=100), About("retries after a temporary failure", "COUNT")] = 2
    patience: Annotated[
        Seconds, Meta(ge=0, le=WEEK), About("how long to wait through an outage of a host or the network", "SECONDS")
    ] = 300
    per_host: Annotated[int, Meta(ge=1), About("concurrent downloads per host, across all workers", "COUNT")] = 6
    rate: Annotated[Annotated[float, Meta(ge=0.001)] | None, About("requests per second per host", "COUNT")] = None
    max_size: Annotated[
        Size, Meta(ge=1, le=10**15), About("the largest PDF to accept", "SIZE", remedies=("too_large",))
    ] = 500_000_000
    respect_robots: Annotated[bool, About("obey each site's robots.txt", remedies=("address_refused",))] = False
    user_agent: Annotated[str | None, About("the User-Agent header to send", "TEXT")] = None
    header: Annotated[
        Headers, About("a header for each link's own host; repeatable", "'NAME: VALUE'", secret=True)
    ] = ()
    header_host: Annotated[Hosts, About("send --header only to this host; repeatable", "HOST[:PORT]", secret=True)] = ()
    proxy: Annotated[str | None, About("an http, https or socks5h proxy", "URL", secret=True)] = None
    ca_bundle: Annotated[LocalPath, About("certificates to trust, as PEM", "FILE", remedies=("tls",))] = None
    insecure: Annotated[bool, About("skip TLS certificate and renegotiation checks", remedies=("tls",))] = False
    allow_private: Annotated[
        bool | None,
        About(
            "let any link reach private addresses (default: only private links; none on AWS)",
            remedies=("address_refused",),
        ),
    ] = None

    # Internal: derived from the options.
    ca_pem: str | None = None  # the text of `ca_bundle`, which has to reach other machines
    private_by_default: bool = True  # whether a link that names a private address may reach it; false on AWS
    readable: Readable = None

    @property
    def private_allowed(self) -> bool | None:
        """Returns whether lines may reach private addresses. None means that each line's own address decides."""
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
    store: Annotated[str | None, About("write the outputs to S3", "s3://BUCKET/PREFIX", remembered=False)] = None

    # Internal: copied from the ledger.
    job_tag: str = ""  # keeps the job's objects apart from those of others in the same store

    @property
    def destination(self) -> str:
        """A key for where and how outputs are stored. Ledgers store the key, so its format must not change."""
        place = "cluster" if self.keep_in_s3 else (self.store or "").rstrip("/")
        return f"{place}#" if self.pack else place

    @property
    def are_objects(self) -> bool:
        """Returns whether each output is stored as a separate S3 object."""
        return self.keep_in_s3 or bool(self.store and not self.pack)


class AwsOptions(_Part, frozen=True):
    cluster: Annotated[
        str, Meta(pattern=r"^[a-z0-9][a-z0-9-]{0,19}$"), About("cluster name: up to 20 of a-z, 0-9 and -", "NAME")
    ] = "default"
    region: Annotated[str | None, About("AWS region (default: AWS_REGION, the profile's, or us-east-1)", "NAME")] = None
    profile: Annotated[str | None, About("the AWS profile to use", "NAME")] = None
    endpoint_url: Annotated[str | None, About("the address of an AWS-compatible service", "URL")] = None
    no_sign_request: Annotated[
        bool, About("read s3:// sources without credentials", remedies=("http_error", "connection"))
    ] = False
    requester_pays: Annotated[
        bool, About("pay for reading s3:// sources in requester-pays buckets", remedies=("http_error",))
    ] = False
    bucket: Annotated[str | None, About("use this existing bucket for the cluster", "NAME")] = None
    instance_profile: Annotated[str | None, About("use this existing IAM instance profile", "NAME")] = None
    subnet: Annotated[str | None, About("subnet for the instances (default: one in the default VPC)", "ID")] = None


class FleetOptions(_Part, frozen=True):
    n: Annotated[int, Meta(ge=1), About("start one worker for every N distinct PDFs", "N")] = 300
    terminate: Annotated[bool, About("shut the cluster down once its jobs are done", remembered=False)] = False
    max_workers: Annotated[int, Meta(ge=1, le=1000), About("worker limit across all jobs", "COUNT")] = 7
    instance_type: Annotated[str, About("EC2 type of the manager and workers", "TYPE")] = "t3.micro"
    ami: Annotated[str | None, About("machine image (default: the current Amazon Linux 2023)", "ID")] = None
    spot: Annotated[bool, About("use Spot workers")] = False
    dry_run: Annotated[bool, About("only print the planned resources and cost", remembered=False)] = False
    idle_timeout: Annotated[Seconds, Meta(ge=1, le=WEEK), About("time until an idle cluster stops", "SECONDS")] = 600
    lease: Annotated[Seconds, Meta(ge=6, le=600), About("time until a silent manager is replaced", "SECONDS")] = 60

    # Internal: stored with a cloud job.
    workers_read_s3: bool = False


class RayOptions(_Part, frozen=True):
    ray_address: Annotated[str | None, About("Ray cluster (default: RAY_ADDRESS, or a new local one)", "ADDRESS")] = (
        None
    )


def _about_service(help: str, value: str = "") -> About:
    return About(help, value, remembered=False)


_AT_LEAST_ONE = Meta(ge=1)


class ServiceOptions(_Part, frozen=True):
    listen: Annotated[str, _about_service("the address to listen on", "HOST:PORT")] = "127.0.0.1:8080"
    allow_paths: Annotated[
        LocalPaths, _about_service("let callers read the files in this folder; repeatable", "FOLDER")
    ] = ()
    allow_s3: Annotated[bool, _about_service("let callers read S3 objects with the server's credentials")] = False
    max_upload: Annotated[Size, _AT_LEAST_ONE, _about_service("upload limit per request", "SIZE")] = 500_000_000
    max_lines: Annotated[int, _AT_LEAST_ONE, _about_service("line limit per job", "COUNT")] = 1_000_000
    max_jobs: Annotated[int, _AT_LEAST_ONE, _about_service("unfinished jobs per person", "COUNT")] = 20
    max_requests: Annotated[
        int, _AT_LEAST_ONE, _about_service("concurrent conversions, uploads and exports per person", "COUNT")
    ] = 64
    max_disk: Annotated[Size, _AT_LEAST_ONE, _about_service("disk limit per person", "SIZE")] = 20_000_000_000


class Options(Struct, frozen=True, kw_only=True):
    """All options, in parts. Each part's annotation is its section title in --help."""

    job: Annotated[JobOptions, "job"] = JobOptions()
    list: Annotated[ListOptions, "list"] = ListOptions()
    convert: Annotated[ConvertOptions, "conversion"] = ConvertOptions()
    fetch: Annotated[FetchOptions, "downloads"] = FetchOptions()
    output: Annotated[OutputOptions, "outputs"] = OutputOptions()
    aws: Annotated[AwsOptions, "AWS account"] = AwsOptions()
    fleet: Annotated[FleetOptions, "AWS fleet"] = FleetOptions()
    ray: Annotated[RayOptions, "Ray"] = RayOptions()
    service: Annotated[ServiceOptions, "service"] = ServiceOptions()
