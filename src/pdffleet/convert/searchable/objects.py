"""Makes and names the objects that are added to a PDF."""

import itertools
import zlib
from typing import Any

import pikepdf
from pikepdf import Dictionary, Name


def deflated(pdf: pikepdf.Pdf, data: bytes, **entries: int) -> pikepdf.Stream:
    return pdf.make_stream(zlib.compress(data), Filter=Name.FlateDecode, **entries)


def add_resource(resources: Any, kind: str, resource: pikepdf.Object) -> Name:
    """Adds a resource and returns its name. The dictionary of that kind is copied, since other pages may share it."""
    named = found.copy() if isinstance(found := resources.get(kind), Dictionary) else Dictionary()
    name = next(name for number in itertools.count(1) if (name := Name(f"/OCR{number}")) not in named)
    named[name] = resource
    resources[kind] = named
    return name
