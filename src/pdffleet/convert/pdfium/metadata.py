"""What a PDF says of itself, in its information dictionary and its catalog."""

import re
from datetime import datetime

import pypdfium2_raw as pdfium

from pdffleet.convert.pdfium import calls
from pdffleet.convert.pdfium.document import Document
from pdffleet.model.version import Metadata

LONGEST_FIELD = 1000  # characters: room for any real title, and every row and message stays small

_PDF_DATE = re.compile(
    r"(?:D:)?(\d{4})(?:-?(\d\d)(?:-?(\d\d)(?:[T ]?(\d\d)(?::?(\d\d)(?::?(\d\d))?)?"
    r"(?:(Z)[0':]*|([+-]\d\d)[':]?(\d\d)?'?)?)?)?)?",
    re.ASCII,
)
_SPACES_AND_CONTROLS = re.compile(r"[\s\0-\x1f\x7f-\x9f\ufeff\ufffe\uffff]+")


def read(document: Document) -> Metadata:
    """Call it last: a field whose bytes were not fetched is left out, and PDFium then takes them for damaged."""

    def field(function: object, *key: bytes) -> str | None:
        text = calls.string(function, document.handle, *key)
        if document.source.lacks_bytes:
            document.source.forget_lack()
            return None
        return _SPACES_AND_CONTROLS.sub(" ", text[:LONGEST_FIELD]).strip() or None

    if not document.known_page_count:
        return Metadata()
    document.open()
    title, author, created = (field(pdfium.FPDF_GetMetaText, key) for key in (b"Title", b"Author", b"CreationDate"))
    return Metadata(title, author, field(pdfium.FPDFCatalog_GetLanguage), _iso_date(created or ""))


def _iso_date(text: str) -> str | None:
    """From D:YYYYMMDDHHmmSS+HH'mm', of which all but the year may be missing."""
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
