"""A page's links, to the web and to other pages."""

import ctypes
import re
from typing import Any
from urllib.parse import quote

import pypdfium2_raw as pdfium

from pdffleet.convert.marks import Span
from pdffleet.convert.pdfium import calls, frame
from pdffleet.convert.pdfium.visibility.holes import line_through
from pdffleet.convert.spatial_index import SpatialIndex

_SAFE = re.compile(r"(?i)(https?://|ftp://|mailto:)\S")
_MOST_LINKS = 2000


def read_links(document: Any, page: Any, to_pages: bool = False) -> list[tuple[frame.Rect, str | int]]:
    """Returns the area and the target of each: a safe address or, if those are wanted, a page's number."""
    links: list[tuple[frame.Rect, str | int]] = []
    position, link = ctypes.c_int(0), pdfium.FPDF_LINK()
    while len(links) < _MOST_LINKS and pdfium.FPDFLink_Enumerate(page, position, ctypes.byref(link)):
        action = pdfium.FPDFLink_GetAction(link)
        kind = pdfium.FPDFAction_GetType(action) if action else pdfium.PDFACTION_GOTO
        if kind == pdfium.PDFACTION_URI:
            target = calls.string(pdfium.FPDFAction_GetURIPath, document, action, encoding="utf-8").strip()
            if _SAFE.match(target := f"https://{target}" if target.startswith("www.") else target):
                links += [(rect, quote(target, "%/:?#@!$&'()*+,;=[]~")) for rect in _areas(link)]
        elif kind == pdfium.PDFACTION_GOTO and to_pages:
            index = pdfium.FPDFDest_GetDestPageIndex(document, pdfium.FPDFLink_GetDest(document, link))
            links += [(rect, index + 1) for rect in _areas(link) if index >= 0]
    return links


def _areas(link: Any) -> list[frame.Rect]:
    """A link that wraps has an area on each of its lines."""
    areas = []
    quad, box = pdfium.FS_QUADPOINTSF(), pdfium.FS_RECTF()
    for index in range(pdfium.FPDFLink_CountQuadPoints(link)):
        pdfium.FPDFLink_GetQuadPoints(link, index, quad)
        areas.append(frame.around((quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)))
    pdfium.FPDFLink_GetAnnotRect(link, box)
    return areas or [frame.around((box.left, box.right), (box.bottom, box.top))]


def put_on_words(links: list[tuple[frame.Rect, str | int]], spans: list[Span], angle: int) -> None:
    """Gives each word that a link covers its target."""
    level = SpatialIndex([span for span in spans if span.angle == angle] if links else [], line_through)
    for rect, target in links:
        area = frame.upright(rect, angle)
        for span in level.meeting(area):
            for word in span.words():
                if min(area.x1, word.x1) - max(area.x0, word.x0) > min(area.width, word.x1 - word.x0) / 2:
                    span.link = word.link = str(target)
