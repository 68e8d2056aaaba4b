"""ToChunks: the body as passages of Markdown for retrieval, one per line of JSON."""

import hashlib
from collections import Counter, deque
from typing import TextIO

import msgspec

from pdffleet.convert.writers.captions import Captioned, with_captions
from pdffleet.convert.writers.chunks.chunk import Chunk, PageContext, marks_in
from pdffleet.convert.writers.chunks.packing import Packer
from pdffleet.convert.writers.json import box_within
from pdffleet.convert.writers.markdown.blocks import PageStyle
from pdffleet.model.content.page import Block, Page, Paragraph, places_of
from pdffleet.options.parts import ConvertOptions

_ID_BYTES = 8


class Writer:
    def __init__(self, file: TextIO, title: str, language: str, options: ConvertOptions) -> None:
        self.ids: list[str] = []
        self._file = file
        self._notes: dict[str, tuple[Paragraph, PageContext]] = {}  # by anchor
        self._packer = Packer(options.chunk_size, self._notes, self._write)
        self._context = PageContext(0, PageStyle())
        self._sizes: dict[int, tuple[float, float]] = {}  # by page: its width and height
        self._waiting: deque[tuple[Block | Captioned, PageContext]] = deque()
        self._marked: set[str] = set()
        self._repeats = Counter[bytes]()

    def add(self, page: Page) -> None:
        if page.is_gap:
            return
        if page.number != self._context.page + 1:  # the pages between may have opened another section
            self.finish()
        self._context = context = PageContext(page.number, self._context.page_style.for_page(page), page.is_level)
        self._sizes[page.number] = page.width, page.height
        self._marked.update(marks_in(page.blocks))
        for block in with_captions([each for each in page.blocks if each.role not in ("header", "footer")]):
            if isinstance(block, Paragraph) and block.purpose == "footnote" and block.anchor in self._marked:
                self._notes[block.anchor] = block, context
            else:
                self._waiting.append((block, context))
        # A block that continues on later pages waits for its last page, whose footnotes and size it may need.
        while self._waiting and _last_page(*self._waiting[0]) <= page.number:
            self._packer.add(*self._waiting.popleft())

    def finish(self) -> None:
        while self._waiting:
            self._packer.add(*self._waiting.popleft())
        self._packer.finish()

    def _write(self, chunk: Chunk, headings: list[str]) -> None:
        text = chunk.text
        places = [{"page": at.page, "box": box_within(at.box, *self._sizes.get(at.page, ()))} for at in chunk.places]
        self.ids.append(self._id_of(text, headings))
        fields = {"id": self.ids[-1], "text": text, "headings": headings, "kind": chunk.kind, "places": places}
        self._file.write(msgspec.json.encode(fields).decode() + "\n")

    def _id_of(self, text: str, headings: list[str]) -> str:
        """Returns a hash of the text and headings, so edits elsewhere keep the ID. Duplicates differ by their order."""
        digest = hashlib.blake2s(msgspec.json.encode([headings, text]))
        self._repeats[content := digest.digest()] += 1
        digest.update(b"%d" % self._repeats[content])
        return digest.digest()[:_ID_BYTES].hex()


def _last_page(block: Block | Captioned, context: PageContext) -> int:
    return max(
        [place.page for place in places_of(block.figure if isinstance(block, Captioned) else block, context.page)]
    )
