"""Reads a page's links, both to the web and to places in the document."""

import ctypes
import math
import re
from typing import Any
from urllib.parse import quote

import pypdfium2_raw as pdfium

from pdffleet.convert.marks import Span
from pdffleet.convert.pdfium import calls, frame
from pdffleet.convert.pdfium.document import Page
from pdffleet.convert.pdfium.visibility.holes import line_through
from pdffleet.convert.spatial_index import SpatialIndex

_SAFE = re.compile(r"(?i)(https?://|ftp://|mailto:)\S")
_MOST_LINKS = 2000


def read_links(page: Page, with_destinations: bool) -> list[tuple[frame.Rect, str]]:
    """Returns each link's area and target: a safe URL or, if `with_destinations`, a place in the document."""
    links: list[tuple[frame.Rect, str]] = []
    document = page.document.handle
    position, link = ctypes.c_int(0), pdfium.FPDF_LINK()
    while len(links) < _MOST_LINKS and pdfium.FPDFLink_Enumerate(page.handle, position, ctypes.byref(link)):
        action = pdfium.FPDFLink_GetAction(link)
        kind = pdfium.FPDFAction_GetType(action) if action else pdfium.PDFACTION_GOTO
        if kind == pdfium.PDFACTION_URI:
            target = calls.string(pdfium.FPDFAction_GetURIPath, document, action, encoding="utf-8").strip()
            if _SAFE.match(target := f"https://{target}" if target.startswith("www.") else target):
                links += [(rect, quote(target, "%/:?#@!$&'()*+,;=[]~")) for rect in _areas(link)]
        elif kind == pdfium.PDFACTION_GOTO and with_destinations:
            if target := _place_of(pdfium.FPDFLink_GetDest(document, link), page):
                links += [(rect, target) for rect in _areas(link)]
    return links


def _place_of(destination: Any, page: Page) -> str:
    """Returns "#page-7", or "#page-7-120-72" with the points from the top and the left. Empty if there is no such page.

    Loading the target page would be slow, so if it has this page's size, it is assumed to share its crop and rotation.
    """
    if (index := pdfium.FPDFDest_GetDestPageIndex(page.document.handle, destination)) < 0:
        return ""
    visible, size, name = page.visible_box(), pdfium.FS_SIZEF(), f"#page-{index + 1}"
    shown = frame.upright(visible, page.rotation())
    x, y = _point_of(destination, visible[0])
    if y is None or not pdfium.FPDF_GetPageSizeByIndexF(page.document.handle, index, size):
        return name
    point = frame.upright((x, y, x, y), page.rotation())
    if math.dist((size.width, size.height), (shown.width, shown.height)) > 1 or not shown.meets(point):
        return name
    return f"{name}-{round(point.top - shown.top)}-{round(point.x0 - shown.x0)}"


def _point_of(destination: Any, left: float) -> tuple[float, float | None]:
    """Returns the top left of the view. Where the destination names no x, it is `left`."""
    values = (ctypes.c_float * 4)()
    view = pdfium.FPDFDest_GetView(destination, ctypes.c_ulong(), values)
    if view == pdfium.PDFDEST_VIEW_FITR:
        return values[0], values[3]
    if view in (pdfium.PDFDEST_VIEW_FITH, pdfium.PDFDEST_VIEW_FITBH):
        return left, values[0] or None
    return values[0] or left, (view == pdfium.PDFDEST_VIEW_XYZ and values[1]) or None  # PDFium gives 0 for null


def _areas(link: Any) -> list[frame.Rect]:
    """Returns the link's rectangles: one for each line, if the link wraps."""
    areas = []
    quad, box = pdfium.FS_QUADPOINTSF(), pdfium.FS_RECTF()
    for index in range(pdfium.FPDFLink_CountQuadPoints(link)):
        pdfium.FPDFLink_GetQuadPoints(link, index, quad)
        areas.append(frame.around((quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)))
    pdfium.FPDFLink_GetAnnotRect(link, box)
    return areas or [frame.around((box.left, box.right), (box.bottom, box.top))]


def put_on_words(links: list[tuple[frame.Rect, str]], spans: list[Span], angle: int) -> None:
    """Sets `link` on each word that a link's area covers."""
    parallel = SpatialIndex([span for span in spans if span.angle == angle] if links else [], line_through)
    for rect, target in links:
        area = frame.upright(rect, angle)
        for span in parallel.meeting(area):
            for word in span.words():
                if min(area.x1, word.x1) - max(area.x0, word.x0) > min(area.width, word.x1 - word.x0) / 2:
                    span.link = word.link = target
