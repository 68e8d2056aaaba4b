"""Fills chunks with blocks, section by section, and cuts a block only if it is too long for a chunk."""

import bisect
import re
from collections.abc import Callable

from msgspec.structs import replace

from pdffleet.convert.writers.captions import Captioned
from pdffleet.convert.writers.chunks.chunk import Chunk, Notes, PageContext, is_mark, marks_in
from pdffleet.convert.writers.chunks.cutting import Cut, Cuttable, as_paragraphs, cuttable, has_a_table, without_body
from pdffleet.model.content.page import Block, Paragraph, Table
from pdffleet.model.content.plain_text import text_of_block

_MOST_FOR_A_HEADER = 0.75  # of a chunk. A table with a longer header is cut as plain rows, which leaves room for them
_MOST_FOR_AN_EXTRA = 0.25  # of a chunk, for what the parts of a block would repeat, such as a link's address
_REACH = 2  # times the chunk size: how far ahead to search for a cut
_LEAST_OF_A_NOTE = 20  # characters that a sentence must leave free for the start of its footnote
_is_label = re.compile(r"\w+ (?:\d{1,3}|[IVXL]+|[A-Z])\.?|第 ?\w{1,3} ?[章部]").fullmatch  # as "Chapter 3"


class Packer:
    def __init__(self, size: int, notes: Notes, write: Callable[[Chunk, list[str]], None]) -> None:
        self._size, self._notes, self._write = size, notes, write
        self._headings: list[tuple[int, str]] = []  # the level and text of each heading on the path to this section
        self._chunk = Chunk()
        self._has_body = False  # the chunk holds more than headings or a caption
        self._owes_a_note = False  # the chunk refers to a footnote that must be cut, not moved to the next chunk

    def add(self, block: Block | Captioned, context: PageContext) -> None:
        if isinstance(block, Captioned):
            pair: list[Block] = [block.caption, block.figure]
            if not self._try_add_whole(pair if block.is_caption_first else pair[::-1], context):
                self._lead_with(block.caption, context)
                self._add(block.figure, context)
        elif isinstance(block, Paragraph) and block.kind == "heading":
            self._open_section(block, context)
        else:
            self._add(block, context)

    def finish(self) -> None:
        self._flush()
        self._headings = []

    def _open_section(self, heading: Paragraph, context: PageContext) -> None:
        """Starts a section. Consecutive headings share a chunk, unless an earlier one is a titled, empty section."""
        unmarked = [[run for run in line if not is_mark(run)] for line in heading.lines]
        if not (title := " ".join(text_of_block(replace(heading, lines=unmarked)).split())):
            self._add(heading, context)
            return
        above = [each for each in self._headings if each[0] < heading.level]
        ends_a_section = above != self._headings and not _is_label(self._headings[-1][1])
        if self._has_body or ends_a_section or not self._fits(self._with([heading], context)):
            self._flush()
        self._headings = [*above, (heading.level, title)]
        self._lead_with(heading, context)

    def _lead_with(self, block: Paragraph, context: PageContext) -> None:
        if self._has_body:
            self._flush()
        self._add(block, context)
        self._has_body = False

    def _add(self, block: Block, context: PageContext) -> None:
        if self._try_add_whole([block], context):
            return None
        room = _MOST_FOR_A_HEADER * self._size
        if isinstance(block, Table) and Chunk().with_blocks([without_body(block)], context, {}).length > room:
            return self._add_plain_rows(block, context)
        whole, start = cuttable(block, context, int(_MOST_FOR_AN_EXTRA * self._size)), 0
        while start < whole.length:
            if (end := self._add_part(whole, start, context)) is None:
                if has_a_table(block):
                    return self._add_plain_rows(whole.part(start, whole.length), context)
                end = min([*whole.cuts(Cut.CHARACTER, start, whole.length), whole.length])  # a formula is never cut
                self._take(self._with([whole.part(start, end)], context))
            start = end
        return None

    def _add_plain_rows(self, block: Block, context: PageContext) -> None:
        for row in as_paragraphs(block, context.page):
            self._add(row, context._replace(is_horizontal=False))

    def _try_add_whole(self, blocks: list[Block], context: PageContext) -> bool:
        """Adds the blocks uncut to this chunk or the next.

        Returns False if they do not fit, or would strand a heading.
        """
        if not self._fits(longer := self._with(blocks, context)):
            if not (self._has_body and self._fits(longer := Chunk().with_blocks(blocks, context, self._notes))):
                return False
            self._flush()
        self._take(longer)
        return True

    def _add_part(self, whole: Cuttable, start: int, context: PageContext) -> int | None:
        """Adds as much from `start` on as fits, ending at the best kind of cut, or else starts a new chunk.

        Returns the position reached, or None if no part fits in any chunk.
        """

        def up_to(end: int) -> list[Block]:
            return [whole.part(start, end)]

        for cut in Cut:
            ends = whole.cuts(cut, start, start + _REACH * self._size)
            ends += [whole.length] if whole.length <= start + _REACH * self._size else []
            if count := bisect.bisect(ends, False, key=lambda end: not self._fits(self._with(up_to(end), context))):
                self._take(self._with(up_to(ends[count - 1]), context))
                return ends[count - 1]
            may_move = ends and cut is not Cut.INNER_BLOCK and not self._owes_a_note
            if self._has_body or (may_move and self._fits(Chunk().with_blocks(up_to(ends[0]), context, self._notes))):
                self._flush()
                return start
            if ends and cut >= Cut.SENTENCE and self._try_add_before_notes(up_to(ends[0]), context):
                return ends[0]
        if self._chunk.body:
            self._flush()
            return start
        return None

    def _try_add_before_notes(self, blocks: list[Block], context: PageContext) -> bool:
        """Adds a sentence whose footnotes are too long, continuing them in the next chunk.

        Returns whether it fitted.
        """
        if (longer := self._chunk.with_blocks(blocks, context, {})).length > self._size - _LEAST_OF_A_NOTE:
            return False
        self._take(longer)
        for anchor in marks_in(blocks):
            if anchor in self._notes and anchor not in self._chunk.noted:
                self._has_body, self._owes_a_note = False, True
                self._add(*self._notes[anchor])
        return True

    def _with(self, blocks: list[Block], context: PageContext) -> Chunk:
        return self._chunk.with_blocks(blocks, context, self._notes)

    def _fits(self, chunk: Chunk) -> bool:
        return chunk.length <= self._size

    def _take(self, longer: Chunk) -> None:
        self._has_body |= longer is not self._chunk
        self._chunk = longer

    def _flush(self) -> None:
        if self._chunk.body:
            self._write(self._chunk, [title for _, title in self._headings])
        self._chunk, self._has_body, self._owes_a_note = Chunk(), False, False
