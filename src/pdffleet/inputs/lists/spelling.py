"""Recognises the ways in which people write sources: DOIs, handles, links with no scheme, and several in one cell."""

import re
from urllib.parse import quote

_DOI = r"10\.\d{4,9}(?:\.\d+){0,9}/"
_SHORT = re.compile(rf"(?i)doi:|hdl:|{_DOI}|20\.500\.\d+/|www\.[\w-]+\.\w|(dx\.)?doi\.org/|hdl\.handle\.net/")
_SCHEME = re.compile(r"(?i)(https?|ftp|s3)://")
_PDF = re.compile(r"\.[Pp][Dd][Ff]\b")
_SEPARATOR = re.compile(r"[\s|;,]+")


def is_link(text: str) -> bool:
    return bool(_SCHEME.match(text) or _SHORT.match(text))


def mentions_source(text: str) -> bool:
    return "://" in text or bool(_PDF.search(text) or _SHORT.match(text))


def full_link(text: str) -> str | None:
    """Returns the link that a DOI, a handle or a link with no scheme stands for."""
    if not (found := _SHORT.match(text)):
        return None
    start = found[0].lower()
    name = text[4:].lstrip(" /") if start in ("doi:", "hdl:") else text
    if start.startswith(("doi:", "hdl:", "10.", "20.")) and not (name != text and "://" in name[:8]):
        resolver = "doi.org" if start.startswith(("doi:", "10.")) else "hdl.handle.net"
        return f"https://{resolver}/{quote(name, '/%:;()')}"  # a DOI may hold # and ?
    return name if name != text else f"https://{text}"


def separator_in(cell: str) -> str | None:
    """Returns the separator between the first two sources in a cell, or None if it does not hold several."""
    for between in _SEPARATOR.finditer(cell):
        mark, (start, end) = between[0].strip(), between.span()
        if start == 4 and cell[:4].lower() in ("doi:", "hdl:"):
            continue
        if _SCHEME.match(cell, end) or "\n" in between[0]:
            return mark or between[0][-1]
        if between[0] in (",", ";") and _SCHEME.match(cell):  # a link may itself contain these
            continue
        if _SHORT.match(cell, end) or (mark and _PDF.match(cell, start - 4) and _PDF.search(cell, end)):
            return mark or between[0][-1]
    return None
