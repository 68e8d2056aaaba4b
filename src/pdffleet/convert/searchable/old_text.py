"""Removes the text that OCR has replaced from a page's searchable text, without changing how the page looks."""

from typing import Any, NamedTuple

import pikepdf
from pikepdf import Dictionary, Name

from pdffleet.convert.pdfium.text.actual_text import NO_TEXT
from pdffleet.convert.searchable.objects import add_resource, deflated
from pdffleet.model.content.page import Overlay

_SHOWING = ("Tj", "TJ", "'", '"')
_UNPAINTED = 3  # a text rendering mode
_MUTE = ([Name.Span, Dictionary(ActualText=NO_TEXT)], "BDC")
_DEEPEST_FORM = 40  # as far as PDFium reads


class _TextState(NamedTuple):
    mode: object = 0
    font: str | None = None


class Remover:
    """Deletes replaced text if it is unpainted. Painted text has to stay, so it gets a blank /ActualText."""

    def __init__(self, pdf: pikepdf.Pdf, overlay: Overlay) -> None:
        self._pdf, self._overlay = pdf, overlay
        self._forms: dict[object, pikepdf.Stream | None] = {}  # the changed copy of each, or None if it needs none

    def content_of(self, owner: Any, resources: Any, state: _TextState | None = None, depth: int = 0) -> bytes | None:
        """Returns the new content of a page or a form, or None if it stays. New forms are added to `resources`."""
        state, saved, is_changed = state or _TextState(), [], False
        content: list[Any] = []
        unpainted: list[int] = []  # indexes in `content` of text to delete, unless painted text continues from it
        instruction: Any
        for instruction in pikepdf.parse_content_stream(owner):
            operator, operands = str(instruction.operator), list(instruction.operands)
            if operator == "q":
                saved.append(state)
            elif operator == "Q" and saved:
                state = saved.pop()
            elif operator == "Tr" and operands:
                state = state._replace(mode=operands[0])
            elif operator == "Tf" and operands:
                state = state._replace(font=_name_of(_resource(resources, "/Font", operands[0])))
            elif operator == "Do" and operands and (name := self._new_form(resources, operands[0], state, depth)):
                instruction, is_changed = ([name], operator), True
            elif operator == "ET":
                for place in unpainted:
                    content[place] = []
                unpainted = []
            elif operator in _SHOWING:
                is_unwanted = state.mode == _UNPAINTED and self._overlay.replaces_unseen
                # The operator " also sets the spacing of later text.
                unpainted = [*unpainted, len(content)] if is_unwanted and operator != '"' else []
                if is_unwanted or state.font in self._overlay.replaced_fonts:
                    content.append([_MUTE, instruction, ([], "EMC")])
                    is_changed = True
                    continue
            content.append([instruction])
        return pikepdf.unparse_content_stream([each for group in content for each in group]) if is_changed else None

    def _new_form(self, resources: Any, name: Any, state: _TextState, depth: int) -> Name | None:
        """Returns the name of a changed copy of the form, if it needs one. Other pages may draw the original."""
        form = _resource(resources, "/XObject", name)
        if not isinstance(form, pikepdf.Stream) or form.get("/Subtype") != Name.Form or depth >= _DEEPEST_FORM:
            return None
        if (key := (form.objgen, state)) not in self._forms:
            self._forms[key] = None  # a form may draw itself
            own = form.get("/Resources", resources).copy()
            if (content := self.content_of(form, own, state, depth + 1)) is not None:
                self._forms[key] = new = deflated(self._pdf, content)
                for entry in form.keys() - {"/Length", "/Filter", "/DecodeParms"}:
                    new[entry] = form[entry]
                new.Resources = own
        return None if (copy := self._forms[key]) is None else add_resource(resources, "/XObject", copy)


def _resource(resources: Any, kind: str, name: Any) -> Any:
    named = resources.get(kind)
    return named.get(name) if isinstance(named, Dictionary) and isinstance(name, Name) else None


def _name_of(font: Any) -> str | None:
    """Returns the font's name as PDFium gives it, without the tag of a subset."""
    if not isinstance(font, Dictionary):
        return None
    name = font.get("/DescendantFonts", [font])[0].get("/BaseFont")
    return bytes(name)[1:].rpartition(b"+")[2].decode("latin-1") if isinstance(name, Name) else ""
