"""Reads the version and the standards that a PDF claims in its catalog and XMP metadata, which PDFium does not read."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pdffleet.convert.pdfium.source import Source

# An XMP stream, the namespace of a standard's properties, or a later version than the header's. Only a file with one
# of these is opened with pikepdf, which is slow to import.
_SIGN_OF_A_CLAIM = re.compile(rb"/(?:XML\b|ns/id|Version\s*/[12]\.\d)")
_DICTIONARY_BYTES = 120  # searched on each side of an XMP stream's subtype
_WINDOW_BYTES = 4_000_000
_LONGEST_NAME = 40  # characters

_PDF_A, _PDF_UA = "{http://www.aiim.org/pdfa/ns/id/}", "{http://www.aiim.org/pdfua/ns/id/}"
_PDF_X = "{http://www.npes.org/pdfx/ns/id/}"


class Claims(NamedTuple):
    version: str = ""
    standards: tuple[str, ...] = ()


def read(source: Source, password: str | None, is_encrypted: bool) -> Claims:
    """Returns the PDF's claims. Fetches nothing, so in a partly fetched file it sees only the fetched parts."""
    if not any(_may_claim(window, is_encrypted) for window in source.windows(_WINDOW_BYTES, 2 * _DICTIONARY_BYTES)):
        return Claims()
    from lxml import etree

    from pdffleet.convert.pdfium.opening import qpdf

    try:
        with source.as_file() as file, qpdf.read(file, password, attempt_recovery=False) as pdf:
            version, stream = str(pdf.Root.get("/Version", ""))[1:], pdf.Root.get("/Metadata")
            xmp = qpdf.unpacked(stream) if stream is not None else None
        tree = etree.fromstring(xmp, etree.XMLParser(recover=True, resolve_entities=False)) if xmp else None
    except (*qpdf.DAMAGE, OSError, etree.XMLSyntaxError):
        return Claims()
    elements = () if tree is None else tree.iter(etree.Element)
    properties = {
        key: value.strip() for each in elements for key, value in [*each.items(), (each.tag, each.text or "")]
    }
    standards = tuple(name[:_LONGEST_NAME] for name in _standards(properties))
    return Claims(version if re.fullmatch(r"[12]\.[0-9]", version) else "", standards)


def _may_claim(window: bytes, is_encrypted: bool) -> bool:
    for found in _SIGN_OF_A_CLAIM.finditer(window):
        if found[0] != b"/XML":
            return True
        before = window[max(0, found.start() - _DICTIONARY_BYTES) : found.start()].rpartition(b"obj")[2]
        after = window[found.end() : found.end() + _DICTIONARY_BYTES].partition(b"stream")[0]
        if is_encrypted or b"/Filter" in before + after:  # the XMP cannot be searched as plain bytes
            return True
    return False


def _standards(properties: dict[str, str]) -> Iterator[str]:
    if part := properties.get(f"{_PDF_A}part"):
        yield f"PDF/A-{part}{properties.get(f'{_PDF_A}conformance', '').lower()}"
    if part := properties.get(f"{_PDF_UA}part"):
        yield f"PDF/UA-{part}"
    if name := properties.get(f"{_PDF_X}GTS_PDFXVersion"):
        yield name
