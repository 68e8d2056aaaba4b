"""Reads a PDF's metadata from its information dictionary and its catalog."""

import ctypes
import re
from datetime import datetime
from typing import TypeVar

import pypdfium2_raw as pdfium

from pdffleet.convert.pdfium import calls, claims
from pdffleet.convert.pdfium.document import Document
from pdffleet.model.version import Metadata

LONGEST_FIELD = 1000  # characters: room for any real title, and every row and message stays small

_PDF_DATE = re.compile(
    r"(?:D:)?(\d{4})(?:-?(\d\d)(?:-?(\d\d)(?:[T ]?(\d\d)(?::?(\d\d)(?::?(\d\d))?)?"
    r"(?:(Z)[0':]*|([+-]\d\d)[':]?(\d\d)?'?)?)?)?)?",
    re.ASCII,
)
_SPACES_AND_CONTROLS = re.compile(r"[\s\0-\x1f\x7f-\x9f\ufeff\ufffe\uffff]+")
_KEYS = b"Title", b"Author", b"CreationDate", b"Producer", b"GTS_PDFXVersion"

Value = TypeVar("Value")


def read(document: Document) -> Metadata:
    """Returns the metadata, without fields that were not fetched. Call it last: PDFium then treats those as damaged."""

    def fetched(value: Value) -> Value | None:
        lacked_bytes = document.source.lacks_bytes
        document.source.clear_missing()
        return None if lacked_bytes else value

    def field(function: object, *key: bytes) -> str | None:
        text = fetched(calls.string(function, document.handle, *key)) or ""
        return _SPACES_AND_CONTROLS.sub(" ", text[:LONGEST_FIELD]).strip() or None

    if not document.known_page_count:
        return Metadata()
    document.open()
    title, author, created, producer, for_print = (field(pdfium.FPDF_GetMetaText, key) for key in _KEYS)
    language = field(pdfium.FPDFCatalog_GetLanguage)
    is_encrypted = pdfium.FPDF_GetSecurityHandlerRevision(document.handle) != -1
    claimed = claims.read(document.source, document.password, is_encrypted)
    pdfium.FPDF_GetFileVersion(document.handle, in_header := ctypes.c_int())
    version = max(f"{in_header.value / 10:.1f}" if in_header.value else "", claimed.version)
    standard = ", ".join(claimed.standards) or for_print
    is_tagged = fetched(bool(pdfium.FPDFCatalog_IsTagged(document.handle)))
    return Metadata(
        title, author, language, _iso_date(created or ""), version or None, producer, is_tagged, is_encrypted, standard
    )


def _iso_date(text: str) -> str | None:
    """Returns a PDF date (D:YYYYMMDDHHmmSS+HH'mm', with all but the year optional) in ISO 8601, or None if invalid."""
    if not (found := _PDF_DATE.fullmatch(text)):
        return None
    year, month, day, hour, minute, second, utc, zone_hours, zone_minutes = found.groups()
    zone = f"{zone_hours}:{zone_minutes or '00'}" if zone_hours else utc or ""
    whole = f"{year}-{month or '01'}-{day or '01'}T{hour or '00'}:{minute or '00'}:{second or '00'}{zone}"
    try:
        datetime.fromisoformat(whole)
    except ValueError:
        return None
    return whole if hour else "-".join(filter(None, (year, month, day)))
