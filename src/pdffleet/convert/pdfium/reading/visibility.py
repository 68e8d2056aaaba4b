"""What a viewer does not show: text that is clipped away, and text or images on a layer that is switched off."""

import contextlib
import ctypes
import itertools
from collections import defaultdict
from collections.abc import Iterator
from ctypes import c_void_p

import pypdfium2.raw as pdfium

from pdffleet.convert.marks import INVISIBLE
from pdffleet.convert.pdfium import calls, fonts, search
from pdffleet.convert.pdfium.document import Page
from pdffleet.convert.pdfium.frame import Rect
from pdffleet.convert.pdfium.objects import (
    DEEPEST,
    IDENTITY,
    Inventory,
    Matrix,
    clip_of,
    clipped_among,
    matrix_of,
    render_mode,
)
from pdffleet.convert.pdfium.text.styles import ink_of

_MOST_LAYERS = 200  # on a page, since each costs a drawing
LAYER_ENTRY = search.InStreamDictionaries(rb"/OC(?:\s+\d+\s+\d+\s+R|\s*<<)")
_PROBE_PIXELS = 400
_DRAWN = (pdfium.FPDF_PAGEOBJ_TEXT, pdfium.FPDF_PAGEOBJ_PATH, pdfium.FPDF_PAGEOBJ_IMAGE, pdfium.FPDF_PAGEOBJ_SHADING)

_mark_count = calls.quick(pdfium.FPDFPageObj_CountMarks)
_mark = calls.quick(pdfium.FPDFPageObj_GetMark, calls.Handle)
_mark_name = calls.quick(pdfium.FPDFPageObjMark_GetName)
_mark_value = calls.quick(pdfium.FPDFPageObjMark_GetParamStringValue)
_set_active = calls.quick(pdfium.FPDFPageObj_SetIsActive)
_buffer, _length = ctypes.create_string_buffer(512), ctypes.c_ulong()
_into_buffer = (_buffer, ctypes.c_ulong(len(_buffer)), ctypes.byref(_length))
_LAYER_MARK = "OC\0".encode("utf-16-le")

_Layers = tuple[bytes | int | None, ...]  # each layer, or form or image that may be one, by its name or address


class Visibility:
    """`clips` has, by a text object's address, the part of the page that it is confined to, if any."""

    def __init__(self, page: Page, inventory: Inventory) -> None:
        self.clips: dict[int | None, Rect] = {}
        self._page = page
        self._inventory = inventory
        self._source = page.document.source
        self._layers: defaultdict[_Layers, list[c_void_p]] = defaultdict(list)
        self._image_layers: defaultdict[_Layers, list[c_void_p]] = defaultdict(list)
        self._walk(None, IDENTITY, None, (), 0)

    def without_hidden_layers(self) -> contextlib.AbstractContextManager[None]:
        """PDFium does not say which layers are off, but it does not draw them. So each is drawn by itself."""
        if not self._layers or fonts.lost_text(self._page.handle):  # text with no font draws nothing either
            return contextlib.nullcontext()
        # A scan's text draws nothing, whether it is on or off.
        inked = [texts for texts in self._layers.values() if not any(map(_is_inkless, texts))]
        return switched_off(self._undrawn_among(inked))

    def hidden_images(self) -> set[int | None]:
        """Their addresses."""
        self._page.is_drawn |= bool(self._image_layers)
        return {image.value for image in self._undrawn_among(list(self._image_layers.values()))}

    def _undrawn_among(self, layers: list[list[c_void_p]]) -> list[c_void_p]:
        with switched_off([each.handle for each in self._inventory.objects(*_DRAWN)] if layers else []):
            return [each for layer in layers[:_MOST_LAYERS] if self._draws_nothing(layer) for each in layer]

    def _walk(self, form: c_void_p | None, outer: Matrix, clip: Rect | None, layer: _Layers, depth: int) -> None:
        children = self._inventory.children(form)
        texts = [handle for kind, handle in children if kind == pdfium.FPDF_PAGEOBJ_TEXT]
        for text in texts if clip else clipped_among(texts):
            if own_clip := clip_of(text, outer, clip):
                self.clips[text.value] = own_clip
        for text in texts if layer else itertools.compress(texts, map(_mark_count, texts)):
            if own_layer := layer + layers_of(text):
                self._layers[own_layer].append(text)
        for kind, handle in children:
            if kind == pdfium.FPDF_PAGEOBJ_IMAGE and (own_layer := layer + self._layers_of_stream(handle)):
                self._image_layers[own_layer].append(handle)
            elif kind == pdfium.FPDF_PAGEOBJ_FORM and depth < DEEPEST:
                inner, own_layer = matrix_of(handle, outer), layer + self._layers_of_stream(handle)
                self._walk(handle, inner, clip_of(handle, outer, clip), own_layer, depth + 1)

    def _layers_of_stream(self, handle: c_void_p) -> _Layers:
        """PDFium does not tell whether a form or an image names a layer, so in a file where some do, each may."""
        return layers_of(handle) + ((handle.value,) if LAYER_ENTRY.is_in(self._source) else ())

    def _draws_nothing(self, objects: list[c_void_p]) -> bool:
        bitmap = pdfium.FPDFBitmap_Create(_PROBE_PIXELS, _PROBE_PIXELS, 1)
        pdfium.FPDFBitmap_FillRect(bitmap, 0, 0, _PROBE_PIXELS, _PROBE_PIXELS, 0)
        _switch(objects, on=True)
        pdfium.FPDF_RenderPageBitmap(bitmap, self._page.handle, 0, 0, _PROBE_PIXELS, _PROBE_PIXELS, 0, 0)
        _switch(objects, on=False)
        pixels = ctypes.string_at(pdfium.FPDFBitmap_GetBuffer(bitmap), 4 * _PROBE_PIXELS**2)
        pdfium.FPDFBitmap_Destroy(bitmap)
        return pixels.count(0) == len(pixels)


def _is_inkless(text: c_void_p) -> bool:
    return ink_of(text, render_mode(text)) == INVISIBLE


@contextlib.contextmanager
def switched_off(objects: list[c_void_p]) -> Iterator[None]:
    _switch(objects, on=False)
    try:
        yield
    finally:
        _switch(objects, on=True)


def _switch(objects: list[c_void_p], on: bool) -> None:
    for handle in objects:
        _set_active(handle, on)


def layers_of(handle: c_void_p) -> _Layers:
    layers: _Layers = ()
    for index in range(_mark_count(handle)):
        mark = _mark(handle, index)
        if _mark_name(mark, *_into_buffer) and _buffer.raw[: _length.value] == _LAYER_MARK:
            # A rule that combines layers has no name.
            layers += (_buffer.raw[: _length.value] if _mark_value(mark, b"Name", *_into_buffer) else mark.value,)
    return layers
