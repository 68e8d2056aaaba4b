"""An open PDF and its pages, set up to look as they do in a viewer."""

import ctypes
import functools
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

from pdffleet.convert import calls, user_unit
from pdffleet.convert.source import Source
from pdffleet.errors import Failure
from pdffleet.model import PdfFile

_PAGES_BETWEEN_REOPENINGS = 100  # PDFium keeps every object that it has parsed until the document is closed
_ANNOTATIONS_WITH_TEXT = {pdfium.FPDF_ANNOT_WIDGET, pdfium.FPDF_ANNOT_FREETEXT, pdfium.FPDF_ANNOT_STAMP}


class Pixels(NamedTuple):
    width: int
    height: int
    rgb: bytearray


class Document:
    """Opens itself when first needed, and holds one page at a time."""

    def __init__(self, pdf: PdfFile, password: str | None) -> None:
        self.source = Source(pdf)
        self.known_page_count: int | None = None
        self.handle: Any = None
        self.forms: Any = None
        self._password = password
        self._page: Page | None = None
        self._pages_loaded = 0
        self._form_config = pdfium.FPDF_FORMFILLINFO(version=2)

    def page_count(self) -> int:
        if self.known_page_count is None:
            self._open()
            if (count := pdfium.FPDF_GetPageCount(self.handle)) <= 0:
                raise Failure("corrupt_pdf", "The PDF has no pages that can be read; it is damaged or empty.")
            self.known_page_count = count
        return self.known_page_count or 0

    def page(self, number: int) -> "Page":
        if self._page and self._page.number == number:
            return self._page
        self._close_page()
        self._pages_loaded += 1
        if self._pages_loaded % _PAGES_BETWEEN_REOPENINGS == 0:
            self._close_document()
            self._open()
        self._page = Page(self, number)
        self.source.check()
        return self._page

    def title_and_language(self) -> tuple[str, str]:
        buffer = (ctypes.c_ushort * 64)()
        length = pdfium.FPDFCatalog_GetLanguage(self.handle, buffer, ctypes.sizeof(buffer))
        language = bytes(buffer)[:length].decode("utf-16-le", "ignore").rstrip("\0")
        return calls.string(pdfium.FPDF_GetMetaText, self.handle, b"Title"), language

    @functools.cached_property
    def may_have_user_unit(self) -> bool:
        return user_unit.may_have_one(self.source, self.handle)

    def start_forms(self) -> None:
        self.forms = pdfium.FPDFDOC_InitFormFillEnvironment(self.handle, self._form_config)

    def close(self) -> None:
        self._close_page()
        self._close_document()
        self.source.close()

    def _open(self) -> None:
        if self.handle:
            return
        self.handle = self.source.load(None)  # a file that only restricts its owner refuses any password but its own
        if not self.handle and self._password and pdfium.FPDF_GetLastError() == pdfium.FPDF_ERR_PASSWORD:
            self.handle = self.source.load(self._password.encode())
        if self.handle:
            return
        error = pdfium.FPDF_GetLastError()
        if error == pdfium.FPDF_ERR_PASSWORD:
            advice = "the --password given does not open it" if self._password else "pass --password to open it"
            raise Failure("password_required", f"The PDF is locked; {advice}.")
        if error == pdfium.FPDF_ERR_SECURITY:
            raise Failure("password_required", "The PDF is locked by a certificate or DRM, which cannot be opened.")
        raise Failure("corrupt_pdf", "The file starts like a PDF but is damaged or incomplete; get a fresh copy.")

    def _close_page(self) -> None:
        if self._page:
            self._page.close()
            self._page = None

    def _close_document(self) -> None:
        if self.forms:
            pdfium.FPDFDOC_ExitFormFillEnvironment(self.forms)
        if self.handle:
            pdfium.FPDF_CloseDocument(self.handle)
        self.forms = self.handle = None


class Page:
    def __init__(self, document: Document, number: int) -> None:
        self.document = document
        self.number = number
        self.handle: Any = None
        self._load()
        self._annotations = self._annotation_kinds()
        # Starting forms reads every field in the file, so it is done only for a page that shows one.
        if pdfium.FPDF_ANNOT_WIDGET in self._annotations and not document.forms:
            self.close()
            document.start_forms()
            self._load()

    def size(self) -> tuple[float, float]:
        """In points, as shown: cropped, rotated and scaled by the user unit."""
        document = self.document
        unit = user_unit.of_page(document.handle, self.number - 1) if document.may_have_user_unit else 1.0
        return pdfium.FPDF_GetPageWidthF(self.handle) * unit, pdfium.FPDF_GetPageHeightF(self.handle) * unit

    def visible_box(self) -> tuple[float, float, float, float]:
        """Left, bottom, right and top, in the page's own coordinates."""
        box = pdfium.FS_RECTF()
        pdfium.FPDF_GetPageBoundingBox(self.handle, box)
        return box.left, box.bottom, box.right, box.top

    def render(self, width: int, height: int) -> Pixels:
        rgb = bytearray(b"\xff") * (width * height * 3)
        address = ctypes.addressof(ctypes.c_char.from_buffer(rgb))
        bitmap = pdfium.FPDFBitmap_CreateEx(width, height, pdfium.FPDFBitmap_BGR, address, width * 3)
        if not bitmap:
            raise MemoryError
        arguments = (bitmap, self.handle, 0, 0, width, height, 0, pdfium.FPDF_ANNOT | pdfium.FPDF_REVERSE_BYTE_ORDER)
        pdfium.FPDF_RenderPageBitmap(*arguments)
        if self.document.forms:
            pdfium.FPDF_FFLDraw(self.document.forms, *arguments)
        pdfium.FPDFBitmap_Destroy(bitmap)
        return Pixels(width, height, rgb)

    def flatten(self) -> None:
        """Make form values and typed notes part of the page's text. The page's links do not survive this."""
        if self._annotations & _ANNOTATIONS_WITH_TEXT:
            self._annotations = set()
            if pdfium.FPDFPage_Flatten(self.handle, pdfium.FLAT_NORMALDISPLAY) == pdfium.FLATTEN_SUCCESS:
                self.close()
                self._load()

    def close(self) -> None:
        if self.handle:
            if self.document.forms:
                pdfium.FORM_OnBeforeClosePage(self.handle, self.document.forms)
            pdfium.FPDF_ClosePage(self.handle)
        self.handle = None

    def _load(self) -> None:
        self.handle = pdfium.FPDF_LoadPage(self.document.handle, self.number - 1)
        if not self.handle:
            raise Failure("corrupt_pdf", f"Page {self.number} of the PDF is damaged; get a fresh copy.")
        if self.document.forms:
            pdfium.FORM_OnAfterLoadPage(self.handle, self.document.forms)

    def _annotation_kinds(self) -> set[int]:
        kinds = set()
        for index in range(pdfium.FPDFPage_GetAnnotCount(self.handle)):
            annotation = pdfium.FPDFPage_GetAnnot(self.handle, index)
            kinds.add(pdfium.FPDFAnnot_GetSubtype(annotation))
            pdfium.FPDFPage_CloseAnnot(annotation)
        return kinds
