"""Parses and resolves the addresses in a web page as a browser does."""

import contextlib
import re
from urllib.parse import quote, unquote, urljoin, urlsplit

import webencodings

from pdffleet.errors import Failure
from pdffleet.fetch import urls

LONGEST_DELAY = 30  # seconds; a slower refresh is a session timeout or a reload, not a download

_SPACE_AND_CONTROLS = "".join(map(chr, range(33)))
_ASCII = bytes(range(33, 127))
_NO_ADDRESS = re.compile(r"$|#|(about|blob|data|javascript):", re.I)
_REFRESH = re.compile(r"\s*+(\d*+)[\d.]*+(?<=[\d.])(?=[\s;,])\s*+[;,]?\s*+(?:url\s*+=\s*+)?(.*)", re.I | re.S | re.A)
_LOGIN_PATH = re.compile(
    r"(?i)/(log[-_]?(in|on|out|off)|sign[-_]?(in|on|out)|sso|(session[-_]?)?(time[-_]?out|expired))([/.;]|$)"
)
_VIEWERS = (  # each viewer's path, and the query parameter that names its file
    (re.compile(r"/viewer\.html$|/pdf[._-]?js\b", re.I), "file"),
    (re.compile(r"^https?://(docs|drive)\.google\.com/(gview|viewer|viewerng/viewer)$"), "url"),
)


def resolve(base: str, address: str, encoding: str = "utf-8") -> str | None:
    """Returns the absolute address, or None if it is empty or a script. An invalid one is kept, to be reported."""
    address = re.sub(r"[\t\r\n]", "", address.strip(_SPACE_AND_CONTROLS))
    if _NO_ADDRESS.match(address):
        return None
    path, mark, query = address.partition("#")[0].partition("?")
    query_encoding = "utf-8" if encoding.startswith("utf-16") else encoding
    query = quote(webencodings.encode(query, query_encoding, "xmlcharrefreplace"), _ASCII)
    address = path.replace("\\", "/") + mark + query
    with contextlib.suppress(Failure, ValueError):
        address = urljoin(base, address) if not re.match(r"\w+://", address) else address
        address = urls.prepare(address)[0]
    return address[: urls.LONGEST_LINK + 1]  # still over the limit, but cheap to resolve many others against


def of_refresh(content: str) -> str:
    """Returns the address in a Refresh value, or "" if there is none or the delay is too long."""
    found = _REFRESH.match(content)
    if not found or float(found[1] or 0) > LONGEST_DELAY:
        return ""
    address = found[2]
    return address[1:].partition(address[0])[0] if address.startswith(("'", '"')) else address


def in_viewer(url: str) -> str | None:
    """Returns the address of the file that a link to PDF.js or Google's viewer shows, or None for other links."""
    path, _, query = url.partition("?")
    for viewer, parameter in _VIEWERS:
        if viewer.search(path) and (file := re.search(rf"(?:^|&){parameter}=([^&]+)", query)):
            return resolve(url, unquote(file[1]))
    return None


def of_ojs_download(viewer: str) -> str | None:
    """Returns the download address behind an Open Journal Systems viewer, which fills its frame by script."""
    download, count = re.subn(r"/(article|issue|preprint)/view(/[^/?]+/[^/?]+)", r"/\1/download\2", viewer, count=1)
    return download if count else None


def is_login_page(url: str) -> bool:
    """Returns whether the path looks like a login, logout or session timeout page."""
    return bool(_LOGIN_PATH.search(host_and_path(url)[1]))


def identity(url: str) -> str:
    """Returns a key that is equal for different spellings of the same address."""
    return unquote(re.sub(r"^https?://", "", urls.without_login(url)), "latin-1")


def host_and_path(url: str) -> tuple[str, str]:
    try:
        parts = urlsplit(urls.without_login(url))
    except ValueError:
        return "", ""
    return parts.netloc, parts.path
