"""Every option, declared once: flags, environment variables, pdffleet.toml keys and `run` keywords come from here."""

import difflib
import os
import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from pdffleet.errors import UsageError

CONFIG_FILE = "pdffleet.toml"
LAST_PAGE = 2**31 - 1
WEEK = 7 * 24 * 3600


def _section(title: str) -> Callable[..., Meta]:
    def option(value: str, description: str, **limits: Any) -> Meta:
        return Meta(title=title, description=description, extra={"value": value}, **limits)

    return option


_job, _list, _convert, _fetch, _aws, _fleet, _ray = map(
    _section, ("job", "list", "conversion", "downloads", "AWS account", "AWS fleet", "Ray")
)


class Settings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    on: Annotated[Literal["local", "aws", "ray"], _job("local|aws|ray", "where the work runs")] = "local"
    strict: Annotated[bool, _job("", "exit 3 when a line failed")] = False
    cores: Annotated[int, _job("COUNT", "converter processes on this machine; 0 is one a core", ge=0, le=1024)] = 0

    op: Annotated[tuple[str, ...], _list("OPERATION", "what to do with bare links; repeat it for several")] = ()
    url_column: Annotated[str | None, _list("NAME", "the CSV or Parquet column that holds the links")] = None
    keep: Annotated[tuple[str, ...], _list("NAME", "a column to carry into the results; repeat it for several")] = ()
    encoding: Annotated[str, _list("NAME", "of a list with no byte-order mark")] = "utf-8"

    pages: Annotated[str, _convert("PAGES", "1, 2-5, 1,3 or all")] = "1"
    dpi: Annotated[float, _convert("DPI", "image resolution", ge=1, le=2400)] = 150
    width: Annotated[Annotated[int, Meta(ge=1, le=16000)] | None, _convert("PIXELS", "overrides --dpi")] = None
    image_format: Annotated[Literal["png", "jpeg", "webp"], _convert("png|jpeg|webp", "for ToImage")] = "png"
    ocr: Annotated[Literal["off", "auto"], _convert("off|auto", "read pages with no text, with Tesseract")] = "off"
    ocr_language: Annotated[str, _convert("CODE", "such as deu or eng+fra", pattern=r"^\w[\w+/]*$")] = "eng"
    password: Annotated[str | None, _convert("TEXT", "for locked PDFs")] = None
    font_dir: Annotated[str | None, _convert("FOLDER", "fonts to use in place of the system's")] = None
    convert_timeout: Annotated[float, _convert("SECONDS", "for one page", gt=0, le=WEEK)] = 60
    convert_memory: Annotated[int, _convert("SIZE", "for one converter process", ge=200_000_000, le=10**15)] = 10**9

    timeout: Annotated[float, _fetch("SECONDS", "for one whole download", gt=0, le=WEEK)] = 120
    stall_timeout: Annotated[float, _fetch("SECONDS", "for a connect or a stall", gt=0, le=WEEK)] = 15
    retries: Annotated[int, _fetch("COUNT", "for failures that may pass", ge=0, le=100)] = 2
    per_host: Annotated[int, _fetch("COUNT", "downloads in flight to one host, over all workers", ge=1)] = 6
    rate: Annotated[Annotated[float, Meta(ge=0.001)] | None, _fetch("COUNT", "requests a second to one host")] = None
    max_size: Annotated[int, _fetch("SIZE", "decoded bytes of one PDF", ge=1, le=10**15)] = 500_000_000
    respect_robots: Annotated[bool, _fetch("", "obey each site's robots.txt")] = False
    user_agent: Annotated[str | None, _fetch("TEXT", "in place of pdffleet's own")] = None
    header: Annotated[tuple[str, ...], _fetch("'NAME: VALUE'", "sent to the link's own host only; repeatable")] = ()
    proxy: Annotated[str | None, _fetch("URL", "an http, https or socks5h proxy")] = None
    ca_bundle: Annotated[str | None, _fetch("FILE", "certificates to trust, as PEM")] = None
    insecure: Annotated[bool, _fetch("", "do not check certificates")] = False
    allow_private: Annotated[bool | None, _fetch("", "private and loopback sources (default: on; off on AWS)")] = None

    cluster: Annotated[str, _aws("NAME", "a-z, 0-9 and -, up to 20", pattern=r"^[a-z0-9][a-z0-9-]{0,19}$")] = "default"
    region: Annotated[str | None, _aws("NAME", "default: the profile's, or us-east-1")] = None
    profile: Annotated[str | None, _aws("NAME", "an AWS profile")] = None
    endpoint_url: Annotated[str | None, _aws("URL", "of a compatible service")] = None
    bucket: Annotated[str | None, _aws("NAME", "an existing bucket")] = None
    instance_profile: Annotated[str | None, _aws("NAME", "an existing one, such as LabInstanceProfile")] = None
    subnet: Annotated[str | None, _aws("ID", "default: one of the default VPC")] = None

    n: Annotated[int, _fleet("N", "distinct PDFs a worker is started for", ge=1)] = 300
    terminate: Annotated[bool, _fleet("", "shut the cluster down once its jobs are done")] = False
    max_workers: Annotated[int, _fleet("COUNT", "workers, over all jobs", ge=1, le=1000)] = 7
    instance_type: Annotated[str, _fleet("TYPE", "of the manager and the workers")] = "t3.micro"
    ami: Annotated[str | None, _fleet("ID", "default: the current Amazon Linux 2023")] = None
    spot: Annotated[bool, _fleet("", "use Spot workers")] = False
    keep_in_s3: Annotated[bool, _fleet("", "leave the outputs in S3, with signed links in the summary")] = False
    dry_run: Annotated[bool, _fleet("", "print what would be made, and an estimated cost")] = False
    idle_timeout: Annotated[float, _fleet("SECONDS", "until an idle cluster stops", ge=1, le=WEEK)] = 600
    lease: Annotated[float, _fleet("SECONDS", "until a silent manager counts as dead", ge=6, le=600)] = 60

    ray_address: Annotated[str | None, _ray("ADDRESS", "default: RAY_ADDRESS, or a new local Ray")] = None
    store: Annotated[str | None, _ray("s3://BUCKET/PREFIX", "the nodes write the outputs there")] = None

    ca_pem: str | None = None  # not an option: the text of `ca_bundle`, which has to reach other machines

    @property
    def private_allowed(self) -> bool:
        return self.on != "aws" if self.allow_private is None else self.allow_private

    @property
    def ocr_in(self) -> str | None:
        return self.ocr_language if self.ocr == "auto" else None

    @property
    def page_ranges(self) -> tuple[tuple[int, int], ...]:
        return _page_ranges(self.pages)

    def recipe(self, operation: str) -> str:
        """The options that shape all of an operation's outputs. Outputs made by another recipe are stale."""
        if operation == "ToImage":
            look = f"{self.width}px" if self.width else f"{self.dpi:g}dpi"
            return f"{self.page_ranges} {look} {self.image_format} {self.font_dir}"
        return f"{self.page_ranges} {self.font_dir}"


