"""Has PDFium open a file's bytes."""

from typing import Any, NamedTuple

import pypdfium2_raw as pdfium

from pdffleet.convert.pdfium.opening import failures
from pdffleet.convert.pdfium.source import Source

# PDFium tells of a portfolio only by reporting it, while it loads the file, as a feature that it does not support.
_reported: set[int] = set()
_listener = pdfium.UNSUPPORT_INFO(version=1)
_listener.FSDK_UnSupport_Handler = type(_listener.FSDK_UnSupport_Handler)(lambda _, feature: _reported.add(feature))
pdfium.FSDK_SetUnSpObjProcessHandler(_listener)


class Loaded(NamedTuple):
    source: Source
    handle: Any
    is_portfolio: bool


def load(source: Source, password: str | None) -> Loaded:
    _reported.clear()
    handle = source.load(None)  # a file that only restricts its owner refuses any password but its own
    if not handle and password and pdfium.FPDF_GetLastError() == pdfium.FPDF_ERR_PASSWORD:
        handle = source.load(password.encode())
    if handle:
        return Loaded(source, handle, pdfium.FPDF_UNSP_DOC_PORTABLECOLLECTION in _reported)
    error = pdfium.FPDF_GetLastError()
    if error == pdfium.FPDF_ERR_PASSWORD:
        raise failures.locked(password)
    raise failures.protected() if error == pdfium.FPDF_ERR_SECURITY else failures.damaged()
