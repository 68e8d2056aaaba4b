"""Reads the part of a PDF's structure tree that lies on one page."""

import ctypes
from ctypes import c_void_p
from typing import Any

import pypdfium2_raw as pdfium

from pdffleet.convert.characters import clean
from pdffleet.convert.marks import Tag
from pdffleet.convert.pdfium import calls

DEEPEST = 60
WORD_MATHML = "MSFT_MathML"
_WIDEST_SPAN = 100
_child_count = calls.quick(pdfium.FPDF_StructElement_CountChildren)
_child = calls.quick(pdfium.FPDF_StructElement_GetChildAtIndex, c_void_p)
_child_id = calls.quick(pdfium.FPDF_StructElement_GetChildMarkedContentID)
_kind = calls.quick(pdfium.FPDF_StructElement_GetType, ctypes.c_ulong)
_name = ctypes.create_string_buffer(64)
_name_size = ctypes.c_ulong(len(_name))


def read_tags(page: Any) -> list[Tag]:
    tree = pdfium.FPDF_StructTree_GetForPage(page)
    if not tree:
        return []
    try:
        count, seen = pdfium.FPDF_StructTree_CountChildren(tree), set[int]()
        roots = calls.for_each(pdfium.FPDF_StructTree_GetChildAtIndex, tree, range(count))
        return [_read(ctypes.cast(root, c_void_p), 0, seen) for root in roots if root]
    finally:
        pdfium.FPDF_StructTree_Close(tree)


def alt_text(stated: str) -> str:
    return clean(" ".join(stated.split()))


def span(stated: float) -> int:
    return int(max(1, min(stated, _WIDEST_SPAN)))


def _read(element: c_void_p, depth: int, seen: set[int]) -> Tag:
    length = _kind(element, _name, _name_size)
    tag = Tag(_name.raw[: length - 2].decode("utf-16-le", "ignore") if 2 < length <= len(_name) else "", [])
    for index in range(_child_count(element) if depth < DEEPEST else 0):
        if (child := _child(element, index)) and child not in seen:
            seen.add(child)
            tag.children.append(_read(c_void_p(child), depth + 1, seen))
        elif (marked := _child_id(element, index)) >= 0:
            tag.children.append(marked)
        elif tag.kind == "TR":  # PDFium leaves out a cell with nothing in it, which would shift the columns
            tag.children.append(Tag("TD", []))
    if tag.kind == "Figure":
        text = calls.string(pdfium.FPDF_StructElement_GetAltText, ctypes.cast(element, pdfium.FPDF_STRUCTELEMENT))
        tag.alt = alt_text(text)
    elif tag.kind == "Formula":
        tag.source = _source_of(ctypes.cast(element, pdfium.FPDF_STRUCTELEMENT))
    elif tag.kind in ("TD", "TH"):
        _read_spans(ctypes.cast(element, pdfium.FPDF_STRUCTELEMENT), tag)
    return tag


def _source_of(element: Any) -> str:
    """Returns a formula's source: MathML from Word's attribute, or the description, where LaTeX packages put it."""
    length = ctypes.c_ulong()
    for index in range(pdfium.FPDF_StructElement_GetAttributeCount(element)):
        attributes = pdfium.FPDF_StructElement_GetAttributeAtIndex(element, index)
        value = pdfium.FPDF_StructElement_Attr_GetValue(attributes, WORD_MATHML.encode())
        if value and pdfium.FPDF_StructElement_Attr_GetStringValue(value, None, 0, length):
            text = calls.buffer(length.value)
            pdfium.FPDF_StructElement_Attr_GetStringValue(value, text, len(text), length)
            return text.raw[: length.value].decode("utf-16-le", "ignore").rstrip("\0")
    descriptions = (pdfium.FPDF_StructElement_GetAltText, pdfium.FPDF_StructElement_GetActualText)
    return next(filter(None, (calls.string(getter, element) for getter in descriptions)), "")


def _read_spans(element: Any, cell: Tag) -> None:
    number = ctypes.c_float()
    for index in range(pdfium.FPDF_StructElement_GetAttributeCount(element)):
        attributes = pdfium.FPDF_StructElement_GetAttributeAtIndex(element, index)
        for name, field in ((b"ColSpan", "columns"), (b"RowSpan", "rows")):
            value = pdfium.FPDF_StructElement_Attr_GetValue(attributes, name)
            if value and pdfium.FPDF_StructElement_Attr_GetNumberValue(value, number):
                setattr(cell, field, span(number.value))
