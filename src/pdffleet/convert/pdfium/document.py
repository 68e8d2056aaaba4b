"""An open PDF and its pages, set up to look as they do in a viewer."""

import contextlib
import copy
import ctypes
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import pypdfium2_raw as pdfium

from pdffleet.convert.pdfium import calls, fonts, search, user_unit
from pdffleet.convert.pdfium.bookmarks import Bookmarks
from pdffleet.convert.pdfium.frame import Matrix
from pdffleet.convert.pdfium.objects import FORM, Container, PageObjects
from pdffleet.convert.pdfium.opening import failures
from pdffleet.convert.pdfium.opening.choice import choose
from pdffleet.convert.pdfium.opening.loading import load
from pdffleet.convert.pdfium.source import Source
from pdffleet.errors import Failure
from pdffleet.model.conversion import PdfFile
from pdffleet.model.warnings import WarningCase

if TYPE_CHECKING:
    from PIL.Image import Image

# PDFium keeps every object that it has parsed until the document is closed, so a long document is reopened to free
# memory. Reopening parses all earlier pages again, so it waits for a share of the pages, or for many stream bytes.
_FEWEST_PAGES_BETWEEN_REOPENINGS = 100
_SHARE_BETWEEN_REOPENINGS = 0.1
_STREAM_BYTES_BETWEEN_REOPENINGS = 64_000_000
_DEEPEST_FORM = 40  # PDFium treats a form XObject that is nested this deep as empty
GREY, RGB, TRANSPARENT = 1, 3, 4  # bytes a pixel

_USER_UNIT = search.InAnyObject(b"/UserUnit")
_MAPS = search.InAnyObject(rb"/(?:ToUnicode|TrueType|Type0)")
_ANNOTATIONS_WITH_TEXT = {pdfium.FPDF_ANNOT_WIDGET, pdfium.FPDF_ANNOT_FREETEXT, pdfium.FPDF_ANNOT_STAMP}
_BITMAP_KINDS = {GREY: pdfium.FPDFBitmap_Gray, RGB: pdfium.FPDFBitmap_BGR, TRANSPARENT: pdfium.FPDFBitmap_BGRA}

_annotation = calls.quick(pdfium.FPDFPage_GetAnnot, calls.Handle)
_kind_of_annotation = calls.quick(pdfium.FPDFAnnot_GetSubtype)
_close_annotation = calls.quick(pdfium.FPDFPage_CloseAnnot, None)

Place = tuple[int, int, int, int]  # the whole page's left, top, width and height in pixels, to render only part of it


class Pixels(NamedTuple):
    width: int
    height: int
    rgb: bytearray

    def image(self) -> "Image":
        from PIL import Image  # slow to load

        return Image.frombytes("RGB", (self.width, self.height), self.rgb)


