"""Joins the paragraphs that page breaks cut. The whole paragraph goes to the page on which it starts."""

import re
from collections.abc import Iterable, Iterator

from pdffleet.convert.characters import HYPHENS
from pdffleet.convert.document.type_sizes import body_size, is_smaller, same_size
from pdffleet.convert.layout.blocks import list_labels
from pdffleet.convert.layout.blocks.paragraphs import HyphenJudge, join_wrapped
from pdffleet.model.page import Block, Listing, Page, Paragraph, Picture, Run, Table

_MOST_PAGES_HELD = 8  # they hold their pictures, so a paragraph that never ends is cut after this many
_CONTEXT = 80  # characters on each side of the break, which is more than any word
_SEVERAL_LINES = 1.8  # ems of height
_NAME_AND_NUMBER = re.compile(r"[^\W\d]+ \d+[.:]")  # "Table 2." opens a caption


def joined(pages: Iterable[Page], hyphens: HyphenJudge) -> Iterator[Page]:
    """It changes the pages that it is given, which must have lost their running lines."""
    held: list[Page] = []
    cut: Paragraph | None = None
    for page in pages:
        ending = _last_paragraph(page)
        if cut and held[-1].number + 1 == page.number and len(held) < _MOST_PAGES_HELD:
            if (rest := _first_paragraph(page)) and _goes_on(cut, rest):
                _append(cut, rest, hyphens)
                page.blocks = [block for block in page.blocks if block is not rest]
                if rest is ending and rest.open_end:
                    held.append(page)
                    continue
        yield from held
        held, cut = [page], ending
    yield from held


def _last_paragraph(page: Page) -> Paragraph | None:
    """Footnotes and floats may stand below it."""
    if page.is_gap:
        return None
    usual_size = body_size(page)
    for block in reversed(page.blocks):
        while isinstance(block, Listing) and block.items and block.items[-1].blocks:
            block = block.items[-1].blocks[-1]
        if isinstance(block, Paragraph) and not _is_aside(block) and not is_smaller(block.size, usual_size):
            return None if block.level else block
    return None


def _first_paragraph(page: Page) -> Paragraph | None:
    first = next((block for block in page.blocks if not _is_aside(block)), None)
    return first if isinstance(first, Paragraph) and not first.level and not page.is_gap else None


def _is_aside(block: Block) -> bool:
    return isinstance(block, Picture | Table) or block.kind in ("caption", "margin")


def _goes_on(cut: Paragraph, rest: Paragraph) -> bool:
    end, start = cut.text[-_CONTEXT:], rest.text[:_CONTEXT]
    if not (end.strip() and start.strip() and same_size(cut.size, rest.size)) or list_labels.opening(start):
        return False
    stops_midway = end[-1].islower() or end.endswith((*HYPHENS, ","))
    has_several_lines = cut.box.bottom - cut.box.top > _SEVERAL_LINES * cut.size
    if start[0].islower():
        return cut.open_end or (stops_midway and has_several_lines)
    if not cut.open_end or _NAME_AND_NUMBER.match(start) or "\t" in start:
        return False
    if end.endswith((*HYPHENS, ",")):
        return start[0].isalnum() and (rest.open_end or not rest.text[-1].isalnum())
    # A lone line may be full by chance. A name or a German noun may come next, but so may a title, which has no stop.
    if not has_several_lines or cut.lines[-1][-1].style != rest.lines[0][0].style:
        return False
    has_no_capitals = start[0].isalpha() and not start[0].isupper()
    return has_no_capitals or (stops_midway and (rest.open_end or not rest.text[-1].isalnum()))


def _append(cut: Paragraph, rest: Paragraph, hyphens: HyphenJudge) -> None:
    line, following = cut.lines[-1], rest.lines[0]
    end = "".join([run.text for run in line])[-_CONTEXT:]
    start = "".join([run.text for run in following])[:_CONTEXT]
    # Layout's join knows no links, so it is tried on plain text, and what it did at the seam is done to the runs.
    trial = [Run(end)]
    join_wrapped(trial, [Run(start)], hyphens)
    seam = trial[0].text[len(end) - 1 : -len(start)]
    line[-1].text = line[-1].text[:-1] + seam
    cut.lines[-1] = [run for run in line + following if run.text]
    cut.lines += rest.lines[1:]
    cut.open_end = rest.open_end