class Option(Struct, frozen=True):
    name: str
    section: str
    value: str  # what its value is called in the help; empty for a switch
    description: str
    default: object
    type: Any

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def repeats(self) -> bool:
        return self.default == ()


OPTIONS = {
    field.name: Option(field.name, meta.title, meta.extra["value"], meta.description, field.default, field.type)
    for field in msgspec.structs.fields(Settings)
    for meta in getattr(field.type, "__metadata__", ())
}

_UNITS = {
    "SECONDS": {"": 1, "ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600},
    "SIZE": {"": 1, "b": 1}
    | {prefix + end: 1000**power for power, prefix in enumerate("kmg", 1) for end in ("", "b")}
    | {prefix + "ib": 1024**power for power, prefix in enumerate("kmg", 1)},
}


def load(given: Mapping[str, object], remembered: Mapping[str, object] | None = None) -> Settings:
    """Options as given win over the environment, then pdffleet.toml, then those that a job remembers."""
    values = {name: _parse(name, value, "the job") for name, value in (remembered or {}).items()}
    for key, value in _config_file().items():
        values[key.replace("-", "_")] = _parse(key.replace("-", "_"), value, CONFIG_FILE)
    for name in OPTIONS:
        variable = f"PDFFLEET_{name.upper()}"
        if os.environ.get(variable):
            values[name] = _parse(name, os.environ[variable], variable)
    values |= {name: _parse(name, value) for name, value in given.items() if value is not None}
    if values.get("ca_bundle"):
        values["ca_pem"] = _read_certificates(values["ca_bundle"])
    settings = Settings(**values)
    _check(settings)
    return settings


def _config_file() -> dict[str, Any]:
    try:
        return tomllib.loads(Path(CONFIG_FILE).read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise UsageError(f"{CONFIG_FILE} cannot be read: {error}") from None


def _parse(name: str, value: object, origin: str = "") -> Any:
    place = f" (from {origin})" if origin else ""
    if name not in OPTIONS:
        hint = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(name, OPTIONS, 1))
        raise UsageError(f"There is no option {name!r}{place}.{hint}")
    option = OPTIONS[name]
    try:
        return msgspec.convert(_spelled_out(option, value), option.type, strict=False)
    except ValueError as error:
        shown = "" if name in ("password", "header", "proxy") else f" {value!r}"
        expected = option.value or "true or false"
        raise UsageError(f"{option.flag}{shown}{place} is not valid: it takes {expected}. {error}.") from None


def _spelled_out(option: Option, value: object) -> object:
    """Turn the short forms that people type (2m, 50MB, yes, a,b) into the option's own type."""
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if option.name == "header" and isinstance(value, Mapping):
        return [f"{name}: {text}" for name, text in value.items()]
    if option.repeats and isinstance(value, str | list | tuple):
        items = [value] if isinstance(value, str) else [str(item) for item in value]
        return items if option.name == "header" else [part.strip() for item in items for part in item.split(",")]
    if option.name == "pages":
        return ",".join(map(str, value)) if isinstance(value, list | tuple | range) else str(value)
    if not isinstance(value, str):
        return value
    value.encode()  # bytes that the shell could not decode are refused here, not deep in a job
    if option.value in _UNITS and (quantity := re.fullmatch(r"(\d*\.?\d+)\s*([a-z]*)", value.strip().lower())):
        units = _UNITS[option.value]
        if quantity[2] not in units:
            raise ValueError(f"The units are {', '.join(filter(None, units))}")
        amount = float(quantity[1]) * units[quantity[2]]
        return int(amount) if option.value == "SIZE" else amount
    if option.value in ("FILE", "FOLDER"):
        return os.path.abspath(os.path.expanduser(value))
    if not option.value:
        return {"yes": True, "on": True, "no": False, "off": False}.get(value.lower(), value)
    if "|" in option.value:
        return value.lower().replace("jpg", "jpeg")
    return value


def _page_ranges(pages: str) -> tuple[tuple[int, int], ...]:
    ranges = []
    for part in pages.lower().replace(" ", "").split(","):
        found = re.fullmatch(r"([0-9]{1,9})(-([0-9]{0,9}))?", "1-" if part == "all" else part)
        first = int(found[1]) if found else 0
        last = int(found[3] or LAST_PAGE) if found and found[2] else first
        if not 1 <= first <= last:
            raise UsageError(f"--pages {pages!r} is not valid. Pages count from 1: write 1, 2-5, 1,3 or all.")
        ranges.append((first, last))
    return tuple(sorted(set(ranges)))


def _read_certificates(path: str) -> str:
    try:
        text = Path(path).read_text(encoding="latin-1")
    except OSError as error:
        raise UsageError(f"--ca-bundle {path} cannot be read: {error.strerror}.") from None
    certificates = re.findall(r"-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----", text, re.DOTALL)
    if not certificates:
        raise UsageError(f"--ca-bundle {path} holds no certificate in PEM form.")
    return "\n".join(certificates) + "\n"


def _check(settings: Settings) -> None:
    _page_ranges(settings.pages)
    if not all(re.fullmatch(r"[\w!#$%&'*+.^`|~-]+:[^\r\n\0]*", header, re.ASCII) for header in settings.header):
        raise UsageError("--header takes one line of the form 'Name: value'.")
    if re.search(r"[\r\n\0]", settings.user_agent or ""):
        raise UsageError("--user-agent takes one line of text.")
    if settings.proxy and not re.fullmatch(r"((https?|socks4a?|socks5h?)://)?[!-.0-~]+/?", settings.proxy):
        raise UsageError("--proxy takes an address such as http://proxy.example:3128 or socks5h://localhost:1080.")
    if settings.font_dir and not os.path.isdir(settings.font_dir):
        raise UsageError(f"--font-dir {settings.font_dir} is not a folder.")
    if settings.store and not (settings.on == "ray" and re.fullmatch(r"s3://[\w.-]+(/.*)?", settings.store)):
        raise UsageError("--store takes s3://bucket/prefix, and goes with --on ray. On AWS, use --keep-in-s3.")
    for name in ("dry_run", "keep_in_s3"):
        if getattr(settings, name) and settings.on != "aws":
            raise UsageError(f"{OPTIONS[name].flag} goes with --on aws.")
