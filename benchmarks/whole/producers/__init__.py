"""The programs that print a document. Each `print_pdf(document, style, folder)` writes folder/document.pdf."""

from . import chromium, impress, latex, typst, word, writer

PRODUCERS = {
    "pdflatex": latex,
    "xelatex": latex,
    "typst": typst,
    "chromium": chromium,
    "docx": word,
    "odt": writer,
    "pptx": impress,
}
