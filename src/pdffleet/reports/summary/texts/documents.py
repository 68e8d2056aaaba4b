"""Selects the outputs that the summary copies and searches, and computes the keys by which rows refer to them."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from operator import itemgetter

from msgspec import Struct

from pdffleet.model.formats import FORMATS, Operation
from pdffleet.model.outcome import StoredFile, decode_outputs
from pdffleet.store.ledger.reports import ResultRows

SEARCHED = ("ToText", "ToJSON", "ToMarkdown", "ToHTML", "ToChunks")  # of one PDF's formats, only the first is indexed
COPIED = (*SEARCHED, "ToTables")
BITS = sum(FORMATS[operation].bit for operation in COPIED)
LARGEST_BYTES = 64_000_000  # an output is held in memory whole

_BY_BIT = {FORMATS[operation].bit: operation for operation in COPIED}
_PAGE_BYTES = 4000  # the text of a full page
_LEAST_BYTES = 5000  # the least weight of a text, which bounds the number of keys in memory


class Text(Struct, array_like=True, gc=False):
    """The text files that one operation made from a PDF."""

    key: int
    operation: Operation
    files: list[StoredFile]
    weight: int  # about how many bytes of plain text it holds


def key_of(operation: Operation, outputs: Sequence[StoredFile]) -> int:
    """Returns a hash of the outputs' contents that fits a JavaScript number, or 0 if they hold no text."""
    if operation not in COPIED or not outputs:
        return 0
    files = _with_text(operation, outputs)
    contents = [(file.size, file.name if file.checksum is None else file.checksum, file.pages) for file in files]
    return int.from_bytes(hashlib.blake2s(f"{operation}{contents}".encode(), digest_size=6).digest())


def among(results: ResultRows) -> Iterator[list[Text]]:
    """Yields each PDF's texts, the one to index first."""
    for _, group in itertools.groupby(results, itemgetter(0)):
        texts = [text for _, bit, outputs, pages in group if (text := _text(_BY_BIT[bit], outputs, pages))]
        yield sorted(texts, key=lambda text: COPIED.index(text.operation))


def _text(operation: Operation, outputs: str, page_count: int | None) -> Text | None:
    files = _with_text(operation, decode_outputs(outputs))
    size = sum(file.size for file in files)
    if not files or size > LARGEST_BYTES:
        return None
    if operation in ("ToHTML", "ToJSON"):  # these are mostly pictures and coordinates
        size = min(size, _PAGE_BYTES * (page_count or 1))
    return Text(key_of(operation, files), operation, files, max(size, _LEAST_BYTES))


def _with_text(operation: Operation, outputs: Sequence[StoredFile]) -> list[StoredFile]:
    """Returns the outputs that hold text, leaving out a document's figures."""
    return list(outputs if operation == "ToTables" else outputs[:1])
