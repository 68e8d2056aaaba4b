"""Fills chunks with blocks, section by section, and cuts only a block that no chunk could hold."""

import bisect
import re
from collections.abc import Callable

from msgspec.structs import replace

from pdffleet.convert.writers.captions import Captioned
from pdffleet.convert.writers.chunks.chunk import Chunk, Notes, Setting, is_mark, marks_in
from pdffleet.convert.writers.chunks.cutting import Cut, Cuttable, as_paragraphs, cuttable, has_a_table, without_body
from pdffleet.model.content.page import Block, Paragraph, Table
from pdffleet.model.content.plain_text import text_of_block

_MOST_FOR_A_HEADER = 0.75  # of a chunk. A table with a longer header is cut as plain rows, which leaves room for them
_MOST_FOR_AN_EXTRA = 0.25  # of a chunk, for what the parts of a block would repeat, such as a link's address
_REACH = 2  # chunks' lengths of text, within which a cut is sought
_LEAST_OF_A_NOTE = 20  # characters, for which a sentence must leave room
_is_label = re.compile(r"\w+ (?:\d{1,3}|[IVXL]+|[A-Z])\.?|第 ?\w{1,3} ?[章部]").fullmatch  # as "Chapter 3"


class Packer:
    def __init__(self, size: int, notes: Notes, write: Callable[[Chunk, list[str]], None]) -> None:
        self._size, self._notes, self._write = size, notes, write
        self._headings: list[tuple[int, str]] = []  # the levels and the texts on the way to this section
        self._chunk = Chunk()
        self._has_body = False  # so far, the chunk has more than the headings or the caption of what is to come
        self._owes_a_note = False  # it has a mark whose note must be cut, and not moved on

    def add(self, block: Block | Captioned, setting: Setting) -> None:
        if isinstance(block, Captioned):
            pair: list[Block] = [block.caption, block.figure]
            if not self._took_whole(pair if block.is_caption_first else pair[::-1], setting):
                self._lead_with(block.caption, setting)
                self._add(block.figure, setting)
        elif isinstance(block, Paragraph) and block.kind == "heading":
            self._open_section(block, setting)
        else:
            self._add(block, setting)

    def finish(self) -> None:
        self._flush()
        self._headings = []

    def _open_section(self, heading: Paragraph, setting: Setting) -> None:
        """Headings with nothing between them open one chunk, unless the first has a title and an empty section."""
        unmarked = [[run for run in line if not is_mark(run)] for line in heading.lines]
        if not (title := " ".join(text_of_block(replace(heading, lines=unmarked)).split())):
            self._add(heading, setting)
            return
        above = [each for each in self._headings if each[0] < heading.level]
        ends_a_section = above != self._headings and not _is_label(self._headings[-1][1])
        if self._has_body or ends_a_section or not self._fits(self._with([heading], setting)):
            self._flush()
        self._headings = [*above, (heading.level, title)]
        self._lead_with(heading, setting)

    def _lead_with(self, block: Paragraph, setting: Setting) -> None:
        if self._has_body:
            self._flush()
        self._add(block, setting)
        self._has_body = False

    def _add(self, block: Block, setting: Setting) -> None:
        if self._took_whole([block], setting):
            return None
        room = _MOST_FOR_A_HEADER * self._size
        if isinstance(block, Table) and Chunk().with_blocks([without_body(block)], setting, {}).length > room:
            return self._add_plain_rows(block, setting)
        whole, start = cuttable(block, setting, int(_MOST_FOR_AN_EXTRA * self._size)), 0
        while start < whole.length:
            if (end := self._add_part(whole, start, setting)) is None:
                if has_a_table(block):
                    return self._add_plain_rows(whole.part(start, whole.length), setting)
                end = min([*whole.cuts(Cut.CHARACTER, start, whole.length), whole.length])  # a formula is never cut
                self._take(self._with([whole.part(start, end)], setting))
            start = end
        return None

    def _add_plain_rows(self, block: Block, setting: Setting) -> None:
        for row in as_paragraphs(block, setting.page):
            self._add(row, setting._replace(is_level=False))

    def _took_whole(self, blocks: list[Block], setting: Setting) -> bool:
        """Adds the blocks to this chunk or the next, unless that would leave a heading by itself."""
        if not self._fits(longer := self._with(blocks, setting)):
            if not (self._has_body and self._fits(longer := Chunk().with_blocks(blocks, setting, self._notes))):
                return False
            self._flush()
        self._take(longer)
        return True

    def _add_part(self, whole: Cuttable, start: int, setting: Setting) -> int | None:
        """Adds as much from `start` on as fits, up to the best kind of cut, or else makes room.

        Returns how far it got, or None if no part fits in any chunk.
        """

        def up_to(end: int) -> list[Block]:
            return [whole.part(start, end)]

        for cut in Cut:
            ends = whole.cuts(cut, start, start + _REACH * self._size)
            ends += [whole.length] if whole.length <= start + _REACH * self._size else []
            if count := bisect.bisect(ends, False, key=lambda end: not self._fits(self._with(up_to(end), setting))):
                self._take(self._with(up_to(ends[count - 1]), setting))
                return ends[count - 1]
            may_move = ends and cut is not Cut.INNER_BLOCK and not self._owes_a_note
            if self._has_body or (may_move and self._fits(Chunk().with_blocks(up_to(ends[0]), setting, self._notes))):
                self._flush()
                return start
            if ends and cut >= Cut.SENTENCE and self._took_before_its_notes(up_to(ends[0]), setting):
                return ends[0]
        if self._chunk.body:
            self._flush()
            return start
        return None

    def _took_before_its_notes(self, blocks: list[Block], setting: Setting) -> bool:
        """Notes that are too long to share a chunk with their sentence start beside it, and go on in the next."""
        if (longer := self._chunk.with_blocks(blocks, setting, {})).length > self._size - _LEAST_OF_A_NOTE:
            return False
        self._take(longer)
        for anchor in marks_in(blocks):
            if anchor in self._notes and anchor not in self._chunk.noted:
                self._has_body, self._owes_a_note = False, True
                self._add(*self._notes[anchor])
        return True

    def _with(self, blocks: list[Block], setting: Setting) -> Chunk:
        return self._chunk.with_blocks(blocks, setting, self._notes)

    def _fits(self, chunk: Chunk) -> bool:
        return chunk.length <= self._size

    def _take(self, longer: Chunk) -> None:
        self._has_body |= longer is not self._chunk
        self._chunk = longer

    def _flush(self) -> None:
        if self._chunk.body:
            self._write(self._chunk, [title for _, title in self._headings])
        self._chunk, self._has_body, self._owes_a_note = Chunk(), False, False
