"""Loads a file's bytes into PDFium."""

from typing import Any, NamedTuple

import pypdfium2_raw as pdfium

from pdffleet.convert.pdfium.opening import failures
from pdffleet.convert.pdfium.source import Source

# PDFium reveals a portfolio only by reporting it as an unsupported feature while it loads the file.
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
    handle = source.load(None)  # tried first, since a file with only an owner password rejects any wrong password
    if not handle and password and pdfium.FPDF_GetLastError() == pdfium.FPDF_ERR_PASSWORD:
        handle = source.load(password.encode())
    if handle:
        return Loaded(source, handle, pdfium.FPDF_UNSP_DOC_PORTABLECOLLECTION in _reported)
    error = pdfium.FPDF_GetLastError()
    if error == pdfium.FPDF_ERR_PASSWORD:
        raise failures.locked(password)
    raise failures.protected() if error == pdfium.FPDF_ERR_SECURITY else failures.damaged()
