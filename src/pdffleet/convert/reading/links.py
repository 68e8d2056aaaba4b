"""A page's links to the web."""

import ctypes
import re
from typing import Any
from urllib.parse import quote

import pypdfium2.raw as pdfium
from msgspec.structs import astuple

from pdffleet.convert import calls
from pdffleet.convert.marks import Word
from pdffleet.convert.reading import frame

_SAFE = re.compile(r"(?i)(https?://|ftp://|mailto:)\S")
_MOST_LINKS = 2000


def read_links(document: Any, page: Any) -> list[tuple[frame.Rect, str]]:
    links: list[tuple[frame.Rect, str]] = []
    position, link = ctypes.c_int(0), pdfium.FPDF_LINK()
    while len(links) < _MOST_LINKS and pdfium.FPDFLink_Enumerate(page, position, ctypes.byref(link)):
        action = pdfium.FPDFLink_GetAction(link)
        target = (
            calls.string(pdfium.FPDFAction_GetURIPath, document, action, encoding="utf-8").strip() if action else ""
        )
        target = f"https://{target}" if target.startswith("www.") else target
        if _SAFE.match(target):
            links += [(rect, quote(target, "%/:?#@!$&'()*+,;=[]~")) for rect in _areas(link)]
    return links


def _areas(link: Any) -> list[frame.Rect]:
    """A link that wraps has an area on each of its lines."""
    areas = []
    quad, box = pdfium.FS_QUADPOINTSF(), pdfium.FS_RECTF()
    for index in range(pdfium.FPDFLink_CountQuadPoints(link)):
        pdfium.FPDFLink_GetQuadPoints(link, index, quad)
        areas.append(_around((quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)))
    pdfium.FPDFLink_GetAnnotRect(link, box)
    return areas or [_around((box.left, box.right), (box.bottom, box.top))]


def _around(xs: tuple[float, ...], ys: tuple[float, ...]) -> frame.Rect:
    return min(xs), min(ys), max(xs), max(ys)


def attach(links: list[tuple[frame.Rect, str]], words: list[Word], angle: int) -> None:
    for rect, target in links:
        x0, top, x1, bottom = astuple(frame.upright(rect, angle))
        for word in words:
            if top <= word.y - word.size * 0.3 <= bottom and word.angle == angle:
                shared = min(x1, word.x1) - max(x0, word.x0)
                if shared > 0.5 * min(x1 - x0, word.x1 - word.x0):
                    word.style = word.style._replace(link=target)
