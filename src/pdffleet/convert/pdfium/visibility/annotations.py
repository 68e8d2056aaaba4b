"""Reads the annotations that may cover text or strike it out."""

from typing import NamedTuple

import pypdfium2_raw as pdfium

from pdffleet.convert.pdfium import frame
from pdffleet.convert.pdfium.document import RGB, Page
from pdffleet.convert.pdfium.reading.fields import annotations_shown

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
    """Returns the covering and striking annotations. Call it before flattening, which turns them into page objects."""
    found = Annotations([], [], [])
    for annotation, rect in annotations_shown(page) if page.is_annotated else ():
        if (kind := pdfium.FPDFAnnot_GetSubtype(annotation)) == pdfium.FPDF_ANNOT_STRIKEOUT:
            found.struck.extend(_marked_areas(annotation) or [rect])
        elif kind in _COVERS:
            areas = _marked_areas(annotation) or [rect]
            found.covers.extend(areas)
            found.strokes.extend(areas if kind in _STROKES else ())
    if found.covers:  # flattening drops an annotation with no appearance stream, and rendering gives it one
        page.draw(1, 1, (-2, -2, 1, 1), RGB)
    return found


def _marked_areas(annotation: pdfium.FPDF_ANNOTATION) -> list[frame.Rect]:
    """Returns an area for each line of text that the annotation marks."""
    areas, quad = [], pdfium.FS_QUADPOINTSF()
    for index in range(pdfium.FPDFAnnot_CountAttachmentPoints(annotation)):
        pdfium.FPDFAnnot_GetAttachmentPoints(annotation, index, quad)
        areas.append(frame.around((quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)))
    return areas
