"""Normalises links as people write them into links that can be requested."""

import re
from urllib.parse import SplitResult, parse_qs, quote, urlencode, urljoin, urlsplit

import idna

from pdffleet.errors import Failure
from pdffleet.redaction import redact_reached

LONGEST_LINK = 16_384
DEFAULT_PORTS = {"http": 80, "https": 443, "ftp": 21}

_NOT_ESCAPED = "%/:?@!$&'()*+,;=[]~|^"  # escapes must stay unchanged, or signed links would break
_ALREADY_PLAIN = re.compile(
    r"https?://([a-z0-9-]+(?:\.[a-z0-9-]+)*(?::(?!80/|443/)[1-9]\d{0,3})?)/[\w%/?&=.,+~-]*", re.A
)
_PARTS = re.compile(r"(\w+)://(?:([^/?#]*)@)?([^/?#]*)([^#]*)", re.DOTALL)
_SHARING_HOSTS = re.compile(r"(www\.)?((drive|docs)\.google|dropbox|github)\.com")
_GOOGLE_FILE = re.compile(r"(?:/a/[^/]+|/u/\d+)?/(?:file/(?:u/\d+/)?d/([\w-]+)|(?:open|uc)$)")
_GOOGLE_DOCUMENT = re.compile(
    r"(?:/a/[^/]+|/u/\d+)?/(document|presentation|spreadsheets|drawings)(?:/u/\d+)?/d/(e/)?([\w-]+)"
)


def prepare(link: str) -> tuple[str, str]:
    """Returns the link as it will be requested, and its host (with the port, unless that is the default)."""
    if len(link) > LONGEST_LINK:
        raise Failure("bad_line", f"The link is longer than the limit of {LONGEST_LINK:,} characters.")
    if plain := _ALREADY_PLAIN.fullmatch(link):
        url, host = link, plain[1]
    else:
        url, host = _normalise(link)
    return _normalise(_download_form(url)) if _SHARING_HOSTS.fullmatch(host) else (url, host)


def follow(base: str, location: bytes) -> tuple[str, str]:
    """Returns the link and host that a redirect leads to. Its bytes are escaped, whatever their encoding."""
    origin, rest = re.match(rb"((?:\w+:)?//[^/?#]*)?(.*)", location, re.DOTALL).groups(b"")  # type: ignore[union-attr]
    target = origin.decode(errors="replace") + quote(rest, _NOT_ESCAPED + "#")
    try:
        return _normalise(target if _PARTS.match(target) else urljoin(base, target))
    except (Failure, ValueError):
        message = f"The link redirects to {redact_reached(target)[:200]}, which is not an http, https or ftp address."
        raise Failure("address_refused", message) from None


def escape(raw: bytes) -> str:
    """Returns a header's value as text, with its non-ASCII bytes percent-encoded, whatever their encoding."""
    return quote(raw, bytes(range(128)))


def referrer(page: str, url: str) -> str | None:
    """Returns the Referer that a browser would send. Another site is not told the path and query."""
    source, target = urlsplit(page), urlsplit(without_login(url))
    if source.scheme == "https" and target.scheme != "https":
        return None
    return page if source.netloc == target.netloc else f"{source.scheme}://{source.netloc}/"


def port_of(url: SplitResult) -> int:
    return url.port or DEFAULT_PORTS[url.scheme]


def without_login(url: str) -> str:
    return re.sub(r"^(\w+://)[^/?#]*@", r"\1", url) if "@" in url else url


def _normalise(link: str) -> tuple[str, str]:
    parts = _PARTS.match(link)
    if not parts or parts[1].lower() not in DEFAULT_PORTS:
        raise Failure("bad_line", "A link starts with http://, https://, ftp:// or s3://.")
    scheme, login, authority, path = parts[1].lower(), parts[2], parts[3], parts[4]
    try:
        address = urlsplit(f"//{authority}")
        name, port = address.hostname or "", address.port
        host = name if name.isascii() else idna.encode(name, uts46=True).decode()
        if port == 0 or not re.fullmatch(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?|[0-9a-f.]*:[0-9a-f:.]+", host):
            raise ValueError
    except ValueError:
        raise Failure("bad_line", "The link has no valid host name or port; check it for a typing mistake.") from None
    host = f"[{host}]" if ":" in host else host
    if port not in (None, DEFAULT_PORTS[scheme]):
        host += f":{port}"
    login = quote(login, "%:") + "@" if login else ""
    return f"{scheme}://{login}{host}/{quote(path.removeprefix('/'), _NOT_ESCAPED)}", host


def _download_form(url: str) -> str:
    """Returns the download address for a share link, which would otherwise open a viewer page."""
    parts = urlsplit(url)
    if parts.netloc.endswith("github.com"):
        return parts._replace(path=re.sub(r"^(/[^/]+/[^/]+)/blob/", r"\1/raw/", parts.path)).geturl()
    if parts.netloc.endswith("dropbox.com") and parts.path.startswith(("/s/", "/sh/", "/scl/")):
        others = [pair for pair in parts.query.split("&") if pair and not pair.startswith(("dl=", "raw="))]
        return parts._replace(query="&".join([*others, "dl=1"])).geturl()
    return (_google_download(parts) or url) if parts.netloc.endswith("google.com") else url


def _google_download(parts: SplitResult) -> str | None:
    """Returns the download address of a Google Drive file or a document's PDF export, or None to keep the link."""
    query = {name: values[0] for name, values in parse_qs(parts.query).items()}
    kept = {name: query[name] for name in query.keys() & {"resourcekey"}}
    if not (document := _GOOGLE_DOCUMENT.match(parts.path)):
        found = _GOOGLE_FILE.match(parts.path)
        if not (file := found and (found[1] or query.get("id"))):
            return None
        wanted = {"id": file, "export": "download", "confirm": "t"} | kept
        return f"{parts.scheme}://drive.usercontent.google.com/download?{urlencode(wanted)}"
    kind, is_published, name = document.groups()
    asks_for_pdf = parts.path.endswith("/pdf") or "pdf" in (query.get("format"), query.get("output"))
    if asks_for_pdf or (is_published and kind != "spreadsheets"):  # other published kinds have no export
        return None
    if is_published:
        path, kept = f"e/{name}/pub", {"output": "pdf"}
    elif kind in ("presentation", "drawings"):
        path = f"{name}/export/pdf"
    else:
        path, kept = f"{name}/export", {"format": "pdf"} | kept
    return parts._replace(path=f"/{kind}/d/{path}", query=urlencode(kept)).geturl()
