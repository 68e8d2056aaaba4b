"""The table of operations. To add one, add a row here and a writer in convert/writers/."""

import unicodedata
from typing import Literal, NamedTuple

Operation = str  # a key of FORMATS

# What a format needs of a page. Each option that shapes outputs names the needs that it affects.
# "reflow": its text is laid out anew, so lines can be left out. "page_breaks": it has no way of its own to show them.
# "destinations": the links that lead to places in the document. "figures": it can link to pictures in files.
# "body": running lines are always left out. "scanned_words": what OCR reads, where it is printed.
Need = Literal[
    "pixels", "text", "links", "destinations", "pictures", "facsimile", "title", "reflow", "page_breaks", "figures",
    "body", "chunks", "scanned_words",
]  # fmt: skip


class Format(NamedTuple):
    name: Operation
    bit: int  # stored in ledgers, so it never changes
    writer: str  # its module in convert/writers/, unless the output is a PDF
    needs: set[Need]
    media_types: dict[str, str]  # by ending; a writer that has no choice uses the first

    @property
    def ending(self) -> str:
        return next(iter(self.media_types))

    @property
    def is_image(self) -> bool:
        """Whether the format is an image, with a file for each page.

        Other formats are written from the whole document.
        """
        return "pixels" in self.needs

    @property
    def is_text(self) -> bool:
        return not (self.is_image or self.is_pdf)

    @property
    def is_pdf(self) -> bool:
        """Whether the output is a PDF, which holds all of the source whichever pages are read."""
        return self.ending == ".pdf"

    @property
    def is_plain_text(self) -> bool:
        return self.media_types[self.ending].startswith(("text/plain", "text/markdown"))


_TABLE = (
    Format("ToImage", 1, "image", {"pixels"}, {".png": "image/png", ".jpg": "image/jpeg", ".webp": "image/webp"}),
    Format("ToText", 2, "text", {"text", "reflow", "page_breaks"}, {".txt": "text/plain; charset=utf-8"}),
    Format(
        "ToHTML",
        4,
        "html.flowing",
        {"text", "links", "destinations", "pictures", "title", "reflow"},
        {".html": "text/html; charset=utf-8"},
    ),
    Format(
        "ToMarkdown",
        8,
        "markdown.blocks",
        {"text", "links", "reflow", "figures"},
        {".md": "text/markdown; charset=utf-8"},
    ),
    Format(
        "ToJSON",
        16,
        "json",
        {"text", "links", "destinations", "title", "reflow", "figures"},
        {".json": "application/json"},
    ),
    Format("ToPDF", 32, "", set(), {".pdf": "application/pdf"}),
    Format("ToChunks", 64, "chunks", {"text", "links", "body", "chunks"}, {".jsonl": "application/jsonl"}),
    Format("ToTables", 128, "tables", {"text", "body"}, {".csv": "text/csv; charset=utf-8"}),
    Format("ToSearchablePDF", 256, "", {"scanned_words"}, {".pdf": "application/pdf"}),
)

FORMATS = {row.name: row for row in _TABLE}
ORIGINAL, CHUNKS, SEARCHABLE = FORMATS["ToPDF"], FORMATS["ToChunks"], FORMATS["ToSearchablePDF"]
FIXED_HTML = FORMATS["ToHTML"]._replace(
    writer="html.fixed", needs={"text", "links", "destinations", "facsimile", "title"}
)
MEDIA_TYPES = {ending: media_type for row in _TABLE for ending, media_type in row.media_types.items()}
ANY_OPERATION = f"{', '.join(row.name for row in _TABLE[:-1])} or {_TABLE[-1].name}"  # for messages

OCR_OF_ORIGINALS = "ToPDF keeps each file as it is, whatever --ocr says. For PDFs with OCR's text, use ToSearchablePDF."

_BY_LOWER_CASE = {name.lower(): name for name in FORMATS}


def operation_named(word: str) -> Operation | None:
    """Returns the operation with this name, or None. Accepts any case, and the full-width letters of some keyboards."""
    return _BY_LOWER_CASE.get(unicodedata.normalize("NFKC", word[:40]).lower().rstrip(".:"))


def operation_meant(word: str) -> Operation | None:
    """Returns the operation for a full or a short name. Lists do not use this, as "markdown" may be a column title."""
    return operation_named(word) or operation_named("To" + word.replace("-", "").replace("_", ""))
