"""The annotations that may cover text or strike it out."""

from typing import NamedTuple

import pypdfium2_raw as pdfium

from pdffleet.convert.pdfium import frame
from pdffleet.convert.pdfium.document import RGB, Page

_UNSEEN = pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_NOVIEW
_STROKES = {pdfium.FPDF_ANNOT_LINE, pdfium.FPDF_ANNOT_POLYLINE, pdfium.FPDF_ANNOT_INK}
_COVERS = {
    *_STROKES,
    pdfium.FPDF_ANNOT_SQUARE,
    pdfium.FPDF_ANNOT_CIRCLE,
    pdfium.FPDF_ANNOT_POLYGON,
    pdfium.FPDF_ANNOT_HIGHLIGHT,  # a black one hides its text
    pdfium.FPDF_ANNOT_REDACT,
    pdfium.FPDF_ANNOT_WATERMARK,
}


class Annotations(NamedTuple):
    covers: list[frame.Rect]
    strokes: list[frame.Rect]  # around lines that were drawn by hand
    struck: list[frame.Rect]  # around text that is marked as struck out


def read_annotations(page: Page) -> Annotations:
    """Call it before the page is flattened. Typed notes, stamps and fields become objects of the page then."""
    found, rect, quad = Annotations([], [], []), pdfium.FS_RECTF(), pdfium.FS_QUADPOINTSF()
    for index in range(pdfium.FPDFPage_GetAnnotCount(page.handle) if page.is_annotated else 0):
        annotation = pdfium.FPDFPage_GetAnnot(page.handle, index)
        kind, areas = pdfium.FPDFAnnot_GetSubtype(annotation), []
        if not pdfium.FPDFAnnot_GetFlags(annotation) & _UNSEEN and pdfium.FPDFAnnot_GetRect(annotation, rect):
            for at in range(pdfium.FPDFAnnot_CountAttachmentPoints(annotation)):
                pdfium.FPDFAnnot_GetAttachmentPoints(annotation, at, quad)
                areas.append(frame.around((quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)))
            areas = areas or [frame.around((rect.left, rect.right), (rect.bottom, rect.top))]
        found.covers.extend(areas if kind in _COVERS else ())
        found.strokes.extend(areas if kind in _STROKES else ())
        found.struck.extend(areas if kind == pdfium.FPDF_ANNOT_STRIKEOUT else ())
        pdfium.FPDFPage_CloseAnnot(annotation)
    if found.covers:  # Flattening drops an annotation with no appearance, and drawing gives it one.
        page.draw(1, 1, (-2, -2, 1, 1), RGB)
    return found
