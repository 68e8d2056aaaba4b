"""Reads the tick boxes, radio buttons and list boxes among a page's form fields."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import pypdfium2_raw as pdfium

from pdffleet.convert.marks import Box, TickBox, Word
from pdffleet.convert.pdfium import calls, frame
from pdffleet.convert.pdfium.document import Page

_KINDS = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)
_UNSEEN = pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_NOVIEW
_MOST_OPTIONS = 5000


class ListBox(NamedTuple):
    rect: frame.Rect
    chosen: set[str]  # the labels of the selected options, without spaces


def read_tick_boxes(page: Page) -> list[tuple[frame.Rect, bool]]:
    """Returns each tick box's or radio button's rectangle and whether it is ticked. Call it before flattening."""
    boxes = []
    for widget, rect in _widgets(page, _KINDS):
        state = calls.string(pdfium.FPDFAnnot_GetStringValue, widget, b"AS")  # as displayed; /V may differ
        boxes.append((rect, state != "Off" if state else bool(pdfium.FPDFAnnot_IsChecked(page.document.forms, widget))))
    return boxes


def read_list_boxes(page: Page) -> list[ListBox]:
    """Returns the page's list boxes, with their selected options. Call it before the page is flattened."""
    forms, boxes = page.document.forms, []
    for widget, rect in _widgets(page, (pdfium.FPDF_FORMFIELD_LISTBOX,)):
        options = range(min(pdfium.FPDFAnnot_GetOptionCount(forms, widget), _MOST_OPTIONS))
        chosen = [index for index in options if pdfium.FPDFAnnot_IsOptionSelected(forms, widget, index)]
        labels = [calls.string(pdfium.FPDFAnnot_GetOptionLabel, forms, widget, index) for index in chosen]
        boxes.append(ListBox(rect, {"".join(label.split()) for label in labels}))
    return boxes


def ticks_of_options(list_box: ListBox, words: list[Word], angle: int) -> list[TickBox]:
    """Returns a tick box before each visible option. A viewer shows the selection by colour, which text lacks."""
    box = frame.upright(list_box.rect, angle)
    inside = [word for word in words if box.x0 <= word.x0 < box.x1 and box.top < word.y - word.size / 2 < box.bottom]
    ticks = []
    for y, row in itertools.groupby(inside, lambda word: word.y):
        option = list(row)
        place = Box(option[0].x0 - 2, y - option[0].size / 2, option[0].x0 - 1, y)
        ticks.append(TickBox(place, "".join([word.text for word in option]) in list_box.chosen))
    return ticks


def annotations_shown(page: Page) -> Iterator[tuple[pdfium.FPDF_ANNOTATION, frame.Rect]]:
    """Yields each visible annotation with its rectangle. An annotation is closed when the next is requested."""
    rect = pdfium.FS_RECTF()
    for index in range(pdfium.FPDFPage_GetAnnotCount(page.handle)):
        annotation = pdfium.FPDFPage_GetAnnot(page.handle, index)
        if not pdfium.FPDFAnnot_GetFlags(annotation) & _UNSEEN and pdfium.FPDFAnnot_GetRect(annotation, rect):
            yield annotation, frame.around((rect.left, rect.right), (rect.bottom, rect.top))
        pdfium.FPDFPage_CloseAnnot(annotation)


def _widgets(page: Page, kinds: tuple[int, ...]) -> Iterator[tuple[pdfium.FPDF_ANNOTATION, frame.Rect]]:
    shown = annotations_shown(page) if (forms := page.document.forms) else ()
    return (each for each in shown if pdfium.FPDFAnnot_GetFormFieldType(forms, each[0]) in kinds)