class Document:
    """A PDF that is opened when first needed, and holds one loaded page at a time."""

    def __init__(self, pdf: PdfFile, password: str | None) -> None:
        self.source = self.file = Source(pdf)  # once open, `source` may be a repaired copy or an embedded PDF
        self.warnings: list[WarningCase] = []  # warnings that apply to every page
        self.has_shown_annotations = False  # reading or rendering annotations changes the open document
        self._is_chosen = self._is_unnested = False
        self.known_page_count: int | None = None
        self.handle: Any = None
        self.forms: Any = None
        self.password = password
        self._page: Page | None = None
        self._for_drawing: Document | None = None
        self._bookmarks: Bookmarks | None = None
        self._pages_loaded = 0
        self._form_config = pdfium.FPDF_FORMFILLINFO(version=2)

    def page_count(self) -> int:
        if self.known_page_count is None:
            self.open()
            if (count := pdfium.FPDF_GetPageCount(self.handle)) <= 0:
                raise failures.without_pages()
            self.known_page_count = count
        return self.known_page_count or 0

    def page(self, number: int) -> "Page":
        if self._page and self._page.number == number:
            return self._page
        self.close_page()
        if self._pages_loaded >= _FEWEST_PAGES_BETWEEN_REOPENINGS and self._holds_much():
            self.reset()
        self.open()
        self._pages_loaded += 1
        self._page = Page(self, number)
        self.has_shown_annotations |= self._page.is_annotated
        self.source.check()
        return self._unnested_page(number) if self._page.is_nested_too_deep() else self._page

    def page_to_draw(self, number: int) -> "Page":
        """Returns the page as a viewer shows it, whether or not it has been read.

        Reading or rendering a page with a form field or a note changes the open document, so such pages are rendered
        through a second handle to the file.
        """
        page = self.page(number)
        if page.is_annotated:
            if not self._for_drawing:
                self._for_drawing = second = copy.copy(self)
                second.handle = second.forms = second._page = second._for_drawing = None
                second._form_config = pdfium.FPDF_FORMFILLINFO(version=2)
            page = self._for_drawing.page(number)
        page.forget_drawing()
        return page

    def title_and_language(self) -> tuple[str, str]:
        language = calls.string(pdfium.FPDFCatalog_GetLanguage, self.handle)
        return calls.string(pdfium.FPDF_GetMetaText, self.handle, b"Title"), language

    @property
    def bookmarks(self) -> Bookmarks:
        self._bookmarks = self._bookmarks or Bookmarks(self.handle)
        return self._bookmarks

    @property
    def may_have_user_unit(self) -> bool:
        return _USER_UNIT.may_be_in(self.source, self.handle)

    @property
    def may_have_maps(self) -> bool:
        """Whether any font may have its own mapping from glyphs to characters, such as a /ToUnicode map."""
        return _MAPS.may_be_in(self.source, self.handle)

    def start_forms(self) -> None:
        self.forms = pdfium.FPDFDOC_InitFormFillEnvironment(self.handle, self._form_config)

    def reset(self) -> None:
        """Closes PDFium's document, which is reopened when it is next needed."""
        self.close_page()
        if self._for_drawing:
            self._for_drawing.reset()
        if self.forms:
            pdfium.FPDFDOC_ExitFormFillEnvironment(self.forms)
        if self.handle:
            pdfium.FPDF_CloseDocument(self.handle)
        self.forms = self.handle = self._bookmarks = None
        self._pages_loaded = self.source.stream_bytes_read = 0

    def close(self) -> None:
        self.reset()
        self.file.close()

    def open(self) -> None:
        if self.handle:
            return
        if self._is_chosen:
            self.handle = load(self.source, self.password).handle
            return
        self.source, self.handle, is_placeholder = choose(self.file, self.password)
        self.warnings = ["placeholder"] if is_placeholder else []
        self._is_chosen = True

    def close_page(self) -> None:
        if self._page:
            self._page.close()
            self._page = None

    def _unnested_page(self, number: int) -> "Page":
        """Switches to a copy of the file whose deeply nested form XObjects are inlined, and returns its page."""
        from pdffleet.convert.pdfium.opening.nesting import unnested  # pikepdf is slow to import

        self.close_page()
        if self._is_unnested:
            raise Failure("corrupt_pdf", f"Page {number} has too many nested drawings to read; print it to a new PDF.")
        self.reset()
        self.source, self._for_drawing = unnested(self.source, self.password, _DEEPEST_FORM), None
        self._is_unnested = True
        return self.page(number)

    def _holds_much(self) -> bool:
        many_pages = _SHARE_BETWEEN_REOPENINGS * int(pdfium.FPDF_GetPageCount(self.handle))
        return self._pages_loaded >= many_pages or self.source.stream_bytes_read >= _STREAM_BYTES_BETWEEN_REOPENINGS


class TextPage:
    """PDFium's text page: a page's glyphs in PDFium's order. Once it is closed, PDFium reports no glyphs."""

    def __init__(self, page: Any) -> None:
        self.handle = pdfium.FPDFText_LoadPage(page)
        self.pointer = calls.pointer_to(self.handle)

    def close(self) -> None:
        pdfium.FPDFText_ClosePage(self.handle)
        self.handle = self.pointer = None


