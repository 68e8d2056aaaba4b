"""Opens the source PDF with pikepdf, and adds layers of invisible text to its pages.

The output is the same on every run unless it is encrypted with AES, and it is not linearised. A reader that ignores
/ActualText finds a garbled font's text beside the OCR text.
"""

import contextlib
import functools
import io
import shutil
from collections.abc import Iterator
from typing import Any, NamedTuple

import pikepdf
from pikepdf import Dictionary, Name

from pdffleet.convert.outputs import writing_output
from pdffleet.convert.pdfium.opening import choice, qpdf
from pdffleet.convert.searchable import layer, old_text
from pdffleet.convert.searchable.font import InvisibleFont
from pdffleet.convert.searchable.objects import add_resource, deflated
from pdffleet.errors import Failure
from pdffleet.model.content.page import Page
from pdffleet.model.conversion import PdfFile
from pdffleet.model.warnings import WarningCase
from pdffleet.options.parts import ConvertOptions

# A page records its layer's OCR settings, so that the same OCR is not run again. Keys starting with XX are private.
_READING, _FORCED = "/XXpdffleetOCR", " forced"
_IMAGE_CODECS = (Name.DCTDecode, Name.JPXDecode, Name.CCITTFaxDecode, Name.JBIG2Decode)


class _Source(NamedTuple):
    pdf: pikepdf.Pdf
    pages: list[tuple[Any, Any]]  # each with its resources; empty if qpdf cannot parse the file
    obstacle: WarningCase | None  # the reason why the file must not be changed
    is_repaired: bool


class _DeferredErrorFile(io.FileIO):
    """A file that raises a write error only when it is closed, since an error raised inside qpdf aborts the process."""

    _error: OSError | None = None

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            self._error = error
            return len(data)

    def close(self) -> None:
        super().close()
        if self._error:
            raise self._error


@contextlib.contextmanager
def _unless_damaged() -> Iterator[None]:
    try:
        yield
    except (*qpdf.DAMAGE, pikepdf.DataDecodingError):
        raise Failure("corrupt_pdf", "The PDF is too damaged to have text added; get a fresh copy.") from None


class EditablePdf:
    """The source PDF, which is opened when first needed and stays open as long as `files`."""

    def __init__(self, file: PdfFile, options: ConvertOptions, files: contextlib.ExitStack) -> None:
        self._file, self._options, self._files = file, options, files
        self._reading = options.ocr_language + (_FORCED if options.ocr == "force" else "")
        self._font: InvisibleFont | None = None

    @functools.cached_property
    def _source(self) -> _Source:
        outermost = choice.outermost(self._file, self._options.password)
        obstacle: WarningCase | None = "portfolio" if outermost.is_portfolio else None
        with contextlib.suppress(*qpdf.DAMAGE):  # damage matters only if a page needs text
            pdf = self._files.enter_context(qpdf.read(outermost.content, self._options.password))
            obstacle = obstacle or ("signed" if _is_signed(pdf) else None)
            pages, lacks_pages = _pages_of(pdf)
            if len(pages) == outermost.page_count:
                return _Source(pdf, pages, obstacle, outermost.is_repaired or lacks_pages)
        return _Source(pikepdf.new(), [], obstacle, False)

    def may_add_to(self, number: int) -> bool:
        """Returns whether the file may be changed, and the page has no layer yet from the same OCR settings."""
        earlier = self._source.pages and str(self._source.pages[number - 1][0].get(_READING))
        return not self._source.obstacle and earlier not in (self._reading, self._reading + _FORCED)

    def add(self, page: Page) -> None:
        """Adds the page's layer before its content, so that no graphics state left by that can move or clip it."""
        if not (page.overlay and page.overlay.lines):
            return
        with _unless_damaged():
            pdf, overlay, (own, inherited) = self._source.pdf, page.overlay, self._source.pages[page.number - 1]
            resources, contents = inherited.copy(), own.get("/Contents", pikepdf.Array())
            if overlay.replaces_unseen or overlay.replaced_fonts:
                if (rest := old_text.Remover(pdf, overlay).content_of(own, resources)) is not None:
                    contents = deflated(pdf, rest)
            self._font = self._font or InvisibleFont(pdf)
            text = layer.content_of(overlay.lines, self._font, add_resource(resources, "/Font", self._font.dictionary))
            if "/StructTreeRoot" in pdf.Root:  # PDF/UA allows no content that is neither tagged nor an artifact
                text = b"/Artifact BMC\n%bEMC\n" % text
            streams = list(contents) if isinstance(contents, pikepdf.Array) else [contents]
            own.Contents, own.Resources, own[_READING] = [deflated(pdf, text), *streams], resources, self._reading

    def save(self, path: str) -> list[WarningCase]:
        """Writes the file with its layers, or copies it if none were added. Returns the whole file's warnings."""
        pdf, _, obstacle, is_repaired = self._source
        with (
            open(self._file.path, "rb") as source,
            writing_output(),
            io.BufferedWriter(_DeferredErrorFile(path, "w")) as file,
        ):
            if not self._font:
                shutil.copyfileobj(source, file)
                return [obstacle] if obstacle else []
            with _unless_damaged():
                self._font.finish()
                pdf.save(
                    file, compress_streams=_may_compress(pdf), fix_metadata_version=False, encryption=pdf.is_encrypted,
                    deterministic_id=not pdf.is_encrypted, static_id=pdf.is_encrypted,  # no derived ID if encrypted
                )  # fmt: skip
        return ["repaired"] if is_repaired or pdf.get_warnings() else []


def _may_compress(pdf: pikepdf.Pdf) -> bool:
    """Returns whether qpdf should compress: the file has object streams, and no image that qpdf would re-encode."""
    has_object_streams = False
    for stream in (each for each in pdf.objects if isinstance(each, pikepdf.Stream)):
        has_object_streams |= stream.get("/Type") == Name.ObjStm
        if stream.get("/Subtype") == Name.Image:
            filters = list(given) if isinstance(given := stream.get("/Filter"), pikepdf.Array) else [given]
            if filters != [Name.FlateDecode] and not any(each in _IMAGE_CODECS for each in filters):
                return False
    return has_object_streams


def _pages_of(pdf: pikepdf.Pdf) -> tuple[list[tuple[Any, Any]], bool]:
    """Returns each page with its resources, and whether any was lost.

    A lost page becomes a blank one. Left to itself, qpdf would drop it, and so renumber the rest.
    """
    pages, seen, is_any_lost, waiting = [], set(), False, [(pdf.Root.Pages, Dictionary())]
    while waiting:
        node, resources = waiting.pop()
        resources = own if isinstance(own := node.get("/Resources"), Dictionary) else resources
        if "/Kids" not in node:
            pages.append((node, resources))
        elif not (node.is_indirect and node.objgen in seen):
            seen.add(node.objgen)
            for place in [place for place, kid in enumerate(node.Kids) if not isinstance(kid, Dictionary)]:
                blank = Dictionary(Type=Name.Page, Parent=node, MediaBox=[0, 0, 612, 792], Resources={})
                node.Kids[place], is_any_lost = pdf.make_indirect(blank), True
            waiting += [(kid, resources) for kid in reversed(list(node.Kids))]
    return pages, is_any_lost


def _is_signed(pdf: pikepdf.Pdf) -> bool:
    """Returns whether the PDF is signed, certified or has usage rights. An empty signature field does not count."""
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
