"""Chooses what to convert: the file as it is, the file repaired, or a PDF inside it.

The modules that use pikepdf are imported only when needed, since that takes longer than converting a page.
"""

import contextlib
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pypdfium2_raw as pdfium
from cachetools import LRUCache

from pdffleet.convert.pdfium import search
from pdffleet.convert.pdfium.opening import failures, xfa
from pdffleet.convert.pdfium.opening.loading import Loaded, load
from pdffleet.convert.pdfium.opening.scan import OBJECT_START, scan
from pdffleet.convert.pdfium.source import MemorySource, Source
from pdffleet.errors import Failure
from pdffleet.model.conversion import PdfFile

MOST_NESTED_PORTFOLIOS = 3
MOST_MEMBERS_TRIED = 20  # in all of a file's portfolios together
_TAIL_BYTES = 4096  # PDFium searches this far back for `startxref`, so these bytes have been fetched
_INDEX_ADDRESS = re.compile(rb"startxref\s+0*[1-9]\d*\s")
_OBJECT_STREAMS = search.InStreamDictionaries(b"/ObjStm")
_XFA_ENTRIES = search.InAnyObject(b"/NeedsRendering|/XFA")


class Choice(NamedTuple):
    source: Source
    handle: Any
    is_placeholder: bool  # whether the chosen PDF is less than all that the file has to show


class Outermost(NamedTuple):
    """The file itself, even if it is a portfolio."""

    content: bytes | str  # its path, or its bytes if it had to be repaired or stripped of leading junk
    is_repaired: bool
    is_portfolio: bool
    page_count: int


# Cached so that each run of a long document's pages does not repair or unpack the file again.
_latest: LRUCache[object, tuple[Source, bool]] = LRUCache(1)


def choose(file: Source, password: str | None) -> Choice:
    if _latest and (known := _latest.get((file.fingerprint, password))):
        return Choice(known[0], load(known[0], password).handle, known[1])
    _latest.clear()
    loaded = _load_or_repair(file, password)
    if not loaded.is_portfolio:
        choice = _checked_for_xfa(loaded, password)
    else:
        pdfium.FPDF_CloseDocument(loaded.handle)
        inside = _first_inside(loaded.source, password, 1, iter(range(MOST_MEMBERS_TRIED)))
        choice = inside or Choice(loaded.source, load(loaded.source, password).handle, True)
    if choice.source is not file:
        _latest[file.fingerprint, password] = choice.source, choice.is_placeholder
    return choice


def outermost(pdf: PdfFile, password: str | None) -> Outermost:
    with contextlib.closing(Source(pdf)) as file:
        source, handle, is_portfolio = _load_or_repair(file, password)
        page_count = pdfium.FPDF_GetPageCount(handle)
        pdfium.FPDF_CloseDocument(handle)
        content = pdf.path if source is file and not pdf.start else source.whole()
        return Outermost(content, source is not file, is_portfolio, page_count)


def _first_inside(source: Source, password: str | None, depth: int, tries: Iterator[int]) -> Choice | None:
    from pdffleet.convert.pdfium.opening import portfolio

    with contextlib.closing(portfolio.members(source.whole(), password)) as members:
        for _, member in zip(tries, members, strict=False):
            if member.pdf and (choice := _open_member(MemorySource(member.pdf), password, depth, tries)):
                return choice._replace(is_placeholder=choice.is_placeholder or not member.is_alone)
    return None


def _open_member(source: Source, password: str | None, depth: int, tries: Iterator[int]) -> Choice | None:
    try:
        loaded = _load_or_repair(source, password)
    except Failure:
        return None
    if not loaded.is_portfolio:
        return _checked_for_xfa(loaded, password)
    pdfium.FPDF_CloseDocument(loaded.handle)
    return _first_inside(loaded.source, password, depth + 1, tries) if depth < MOST_NESTED_PORTFOLIOS else None


def _load_or_repair(source: Source, password: str | None) -> Loaded:
    """Loads the file, repairing it if needed. Its end is checked too, since PDFium opens many truncated files."""
    has_end = _has_end(source)
    try:
        loaded = _with_pages(load(source, password))
    except Failure as failure:
        source.check()
        if has_end and failure.code != "corrupt_pdf":
            raise
        return _repair(source, password)
    # The index that PDFium rebuilds leaves out whatever is in object streams.
    is_rebuilt = not pdfium.FPDF_DocumentHasValidCrossReferenceTable(loaded.handle)
    misses_objects = is_rebuilt and _OBJECT_STREAMS.is_in(source)
    if has_end and not misses_objects:
        return loaded
    pdfium.FPDF_CloseDocument(loaded.handle)
    try:
        return _repair(source, password)
    except Failure:
        if has_end or (not misses_objects and scan(source.whole()).ends_in_index):
            return load(source, password)  # whatever is wrong with it, it is not truncated
        raise


def _repair(source: Source, password: str | None) -> Loaded:
    from pdffleet.convert.pdfium.opening.repair import repaired

    return _with_pages(load(MemorySource(repaired(source.whole(), password)), password))


def _with_pages(loaded: Loaded) -> Loaded:
    if pdfium.FPDF_GetPageCount(loaded.handle) <= 0 and not loaded.is_portfolio:
        pdfium.FPDF_CloseDocument(loaded.handle)
        raise failures.without_pages()
    return loaded


def _has_end(source: Source) -> bool:
    """Returns whether the file ends with a `startxref` offset that no object follows."""
    _, *after = _INDEX_ADDRESS.split(source.tail(_TAIL_BYTES))
    return bool(after) and not OBJECT_START.search(after[-1])


def _checked_for_xfa(loaded: Loaded, password: str | None) -> Choice:
    source, handle = loaded.source, loaded.handle
    lacked_bytes = source.lacks_bytes
    is_dynamic = xfa.is_dynamic(handle)
    if source.lacks_bytes and not lacked_bytes and not _XFA_ENTRIES.may_be_in(source, handle):
        pdfium.FPDF_CloseDocument(handle)  # an ordinary form's fields are not worth another download
        source.clear_missing()
        handle = load(source, password).handle
    return Choice(source, handle, is_dynamic)
