"""The source PDF, open in pikepdf for layers of unseen text to be added to its pages."""

import contextlib
from collections.abc import Iterator
from typing import Any, BinaryIO

import pikepdf
from pikepdf import Dictionary, Name

from pdffleet.convert.pdfium.opening import choice, qpdf
from pdffleet.convert.searchable import layer, old_text
from pdffleet.convert.searchable.font import UnseenFont, deflated
from pdffleet.errors import Failure
from pdffleet.model.conversion import PdfFile
from pdffleet.model.page import Overlay
from pdffleet.model.warnings import WarningCase
from pdffleet.options.parts import ConvertOptions

_FORCED = ".force"


@contextlib.contextmanager
def _unless_damaged() -> Iterator[None]:
    try:
        yield
    except (*qpdf.DAMAGE, pikepdf.DataDecodingError):
        raise Failure("corrupt_pdf", "The PDF is too damaged to have text added; get a fresh copy.") from None


class EditablePdf:
    def __init__(self, file: PdfFile, options: ConvertOptions, files: contextlib.ExitStack) -> None:
        # A layer's font is named after the way that it was read, so that the same reading is not added twice.
        self._reading = f"/OCR.{options.ocr_language.replace('/', '.')}"
        self._font_name = self._reading + (_FORCED if options.ocr == "force" else "")
        self._font: UnseenFont | None = None
        outermost = choice.outermost(file, options.password)
        self._obstacle: WarningCase | None = "portfolio" if outermost.is_portfolio else None  # to any change
        self._pages: list[tuple[Any, Any]] = []
        with contextlib.suppress(*qpdf.DAMAGE):  # which matters only if a page needs text
            self._pdf = files.enter_context(qpdf.read(outermost.content, options.password))
            self._was_damaged = outermost.is_repaired or bool(self._pdf.get_warnings())
            self._obstacle = self._obstacle or ("signed" if _is_signed(self._pdf) else None)
            self._pages = _pages_of(self._pdf)
        self._has_same_pages = len(self._pages) == outermost.page_count

    @property
    def is_changed(self) -> bool:
        return self._font is not None

    @property
    def warnings(self) -> list[WarningCase]:
        return [self._obstacle] if self._obstacle else ["repaired"] if self.is_changed and self._was_damaged else []

    def may_add_to(self, number: int) -> bool:
        """Tells whether the file may be changed, and the page lacks a layer that was read in the same way."""
        with contextlib.suppress(*qpdf.DAMAGE):
            fonts = self._pages[number - 1][1].get("/Font", ())
            if self._font_name in fonts or self._reading + _FORCED in fonts:
                return False
        return not self._obstacle

    def add(self, number: int, overlay: Overlay) -> None:
        """Puts the layer before the page's content, so that no state which that leaves behind can move or clip it."""
        with _unless_damaged():
            if not self._has_same_pages:
                raise pikepdf.PdfError
            page, inherited = self._pages[number - 1]
            resources, contents = inherited.copy(), page.get("/Contents", pikepdf.Array())
            if overlay.replaces_unseen or overlay.replaced_fonts:
                if (rest := old_text.Remover(self._pdf, overlay).content_of(pikepdf.Page(page), resources)) is not None:
                    contents = deflated(self._pdf, rest)
            self._font = self._font or UnseenFont(self._pdf)
            old_text.own_copy(resources, "/Font")[self._font_name] = self._font.dictionary
            text = layer.content_of(overlay.lines, self._font, self._font_name)
            if "/StructTreeRoot" in self._pdf.Root:  # PDF/UA allows no content that is neither tagged nor an artifact
                text = b"/Artifact BMC\n%bEMC\n" % text
            streams = list(contents) if isinstance(contents, pikepdf.Array) else [contents]
            page.Contents, page.Resources = [deflated(self._pdf, text), *streams], resources

    def save(self, file: BinaryIO) -> None:
        """Copies every stream as it is stored, and keeps the encryption and the metadata."""
        assert self._font
        self._font.finish()
        is_encrypted = self._pdf.is_encrypted  # qpdf cannot then derive the file's second ID from its content
        with _unless_damaged():
            self._pdf.save(
                file, compress_streams=False, stream_decode_level=None, fix_metadata_version=False,
                encryption=is_encrypted, static_id=is_encrypted, deterministic_id=not is_encrypted,
            )  # fmt: skip


def _pages_of(pdf: pikepdf.Pdf) -> list[tuple[Any, Any]]:
    """Returns each page with its resources. A damaged page keeps its place, as in PDFium; pikepdf's list drops it."""
    pages, seen, waiting = [], set(), [(pdf.Root.Pages, Dictionary())]
    while waiting:
        node, resources = waiting.pop()
        entries = node if isinstance(node, Dictionary) else Dictionary()
        resources = own if isinstance(own := entries.get("/Resources"), Dictionary) else resources
        if "/Kids" not in entries:
            pages.append((node, resources))
        elif not (node.is_indirect and node.objgen in seen):
            seen.add(node.objgen)
            waiting += [(kid, resources) for kid in reversed(list(node.Kids))]
    return pages


def _is_signed(pdf: pikepdf.Pdf) -> bool:
    """A certification and a grant of usage rights are signatures too. A field that waits for one is not."""
    permissions, form = pdf.Root.get("/Perms"), pdf.Root.get("/AcroForm")
    if isinstance(permissions, Dictionary) and permissions.keys() & {"/DocMDP", "/UR", "/UR3"}:
        return True
    seen, waiting = set(), [form.get("/Fields")] if isinstance(form, Dictionary) else []
    while waiting:
        if isinstance(fields := waiting.pop(), pikepdf.Array):
            for field in fields:
                if isinstance(field, Dictionary) and not (field.is_indirect and field.objgen in seen):
                    seen.add(field.objgen)
                    waiting.append(field.get("/Kids"))
                    if isinstance(value := field.get("/V"), Dictionary) and Name.ByteRange in value:
                        return True
    return False
