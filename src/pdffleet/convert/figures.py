"""The --figures option: saves each picture as a file, and uses its caption as its description."""

from collections.abc import Callable

from msgspec.structs import replace

from pdffleet.convert.sequences import runs_of
from pdffleet.model import attachments
from pdffleet.model.content.page import Block, Neighbour, Page, Paragraph, Picture
from pdffleet.model.content.plain_text import text_of_block
from pdffleet.model.formats import Operation


class Figures:
    def __init__(self, operation: Operation, save: Callable[[str, bytes], None]) -> None:
        self._operation = operation
        self._save = save
        self._names: dict[tuple[int, int], str] = {}  # by size and hash, so that a logo on every page is one file

    def saved(self, page: Page) -> Page:
        """Saves the page's pictures, and returns a copy of the page in which each picture names its file."""
        runs = runs_of(page.blocks, lambda run, block: isinstance(run[-1], Picture) and isinstance(block, Picture))
        blocks: list[Block] = []
        for before, run, after in zip([[], *runs], runs, [*runs[1:], []], strict=False):
            caption = _caption(after[:1], "previous") or _caption(before[-1:], "next")  # shared by a figure's panels
            blocks += [self._saved(each, caption) if isinstance(each, Picture) else each for each in run]
        return replace(page, blocks=blocks)

    def _saved(self, picture: Picture, caption: str) -> Picture:
        if not (figure := picture.figure):
            return picture
        if (key := (len(figure.data), hash(figure.data))) not in self._names:
            self._names[key] = attachments.figure_name(
                len(self._names) + 1, self._operation, figure.data, figure.ending
            )
            self._save(self._names[key], figure.data)
        return replace(picture, alt=caption or picture.alt, file=self._names[key])


def _caption(neighbours: list[Block], side: Neighbour) -> str:
    captions = [each for each in neighbours if isinstance(each, Paragraph) and each.describes == side]
    return " ".join(text_of_block(captions[0]).split()) if captions else ""
