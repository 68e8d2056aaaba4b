"""Finds the text and the images that are on a layer that is switched off."""

import ctypes
from collections import defaultdict

import pypdfium2_raw as pdfium

from pdffleet.convert.marks import INVISIBLE
from pdffleet.convert.pdfium import calls, search
from pdffleet.convert.pdfium.document import TRANSPARENT, Page
from pdffleet.convert.pdfium.objects import IMAGE, TEXT, Container, PageObject, mark_count, render_mode, switched

LAYER_ENTRY = search.InStreamDictionaries(rb"/OC(?:\s+\d+\s+\d+\s+R|\s*<<)")
_MOST_LAYERS = 200  # on a page, since each costs a rendering
_PROBE_PIXELS = 400

_mark_name = calls.quick(pdfium.FPDFPageObjMark_GetName)
_mark_value = calls.quick(pdfium.FPDFPageObjMark_GetParamStringValue)
_buffer, _length = ctypes.create_string_buffer(512), ctypes.c_ulong()
_into_buffer = (_buffer, ctypes.c_ulong(len(_buffer)), ctypes.byref(_length))
_LAYER_MARK = "OC\0".encode("utf-16-le")

_Layers = tuple[object, ...]  # each layer, or form or image that may be one, by its name or address


def on_hidden_layers(page: Page) -> list[PageObject]:
    """Returns the objects on hidden layers. PDFium does not report those layers, so each is test-rendered alone."""
    objects = page.objects
    texts, images = (_by_layers(page, some) for some in (objects.texts, objects.images))
    if texts and page.lacks_a_font():  # text with no font draws nothing either
        texts = []
    texts = [layer for layer in texts if not any(map(_is_inkless, layer))]  # nor does a scan's text layer
    if not (layers := texts[:_MOST_LAYERS] + images[:_MOST_LAYERS]):
        return []
    with switched(objects.texts + objects.graphics, on=False):
        return [each for layer in layers if _draws_nothing(page, layer) for each in layer]


def layers_of(each: PageObject) -> _Layers:
    """Returns the layers that the object itself is marked with."""
    layers: _Layers = ()
    for mark in each.content_marks():
        if _mark_name(mark, *_into_buffer) and _buffer.raw[: _length.value] == _LAYER_MARK:
            # A rule that combines layers has no name.
            layers += (_buffer.raw[: _length.value] if _mark_value(mark, b"Name", *_into_buffer) else mark.value,)
    return layers


def _by_layers(page: Page, objects: list[PageObject]) -> list[list[PageObject]]:
    """Groups the objects that are on the same layers, and leaves out those that are on none."""
    of_containers: dict[Container, _Layers] = {}

    def all_layers(each: PageObject) -> _Layers:
        if (container := each.container) not in of_containers:
            of_containers[container] = all_layers(container.form) if container.form else ()
        # PDFium does not report a form's or image's /OC entry, so if the file has any, each is its own layer.
        may_name_one = each.kind != TEXT and LAYER_ENTRY.is_in(page.document.source)
        return of_containers[container] + layers_of(each) + ((each.address,) if may_name_one else ())

    groups = defaultdict(list)
    for each, marks in zip(objects, map(mark_count, [each.handle for each in objects]), strict=True):
        if (marks or each.container.form or each.kind == IMAGE) and (layers := all_layers(each)):
            groups[layers].append(each)
    return list(groups.values())


def _draws_nothing(page: Page, objects: list[PageObject]) -> bool:
    with switched(objects, on=True):
        pixels = page.draw(_PROBE_PIXELS, _PROBE_PIXELS, None, TRANSPARENT, with_notes=False)
    return pixels == bytes(len(pixels))


def _is_inkless(text: PageObject) -> bool:
    return render_mode(text.handle) == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE or text.fill().colour == INVISIBLE