class Page:
    def __init__(self, document: Document, number: int) -> None:
        self.document = document
        self.number = number
        self.handle: Any = None
        self._objects: PageObjects | None = None
        self._text_page: TextPage | None = None
        self._load()
        self._annotations = self._annotation_kinds()
        self.is_annotated = bool(self._annotations - {pdfium.FPDF_ANNOT_LINK})
        self.is_drawn = False
        # Starting forms reads every field in the file, so it is done only for a page that shows one.
        if pdfium.FPDF_ANNOT_WIDGET in self._annotations and not document.forms:
            self.close()
            document.start_forms()
            self._load()

    @property
    def objects(self) -> PageObjects:
        self._objects = self._objects or PageObjects(self.handle)
        return self._objects

    def is_nested_too_deep(self) -> bool:
        """Returns whether PDFium has left out the content of a form XObject because it is nested too deep."""
        objects = self.objects
        if len(objects.all) - len(objects.texts) - len(objects.graphics) <= _DEEPEST_FORM:
            return False
        depths: dict[Container, int] = {}  # the nesting depth of each container
        for inside in [each.container for each in objects.all if each.kind == FORM]:
            depths[inside] = depths[inside.form.container] + 1 if inside.form else 0
        return max(depths.values()) >= _DEEPEST_FORM

    def open_text(self) -> "TextPage":
        """Returns the text page, which stays open as long as this page does."""
        self._text_page = self._text_page or TextPage(self.handle)
        return self._text_page

    def size(self) -> tuple[float, float]:
        """Returns the width and height in points, as displayed: cropped, rotated and scaled by the user unit."""
        document = self.document
        unit = user_unit.of_page(document.handle, self.number - 1) if document.may_have_user_unit else 1.0
        return pdfium.FPDF_GetPageWidthF(self.handle) * unit, pdfium.FPDF_GetPageHeightF(self.handle) * unit

    def rotation(self) -> int:
        return int(pdfium.FPDFPage_GetRotation(self.handle)) * 90

    def lacks_a_font(self) -> bool:
        """Returns whether some of the page's text is lost because a Chinese, Japanese or Korean font is missing."""
        return fonts.lacks_cjk() and fonts.has_ideographs_without_font(self.objects)

    def visible_box(self) -> tuple[float, float, float, float]:
        """Returns the visible area's left, bottom, right and top, in the page's own coordinates."""
        box = pdfium.FS_RECTF()
        pdfium.FPDF_GetPageBoundingBox(self.handle, box)
        return box.left, box.bottom, box.right, box.top

    def render(self, width: int, height: int, place: Place | None = None) -> Pixels:
        return Pixels(width, height, self.draw(width, height, place, RGB))

    def draw(
        self, width: int, height: int, place: Place | None, bytes_a_pixel: int, with_notes: bool = True
    ) -> bytearray:
        """Renders the page into raw pixels. Without `with_notes` (annotations), the open document is left unchanged."""
        order = pdfium.FPDF_REVERSE_BYTE_ORDER if bytes_a_pixel == RGB else 0
        flags = order | pdfium.FPDF_ANNOT if with_notes else order
        with self._canvas(width, height, bytes_a_pixel) as (bitmap, pixels):
            arguments = (bitmap, self.handle, *(place or (0, 0, width, height)), 0, flags)
            pdfium.FPDF_RenderPageBitmap(*arguments)
            if self.document.forms and with_notes:
                pdfium.FPDF_FFLDraw(self.document.forms, *arguments)
        return pixels

    def draw_square(self, side: int, matrix: Matrix) -> bytearray:
        """Renders a square of RGB pixels, without annotations. `matrix` maps points of the displayed page to pixels."""
        with self._canvas(side, side, RGB) as (bitmap, pixels):
            placing = pdfium.FS_MATRIX(*matrix), pdfium.FS_RECTF(0, 0, side, side)
            pdfium.FPDF_RenderPageBitmapWithMatrix(bitmap, self.handle, *placing, pdfium.FPDF_REVERSE_BYTE_ORDER)
        return pixels

    @contextlib.contextmanager
    def _canvas(self, width: int, height: int, bytes_a_pixel: int) -> Iterator[tuple[Any, bytearray]]:
        """Yields an empty PDFium bitmap to render the page into, and the buffer that holds its pixels."""
        self.is_drawn = True
        pixels = bytearray(b"\0" if bytes_a_pixel == TRANSPARENT else b"\xff") * (width * height * bytes_a_pixel)
        address = ctypes.addressof(ctypes.c_char.from_buffer(pixels))
        bitmap = pdfium.FPDFBitmap_CreateEx(width, height, _BITMAP_KINDS[bytes_a_pixel], address, width * bytes_a_pixel)
        if not bitmap:
            raise MemoryError
        yield bitmap, pixels
        pdfium.FPDFBitmap_Destroy(bitmap)
        fonts.reset_generic()

    def forget_drawing(self) -> None:
        """Reloads a rendered page, since PDFium caches its images at the size last rendered and would return those."""
        if self.is_drawn and self.objects.images:
            self.close()
            self._load()

    def flatten(self) -> None:
        """Makes form values and typed notes part of the page's text. The page's links do not survive this."""
        if self._annotations & _ANNOTATIONS_WITH_TEXT:
            self._annotations = set()
            for index in range(pdfium.FPDFPage_GetAnnotCount(self.handle)):  # PDFium would also flatten print-only ones
                note = pdfium.FPDFPage_GetAnnot(self.handle, index)
                if pdfium.FPDFAnnot_GetFlags(note) & pdfium.FPDF_ANNOT_FLAG_NOVIEW:
                    pdfium.FPDFAnnot_SetFlags(note, pdfium.FPDF_ANNOT_FLAG_HIDDEN)
                pdfium.FPDFPage_CloseAnnot(note)
            if pdfium.FPDFPage_Flatten(self.handle, pdfium.FLAT_NORMALDISPLAY) == pdfium.FLATTEN_SUCCESS:
                self.close()
                self._load()

    def close(self) -> None:
        if self._text_page:
            self._text_page.close()
        if self.handle:
            if self.document.forms:
                pdfium.FORM_OnBeforeClosePage(self.handle, self.document.forms)
            pdfium.FPDF_ClosePage(self.handle)
        self.handle = self._objects = self._text_page = None

    def _load(self) -> None:
        self.handle = pdfium.FPDF_LoadPage(self.document.handle, self.number - 1)
        if not self.handle:
            raise Failure("corrupt_pdf", f"Page {self.number} of the PDF is damaged; get a fresh copy.")
        if self.document.forms:
            pdfium.FORM_OnAfterLoadPage(self.handle, self.document.forms)

    def _annotation_kinds(self) -> set[int]:
        kinds, page = set(), calls.pointer_to(self.handle)
        for index in range(pdfium.FPDFPage_GetAnnotCount(self.handle)):
            kinds.add(_kind_of_annotation(annotation := _annotation(page, index)))
            _close_annotation(annotation)
        return kinds
