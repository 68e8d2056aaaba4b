"""One chunk's Markdown, with the footnotes that it refers to and the places where its text is printed."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from pdffleet.convert.writers.html.inline import with_direction_tags
from pdffleet.convert.writers.markdown.blocks import NO_FIGURE, PageStyle, Renderer, kept_apart
from pdffleet.convert.writers.markdown.escapes import NOTE, Markup
from pdffleet.convert.writers.markdown.inline import Footnotes
from pdffleet.model.content.page import Block, Kind, Paragraph, Place, Run, paragraphs_in, places_of

_BETWEEN_BLOCKS = "\n\n"


class PageContext(NamedTuple):
    """The properties of a page that are needed to render its blocks."""

    page: int
    page_style: PageStyle
    is_horizontal: bool = True


Notes = Mapping[str, tuple[Paragraph, PageContext]]  # by anchor


def is_mark(run: Run) -> bool:
    return bool(run.link and run.link.startswith("#note-"))


def marks_in(blocks: Sequence[Block]) -> list[str]:
    """Returns the anchors of the footnotes that the blocks refer to, in order."""
    runs = [run for each in paragraphs_in(blocks) for line in each.lines for run in line if run.link]
    return list(dict.fromkeys([(run.link or "")[1:] for run in runs if is_mark(run)]))


class _Numbering(Footnotes):
    """Numbers the notes from 1 in each chunk, so that a new note elsewhere changes no other chunk."""

    def __init__(self, anchors: Sequence[str]) -> None:
        self.names = {anchor: str(number) for number, anchor in enumerate(anchors, 1)}

    def mark(self, printed: str, anchor: str) -> Markup:
        return Markup(f"[^{self.names.setdefault(anchor, str(len(self.names) + 1))}]", NOTE)

    def take_name(self, anchor: str) -> str | None:
        return self.names.get(anchor)


class Chunk(Struct, frozen=True):
    """A chunk under construction. It is immutable, so that a longer version can be tried and discarded."""

    body: str = ""
    last_part: str = ""
    notes: str = ""
    body_places: tuple[Place, ...] = ()
    note_places: tuple[Place, ...] = ()
    numbered: tuple[str, ...] = ()  # the anchors of the footnotes that it refers to
    noted: tuple[str, ...] = ()  # the anchors of the notes that it holds
    lengths: tuple[tuple[Kind, int], ...] = ()  # of its blocks

    @property
    def text(self) -> str:
        return self.body + self.notes

    @property
    def length(self) -> int:
        return len(self.body) + len(self.notes)

    @property
    def places(self) -> list[Place]:
        return list(dict.fromkeys(self.body_places + self.note_places))

    @property
    def kind(self) -> Kind:
        """The chunk's kind: table or code if it holds any, or else the kind of most of its text below the headings."""
        totals = Counter[Kind]()
        for kind, length in self.lengths:
            totals[kind] += length
        return max(totals, key=lambda kind: (kind == "table", kind == "code", kind != "heading", totals[kind]))

    def with_blocks(self, blocks: Sequence[Block], context: PageContext, notes: Notes) -> "Chunk":
        """Returns a copy with the blocks appended, along with the footnotes in `notes` that they refer to."""
        numbering = _Numbering(self.numbered)
        if not (parts := _rendered(blocks, context, numbering)):
            return self
        added = _BETWEEN_BLOCKS.join(kept_apart([self.last_part, *parts])[1:])
        kind = next((block.kind for block in blocks if block.kind != "caption"), blocks[0].kind)
        wanted = [notes[anchor] for anchor in marks_in(blocks) if anchor in notes and anchor not in self.noted]
        written = [part for note, own in wanted for part in _rendered([note], own, numbering)]
        return replace(
            self,
            body=self.body + _BETWEEN_BLOCKS + added if self.body else added,
            last_part=parts[-1],
            notes=_BETWEEN_BLOCKS.join([self.notes, *written]),
            body_places=(*self.body_places, *(at for block in blocks for at in places_of(block, context.page))),
            note_places=(*self.note_places, *(at for note, own in wanted for at in places_of(note, own.page))),
            numbered=tuple(numbering.names),
            noted=(*self.noted, *(note.anchor for note, _ in wanted)),
            lengths=(*self.lengths, (kind, len(added))),
        )


def _rendered(blocks: Sequence[Block], context: PageContext, numbering: Footnotes) -> list[str]:
    parts = Renderer(context.page_style, numbering).blocks(blocks)
    return [with_direction_tags(part) for part in parts if part != NO_FIGURE]
