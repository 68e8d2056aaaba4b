"""Keeps a long document open from one run of its pages to the next.

PDFium finds a page by parsing every page before it, even in a balanced tree, and goes on from there for a later one.
"""

import contextlib
from collections.abc import Iterator

from pdffleet.convert.pdfium import fonts
from pdffleet.convert.pdfium.document import Document
from pdffleet.convert.pdfium.images import jpeg
from pdffleet.convert.pdfium.visibility.layers import LAYER_ENTRY
from pdffleet.model.conversion import PdfFile
from pdffleet.model.task import PageRun
from pdffleet.options.parts import ConvertOptions

_kept: dict[object, tuple[Document, int]] = {}  # at most one document, with the last page of its latest run


@contextlib.contextmanager
def opened(pdf: PdfFile, options: ConvertOptions, run: PageRun | None) -> Iterator[Document]:
    """Yields the PDF as a document, which is the previous run's where that is the same file, at an earlier page."""
    document = Document(pdf, options.password)
    document.file.may_move = run is not None
    key = run and (document.source.fingerprint, options.password, options.font_folder)
    if run and key in _kept and _kept[key][1] < run.first:  # seeking back past a damaged page makes PDFium miscount
        document.close()
        document, _ = _kept.pop(key)
        document.file.move_to(pdf)
    else:
        release()
        fonts.use(options.font_folder)
    with contextlib.ExitStack() as closing:
        closing.callback(document.close)
        yield document
        if run and _is_reusable(document):
            document.close_page()
            document.file.close_file()  # the caller may now delete it
            _kept[key] = document, run.last
            closing.pop_all()


def release() -> None:
    if _kept:
        document, _ = _kept.popitem()[1]
        document.close()


def _is_reusable(document: Document) -> bool:
    """Returns whether later pages would convert exactly as in a newly opened document, so that reuse is safe."""
    source = document.source
    if not document.handle or source.lacks_bytes or document.has_shown_annotations or fonts.lacks_cjk():
        return False
    return not (LAYER_ENTRY.is_in(source) or jpeg.has_special_images(document))  # both depend on the bytes read so far
