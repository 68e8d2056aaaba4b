"""Loads and validates options from arguments, the environment and pdffleet.toml."""

import difflib
import itertools
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from pdffleet.errors import UsageError
from pdffleet.model.task import is_site
from pdffleet.options.catalogue import OPTIONS, assembled, flattened
from pdffleet.options.parts import FetchOptions, Options, credential_among
from pdffleet.options.types import page_ranges

CONFIG_FILE = "pdffleet.toml"


def load(given: Mapping[str, object], remembered: Mapping[str, object] | None = None) -> Options:
    """Returns the validated options. The precedence is `given`, the environment, pdffleet.toml, then `remembered`."""
    values = _gathered(given, remembered or {})
    if values.get("ca_bundle"):
        values["ca_pem"] = _read_certificates(values["ca_bundle"])
    options = assembled(values)
    _check(options)
    return options


def amended(options: Options, given: Mapping[str, object]) -> Options:
    """Returns the options overridden by `given`. Neither the environment nor pdffleet.toml is read."""
    _check(options := assembled(flattened(options) | {name: _parse(name, value) for name, value in given.items()}))
    return options


def confined(options: Options, readable: tuple[str, ...] = ()) -> Options:
    """Returns options that limit untrusted lines to public links and `readable`. --allow-private still applies."""
    fetch = replace(options.fetch, private_by_default=False, readable=readable)
    return replace(options, fetch=fetch, list=replace(options.list, readable=readable))


def is_quiet(given: Mapping[str, object]) -> bool:
    """Returns whether --quiet is set, without reading a job's stored options."""
    return bool(_gathered(given, {}).get("quiet"))


def _gathered(given: Mapping[str, object], remembered: Mapping[str, object]) -> dict[str, Any]:
    values = {name: _parse(name, value, "the job") for name, value in remembered.items()}
    for key, value in _config_file().items():
        values[key.replace("-", "_")] = _parse(key.replace("-", "_"), value, CONFIG_FILE)
    for name in OPTIONS:
        variable = f"PDFFLEET_{name.upper()}"
        if os.environ.get(variable):
            values[name] = _parse(name, os.environ[variable], variable)
    return values | {name: _parse(name, value) for name, value in given.items() if value is not None}


def check_header_hosts(options: FetchOptions, hosts: Iterable[str]) -> None:
    """Refuses a job that would send a credential to several hosts. `hosts` holds each of the list's hosts once."""
    if options.header_host or not (name := credential_among(options.header)):
        return
    sites = list(itertools.islice(filter(is_site, hosts), 2))
    if len(sites) > 1:
        raise UsageError(
            f"--header {name} would go to every host of the list, such as {sites[0]} and {sites[1]}. "
            "Name each host that may receive it with --header-host HOST."
        )


def _config_file() -> dict[str, Any]:
    try:
        text = Path(CONFIG_FILE).read_text(encoding="utf-8-sig")
        import tomllib  # most runs have no such file

        return tomllib.loads(text)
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
        written = os.fspath(value) if isinstance(value, os.PathLike) else value
        parsed = msgspec.convert(option.notation.read(written), option.type, strict=False)
        msgspec.json.encode(parsed)  # bytes that the shell could not decode are refused here, not deep in a job
    except ValueError as error:
        shown = "" if option.about.secret else f" {value!r}"
        expected = option.value or "true or false"
        raise UsageError(f"{option.flag}{shown}{place} is not valid: it takes {expected}. {error}.") from None
    return parsed


def _read_certificates(path: str) -> str:
    try:
        text = Path(path).read_text(encoding="latin-1")
    except OSError as error:
        raise UsageError(f"--ca-bundle {path} cannot be read: {error.strerror}.") from None
    certificates = re.findall(r"-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----", text, re.DOTALL)
    if not certificates:
        raise UsageError(f"--ca-bundle {path} holds no certificate in PEM form.")
    return "\n".join(certificates) + "\n"


def _check(options: Options) -> None:
    fetch, font_dir, store = options.fetch, options.convert.font_dir, options.output.store
    if options.convert.pages is not None:
        page_ranges(options.convert.pages)
    if not all(re.fullmatch(r"[\w!#$%&'*+.^`|~-]+:[^\r\n\0]*", header, re.ASCII) for header in fetch.header):
        raise UsageError("--header takes one line of the form 'Name: value'.")
    if re.search(r"[\r\n\0]", fetch.user_agent or ""):
        raise UsageError("--user-agent takes one line of text.")
    if fetch.proxy and not re.fullmatch(r"((https?|socks4a?|socks5h?)://)?[!-.0-~]+/?", fetch.proxy):
        raise UsageError("--proxy takes an address such as http://proxy.example:3128 or socks5h://localhost:1080.")
    if font_dir and not os.path.isdir(font_dir):
        raise UsageError(f"--font-dir {font_dir} is not a folder.")
    if store and not re.fullmatch(r"s3://[\w.-]+(/[^\0-\x1f]*)?", store):
        raise UsageError("--store takes s3://bucket/prefix.")
    if options.output.keep_in_s3 and (store or options.output.pack):
        raise UsageError("--keep-in-s3 cannot be combined with --store or --pack.")
    if options.aws.no_sign_request and options.aws.requester_pays:
        raise UsageError(
            "--requester-pays needs signed requests, so it cannot be combined with --no-sign-request. "
            "If the job remembers one of them, turn it off with --sign-request or --no-requester-pays."
        )
    for option in (OPTIONS["dry_run"], OPTIONS["keep_in_s3"]):
        if option.of(options) and options.job.on != "aws":
            raise UsageError(f"{option.flag} needs --on aws.")
