"""Builds the page model from a page of an open PDF."""

import operator
from collections.abc import Collection

from pdffleet.convert.layout import text_layer
from pdffleet.convert.layout.stages import lay_out
from pdffleet.convert.legibility import ink, text_layers
from pdffleet.convert.marks import Marks
from pdffleet.convert.pdfium import document
from pdffleet.convert.pdfium.images import pictures
from pdffleet.convert.pdfium.reading.reader import read_marks
from pdffleet.convert.pdfium.visibility.check import Attempt
from pdffleet.convert.pdfium.visibility.suspects import is_covered
from pdffleet.model.content import page as model
from pdffleet.model.formats import Need
from pdffleet.model.warnings import WarningCase


def read(
    page: document.Page,
    ocr_language: str | None,
    needs: Collection[Need],
    attempt: Attempt = operator.call,
    force_ocr: bool = False,
) -> model.Page:
    """Reads a page into the page model. Its text and the positions of its pictures do not depend on `needs`.

    Reading flattens the page, so a second reading in the same open document may find no links.
    """
    marks = read_marks(page, "links" in needs, attempt, "destinations" in needs)
    marks.place_words = "facsimile" in needs
    marks.overlay = model.Overlay() if "scanned_words" in needs else None
    own = marks
    marks, warnings = _legible(page, own, ocr_language, attempt, force_ocr)
    is_scanned = text_layers.is_scanned(own)
    content = lay_out(marks, page.number)
    content.is_scanned, content.is_level = is_scanned, marks.angle == marks.rotation and not marks.is_vertical
    content.warnings, content.overlay = warnings + marks.warnings, marks.overlay
    if marks.place_words:
        text_layer.add_stray_words(content, marks)
    return content


def _legible(
    page: document.Page, marks: Marks, ocr_language: str | None, attempt: Attempt, force_ocr: bool
) -> tuple[Marks, list[WarningCase]]:
    """Returns the marks, with OCR's words added where text is missing or garbled, and the page's warnings."""
    shown = ink.from_objects(marks)
    if shown is ink.Ink.NONE:
        return marks, ["no_text:blank"]
    if marks.drawing.images and text_layers.is_nonsense(text_layers.text_of(marks)):
        if not ocr_language:
            return marks, ["garbled_text:layer"]
        shown, marks.is_garbled = ink.Ink.UNREAD, True
        force_ocr |= not text_layers.is_unseen(marks)  # a layer hidden under the scan looks like a typed stamp
    elif force_ocr and text_layers.is_unseen(marks):
        shown = ink.Ink.UNREAD
    if not shown and (marks.spans or not ocr_language):  # a page with no text goes straight to OCR, which renders it
        shown = attempt(lambda: ink.from_rendering(page, marks)) or (ink.Ink.READ if marks.spans else ink.Ink.UNREAD)
    marks.is_scan = shown is not ink.Ink.READ
    if ocr_language and (marks.is_scan or marks.is_garbled or force_ocr):
        from pdffleet.convert.ocr.merging import with_scanned_words

        return with_scanned_words(page.document.page_to_draw(page.number), marks, ocr_language, force_ocr)
    if shown is ink.Ink.NONE:
        return marks, ["no_text:blank"]
    if marks.is_garbled or marks.is_scan:
        return marks, ["garbled_text" if marks.is_garbled else "no_text"]
    pictures = ink.pictures_with_room(page, marks)
    if pictures and (printed := attempt(lambda: ink.pictures_of_print(page, marks, pictures))):
        if not ocr_language:
            return marks, ["no_text:picture"]
        from pdffleet.convert.ocr.merging import with_pictures_read

        return with_pictures_read(page.document.page_to_draw(page.number), marks, printed, ocr_language)
    return marks, []


def load_pictures(content: model.Page, pdf: document.Document, as_figures: bool = False) -> None:
    """Fills in each picture's `data`, or its `figure` if `as_figures`, for a page that has just been read."""

    def fill(picture: model.Picture, media_type: str = "", data: bytes = b"") -> None:
        if not as_figures:
            picture.media_type, picture.data = media_type, data
        elif data:
            picture.figure = model.Figure(".png" if media_type == "image/png" else ".jpg", data)

    wanted = [block for block in content.blocks if isinstance(block, model.Picture)]
    if any(picture.index is not None for picture in wanted):
        page = pdf.page(content.number)
        page.forget_drawing()
        for picture in wanted:
            if picture.index is not None and is_covered(page, page.objects.images[picture.index]):
                picture.index = None  # the image itself would show what the page hides
            elif picture.index is not None:
                image = page.objects.images[picture.index]
                fill(picture, *pictures.encode(page, image, picture.angle, as_figures) or ())
    if regions := [picture for picture in wanted if picture.index is None]:
        page = pdf.page_to_draw(content.number)
        for picture in regions:
            fill(picture, *pictures.render(page, picture, content, as_figures))
