"""Finds the address that a landing page points to. In doubt there is none, since a wrong PDF is worse than no PDF.

Ordinary links are never followed. A text page that frames one unrelated PDF cannot be distinguished from a viewer.
"""

import os
import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from pdffleet.errors import Failure
from pdffleet.fetch import sniff, urls
from pdffleet.fetch.http.exchange import Response
from pdffleet.fetch.landing import addresses, frames, markup
from pdffleet.model.task import Hop, Lead
from pdffleet.redaction import redact_listed

MOST_PAGES = 5  # in a chain; a resolver's refresh, an abstract, a frameset and a viewer make four

# The root of a site, of one of its languages or of a repository's software, with or without its index page.
_HOME = re.compile(
    r"(?i)(/([a-z]{2}(-[a-z]{2})?|xmlui|jspui|dspace|eprints|ojs|portal|repository|library))*"
    r"(/(index|default|home|homepage|main|start|welcome)(\.[a-z]{2,5})?){0,2}/?"
)
_MOST_NAMED = 3  # PDFs that a message lists
_LONGEST_SHOWN = 300  # characters of an address


def next_hop(file: BinaryIO, response: Response, hop: Hop) -> Hop:
    """Returns the hop that the landing page in `file`, received for `hop`, points to. Raises if none or several."""
    head, page = file.read(sniff.HEAD_SIZE), response.url
    if file.seek(0, os.SEEK_END) > sniff.LARGEST_PAGE:
        raise sniff.page_too_large(head, page)
    file.seek(0)
    try:
        found = markup.read(file, response.headers.get("content-type", b""))
    except markup.TooComplex as limit:
        raise sniff.not_a_pdf(head, page, str(limit)) from None
    targets = next(filter(None, (_distinct(kind, page) for kind in _candidates(found, response, hop))), [])
    if not targets:
        raise sniff.not_a_pdf(head, page)
    if len(targets) > 1:
        named = ", ".join(map(shown, targets[:_MOST_NAMED])) + (", …" if len(targets) > _MOST_NAMED else "")
        raise sniff.not_a_pdf(head, page, f"it names {len(targets)} files ({named}), so list the one that is meant")
    if any(addresses.identity(lead.target) == addresses.identity(targets[0]) for lead in hop.leads):
        raise sniff.not_a_pdf(head, page, f"it leads back to {shown(targets[0])}, which may need a login")
    if len(hop.leads) >= MOST_PAGES:
        raise Failure("too_many_redirects", f"More than {MOST_PAGES} pages each lead to another, and none to a PDF.")
    url, host = _requestable(targets[0], page)
    lead = Lead(urls.without_login(page), urls.without_login(url))
    return Hop(url, host, hop.redirects + 1, leads=(*hop.leads, lead))


def shown(url: str) -> str:
    """Returns an address shortened for a message. User info is redacted first, since a part would go undetected."""
    text = "".join(filter(str.isprintable, redact_listed(url[: urls.LONGEST_LINK])))
    return text if len(text) <= _LONGEST_SHOWN else text[:_LONGEST_SHOWN] + "…"


def _candidates(found: markup.Markup, response: Response, hop: Hop) -> Iterator[Iterable[str | None]]:
    """Yields the addresses that each kind of hint gives, the most reliable kind first. The first with any decides."""
    page = response.url
    base = addresses.resolve(page, found.base or "", found.encoding) or page

    def resolved(spellings: Iterable[str]) -> list[str]:
        return [url for spelling in spellings if (url := addresses.resolve(base, spelling, found.encoding))]

    def refreshed(contents: list[str]) -> list[str]:
        return resolved(map(addresses.of_refresh, contents))

    yield [addresses.resolve(page, page)]  # a share link that was reached by a redirect has a download address
    yield [addresses.in_viewer(page)]
    if found.is_ojs_viewer:
        yield [addresses.of_ojs_download(page)]
    citations = resolved(found.citations)
    if addresses.identity(page) not in map(addresses.identity, citations):  # otherwise this page shows a cited file
        yield citations
    is_login_or_home = found.asks_for_password or (
        hop.redirects > 0 and (_is_home(page) or addresses.is_login_page(page))
    )
    if (
        not is_login_or_home
    ):  # files on a login page, or on a home page that dead links redirect to, are not the one wanted
        yield resolved(found.links)
    header = addresses.resolve(page, addresses.of_refresh(urls.escape(response.headers.get("refresh", b""))))
    refreshes = [[header] if header else [], refreshed(found.refreshes)]
    for kind in refreshes:
        yield [url for url in kind if not addresses.is_login_page(url)]
    if not is_login_or_home:
        yield frames.candidates(found, page, base)
    yield from refreshes  # a login page may let a guest through; if not, its title tells the user what is wrong
    yield refreshed(found.noscript_refreshes)


def _is_home(url: str) -> bool:
    return bool(_HOME.fullmatch(addresses.host_and_path(url)[1])) and "?" not in url


def _distinct(candidates: Iterable[str | None], page: str) -> list[str]:
    by_identity: dict[str, str] = {}
    for url in filter(None, candidates):
        by_identity.setdefault(addresses.identity(url), url)
    by_identity.pop(addresses.identity(page), None)
    return list(by_identity.values())


def _requestable(target: str, page: str) -> tuple[str, str]:
    reason = "is not an http or https address"
    if target.startswith(("http://", "https://")):
        try:
            return urls.prepare(target)
        except Failure as failure:
            reason = f"cannot be requested: {failure.message.rstrip('.')}"
    raise Failure("address_refused", f"The page {shown(page)} leads to {shown(target)}, which {reason}.")
