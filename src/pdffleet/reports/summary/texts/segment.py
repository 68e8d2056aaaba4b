"""Writes one text segment. For a large segment, this module runs as a child process."""

import contextlib
import hashlib
from pathlib import Path

import msgspec
from msgspec import Struct

import pdffleet
from pdffleet.children import pipes_to_parent
from pdffleet.reports.summary import files
from pdffleet.reports.summary.texts import pages
from pdffleet.reports.summary.texts.documents import SEARCHED, Text
from pdffleet.reports.summary.texts.index import Index, packed
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.sinks.folder import FolderSink

_COPY_FILE_BYTES = 150_000  # what a browser loads to show one short text


class SegmentRequest(Struct):
    summary: str  # the path of the summary that the segment is for
    root: str  # the folder of the outputs
    documents: list[list[Text]]


class Document(Struct, array_like=True, gc=False):
    keys: list[int]  # the first is that of the text in the index
    copy_file: int
    pages: list[str]
    starts: list[int]  # each page's position in the index


class Head(Struct, rename="camel"):
    """A segment's table of contents. It is written last, so a segment that has one is complete."""

    name: str
    version: str
    weight: int
    documents: list[Document]
    first_words: list[str]  # of each file of the index, with a character for each byte
    file_names: list[str]


def write(request: SegmentRequest) -> Head | None:
    """Writes a segment, skipping missing or damaged documents. Returns its head, or None if all were skipped."""
    writer = _Writer(request)
    for texts in request.documents:
        writer.add(texts)
    return writer.finish()


class _Writer:
    def __init__(self, request: SegmentRequest) -> None:
        keys = [text.key for texts in request.documents for text in texts]
        name = hashlib.blake2s(f"{pdffleet.__version__}{keys}".encode(), digest_size=6).hexdigest()
        self._head = Head(name, pdffleet.__version__, 0, [], [], [])
        self._folder = JobFolder(request.summary)
        self._outputs = FolderSink(Path(request.root))
        self._index = Index()
        self._copies: dict[int, object] = {}
        self._copy_bytes = 0

    def add(self, texts: list[Text]) -> None:
        document = Document([], len(self._head.file_names), [], [])
        for text in texts:
            with contextlib.suppress(OSError, ValueError):
                self._add_text(text, document)
        self._index.end_document()
        if document.keys:
            self._head.documents.append(document)
            self._head.weight += texts[0].weight
        if self._copy_bytes >= _COPY_FILE_BYTES:
            self._put_copies()

    def finish(self) -> Head | None:
        head = self._head
        if not head.documents:
            return None
        self._put_copies()
        for first_word, *content in self._index.files():
            self._put(f"index-{head.name}-{len(head.first_words)}.js", content)
            head.first_words.append(first_word)
        self._put(f"segment-{head.name}.js", head)
        return head

    def _add_text(self, text: Text, document: Document) -> None:
        contents = [b"".join(self._outputs.chunks(file)) for file in text.files]
        first, is_indexed = text.files[0], text.operation in SEARCHED and not document.keys
        if first.is_packed and len(contents[0]) < first.size:
            raise ValueError("Its shard is cut short.")
        starts = first.pages if len(contents[0]) == first.size else ()  # they do not fit a file that was edited
        plain = list(pages.of(text.operation, contents[0], starts)) if is_indexed or text.operation == "ToHTML" else []
        for page, words in plain if is_indexed else ():
            document.pages.append(page)
            document.starts.append(self._index.size)
            self._index.add(words)
        if text.operation == "ToHTML":  # the viewer shows the file itself, so the copy can do without its pictures
            contents = [b"".join([b"<!-- page %s -->\n%s\n" % (page.encode(), words) for page, words in plain])]
        copies = list(map(packed, contents))
        self._copies[text.key] = text.operation, starts, copies
        self._copy_bytes += sum(map(len, copies))
        document.keys.append(text.key)

    def _put_copies(self) -> None:
        if self._copies:
            self._put(f"copies-{self._head.name}-{len(self._head.file_names)}.js", self._copies)
        self._copies, self._copy_bytes = {}, 0

    def _put(self, name: str, value: object) -> None:
        self._head.file_names.append(name)
        files.put_data(self._folder, name, value)


if __name__ == "__main__":
    from_parent, to_parent = pipes_to_parent()
    with to_parent:
        to_parent.write(msgspec.json.encode(write(msgspec.json.decode(from_parent.read(), type=SegmentRequest))))
