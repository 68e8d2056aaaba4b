"""Extracts the files in a PDF portfolio."""

from collections.abc import Generator
from typing import NamedTuple

import pikepdf

from pdffleet.convert.pdfium.opening import qpdf

_HEADER_REACH = 1024  # bytes that may come before a member's "%PDF-"


class Member(NamedTuple):
    pdf: bytes | None  # None for another kind of file, or one that is damaged or too large
    is_alone: bool


def members(data: bytes, password: str | None) -> Generator[Member, None, None]:
    """Yields the portfolio's files, unpacked lazily: the one a viewer opens first, those named as PDFs, then the rest.

    Folders need no special handling, since their files are in the same list.
    """
    try:
        with qpdf.read(data, password) as pdf:
            files = _files(pdf)
            collection = pdf.Root.get("/Collection")
            initial = str(collection.get("/D")) if isinstance(collection, pikepdf.Dictionary) else None
            for _, stream in sorted(files, key=lambda file: (file[0] != initial, not _is_named_pdf(*file))):
                content = qpdf.unpacked(stream) or b""
                start = content.find(b"%PDF-", 0, _HEADER_REACH)
                yield Member(content[start:] if start >= 0 else None, len(files) == 1)
    except (pikepdf.PdfError, pikepdf.PasswordError):
        return


def _files(pdf: pikepdf.Pdf) -> list[tuple[str, pikepdf.Object]]:
    tree = _entry(_entry(pdf.Root, "/Names"), "/EmbeddedFiles")
    if not isinstance(tree, pikepdf.Dictionary):
        return []
    files: list[tuple[str, pikepdf.Object]] = []
    for name, specification in pikepdf.NameTree(pdf.make_indirect(tree)).items():
        streams = [_entry(_entry(specification, "/EF"), key) for key in ("/UF", "/F")]
        files += [(str(name), stream) for stream in streams if isinstance(stream, pikepdf.Stream)][:1]
    return files


def _entry(dictionary: object, key: str) -> object:
    return dictionary.get(key) if isinstance(dictionary, pikepdf.Dictionary) else None


def _is_named_pdf(name: str, stream: pikepdf.Object) -> bool:
    return name.lower().endswith(".pdf") or stream.get("/Subtype") == "/application/pdf"
