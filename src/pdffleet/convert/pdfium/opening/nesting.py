"""Rewrites the pages whose form XObjects are nested deeper than PDFium follows them, with those forms inlined."""

import contextlib
import io
from collections.abc import Iterator
from typing import Any

import pikepdf
from cachetools import LRUCache, cached

from pdffleet.convert.pdfium.opening import qpdf
from pdffleet.convert.pdfium.source import MemorySource, Source

# Forms that each draw the next one twice grow exponentially. A page that passes either limit is left as it is.
_MOST_FORMS, _MOST_BYTES = 100_000, 32_000_000
_RESOURCE_KINDS = {"Tf": "/Font", "Do": "/XObject", "gs": "/ExtGState", "sh": "/Shading", "BDC": "/Properties"}
_RESOURCE_KINDS |= {"cs": "/ColorSpace", "CS": "/ColorSpace", "scn": "/Pattern", "SCN": "/Pattern"}

_Part = bytes | tuple[Any, Any]  # instructions, or a form to draw and the page or form whose resources it uses


@cached(LRUCache(1), key=lambda source, *_: source.fingerprint)
def unnested(source: Source, password: str | None, deepest: int) -> Source:
    """Returns a copy of the file, with all forms inlined on the pages that nest them over `deepest` levels."""
    with contextlib.suppress(*qpdf.DAMAGE), qpdf.read(source.whole(), password, inherit_page_attributes=True) as pdf:
        for page in pdf.pages:
            with contextlib.suppress(*qpdf.DAMAGE):
                if any(each.get("/Subtype") == "/Form" for each in page.resources.get("/XObject", {}).values()):
                    _unnest(pdf, page, deepest)
        pdf.save(saved := io.BytesIO(), encryption=pdf.is_encrypted, fix_metadata_version=False, compress_streams=False)
        return MemorySource(saved.getvalue())
    return source


def _unnest(pdf: pikepdf.Pdf, page: pikepdf.Page, deepest: int) -> None:
    parsed: dict[object, list[_Part]] = {}
    content, count, is_too_deep = bytearray(), 0, False
    open_forms = {page.obj.objgen: _parts(page.obj, page.obj, page.resources)}  # a stack of the parts left in each
    while open_forms and count < _MOST_FORMS and len(content) < _MOST_BYTES:
        if (part := next(next(reversed(open_forms.values())), None)) is None:
            open_forms.popitem()
        elif isinstance(part, bytes):
            content += part + b"\n"
        else:
            (form, owner), count = part, count + 1
            if (key := (form.objgen, owner.objgen)) not in parsed:
                parsed[key] = list(_parts(form, owner, page.resources))
            is_too_deep |= len(open_forms) > deepest or form.objgen in open_forms
            open_forms.setdefault(form.objgen, iter(parsed[key]))  # a form that draws itself is drawn once
    if is_too_deep and not open_forms:
        page.Contents = pdf.make_stream(bytes(content))


def _parts(form: Any, owner: Any, of_page: Any) -> Iterator[_Part]:
    """Yields what a form or a page draws. The resources that it names are added to the page's, under new names."""

    def renamed(kind: str, name: Any, resource: Any) -> Any:
        of_page[kind] = of_page.get(kind, pikepdf.Dictionary())
        of_page[kind][name := pikepdf.Name(f"/Form{owner.objgen[0]}.{name.unparse().hex()}")] = resource
        return name

    pending: list[Any] = [([], "q"), (list(form.get("/Matrix", (1, 0, 0, 1, 0, 0))), "cm")]
    if "/BBox" in form:
        box = pikepdf.Rectangle(form.BBox)
        pending += [([box.llx, box.lly, box.width, box.height], "re"), ([], "W"), ([], "n")]
    if "/OC" in form:
        pending.append(([pikepdf.Name.OC, renamed("/Properties", pikepdf.Name(f"/{form.objgen[0]}"), form.OC)], "BDC"))
    saved_states = 1
    for instruction in pikepdf.parse_content_stream(form):
        operands, operator = list(instruction.operands), str(instruction.operator)
        at = 0 if operator == "Tf" else -1
        if (kind := _RESOURCE_KINDS.get(operator)) and operands and isinstance(name := operands[at], pikepdf.Name):
            resource = owner.get("/Resources", {}).get(kind, of_page.get(kind, {})).get(name)
            if operator == "Do" and resource is not None and resource.get("/Subtype") == "/Form":
                yield pikepdf.unparse_content_stream(pending)
                yield resource, resource if "/Resources" in resource else owner
                pending = []
                continue
            if resource is not None:
                operands[at] = renamed(kind, name, resource)
                instruction = pikepdf.ContentStreamInstruction(operands, instruction.operator)
        if operator != "Q" or saved_states > 1:  # a form cannot restore a state that it did not save
            saved_states += {"q": 1, "Q": -1}.get(operator, 0)
            pending.append(instruction)
    yield pikepdf.unparse_content_stream(pending) + (b" EMC" if "/OC" in form else b"") + b" Q" * saved_states
