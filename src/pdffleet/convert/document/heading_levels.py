"""Assigns heading levels across a document: by tags, else by bookmarks, else by section numbers, else by font."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeVar

from pdffleet.convert.document.font_sizes import same_size
from pdffleet.convert.layout.blocks.headings.wording import is_numbered, is_usual_title
from pdffleet.convert.layout.conventions import section_number
from pdffleet.model.content.page import PLAIN, Page, Paragraph
from pdffleet.model.content.plain_text import text_of_block

_DEEPEST = 6
_MOST_RANKS = 5  # a cover has many sizes, which must not push every chapter down to the last level
_SLIDE_TITLE_REACH = 0.25  # of the page's height, from its top
_SHORTEST_CAPITALS = 6  # characters: a shorter heading in capitals may be an acronym
_RARE_CAPITALS = 0.15  # of the headings in one font: if fewer are in capitals, that is by chance
_SMALLEST_PARENT = 0.85  # of its subsections' font size: smaller numbered headings are the steps of a list
_SHORTEST_PROSE = 300  # characters: more than a list of authors or an address has

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class Style(NamedTuple):
    """A heading's font style, ordered so that the more prominent style is the greater."""

    size: float
    in_capitals: bool
    is_bold: bool
    is_upright: bool


class Rank(NamedTuple):
    """A heading's importance, ordered so that the greater rank gets the higher level."""

    style: Style
    step: int = 0  # negative for headings that are nested under others although their font is as prominent

    def kept_under(self, parent: "Rank") -> "Rank":
        return min(self, Rank(parent.style, parent.step - 1))


class HeadingCandidate(NamedTuple):
    """A heading as layout found it on its own page, before the pages are compared."""

    page: int
    text: str
    style: Style
    level: int  # 2 or more if it is no larger than the body
    is_tagged: bool  # the level comes from the PDF's tags, so it is the author's
    bookmark_depth: int
    tops_a_slide: bool
    is_front_matter: bool  # no prose comes before it in the document


class _Series(NamedTuple):
    """A set of headings that use the same numbering scheme."""

    depth: int  # 2 for "3.1"
    kind: str = ""  # at depth 1: "1", "A", "I", or a name such as "chapter"
    size: float = 0  # at depth 1


def headings_on(page: Page) -> dict[int, HeadingCandidate]:
    """Returns the page's headings, keyed by their index among its blocks."""
    found: dict[int, HeadingCandidate] = {}
    is_front_matter, prose_top = page.number == 1, 0.0
    for place, block in enumerate(page.blocks):
        if isinstance(block, Paragraph) and block.level and block.role != "margin":
            text, is_tagged = " ".join(text_of_block(block).split()), page.has_tagged_headings
            is_on_top = block.level == 1 and block.box.top < _SLIDE_TITLE_REACH * page.height
            tops_a_slide = page.width > page.height and is_on_top and not found
            style, depth = _style_of(block, text), block.bookmark_depth
            # An author's name may stand over the second column, and so be read after the first.
            is_in_front = is_front_matter or (block.box.bottom < prose_top and not style.is_bold)
            found[place] = HeadingCandidate(
                page.number, text, style, block.level, is_tagged, depth, tops_a_slide, is_in_front
            )
        elif is_front_matter and isinstance(block, Paragraph):
            is_front_matter = len(block.text) < _SHORTEST_PROSE
            prose_top = 0 if is_front_matter else block.box.top
    return found


def levels_of(headings: list[HeadingCandidate]) -> list[int]:
    """Returns each heading's level, or 0 if it is not a heading after all. Tagged levels extend to untagged pages."""
    if not headings:
        return []
    ranks = _with_title(headings, _by_bookmarks(headings, _by_numbers(headings, _styles(headings))))
    ranked = [(rank, each) for rank, each in zip(ranks, headings, strict=True) if rank]
    counts = Counter([rank for rank, _ in ranked])
    top, *lower = sorted(counts, reverse=True)
    common = {top, *sorted(lower, key=lambda rank: -counts[rank])[: _MOST_RANKS - 1]}
    level = min([each.level for rank, each in ranked if rank == top])  # text that is merely bold is not a title
    levels: dict[Rank | None, int] = {None: 0}
    for rank in (top, *lower):
        levels[rank] = min(level, _DEEPEST)
        if rank in common:  # a rare rank shares the level of the next common one
            level += 1
    levels |= _commonest((rank, each.level) for rank, each in ranked if each.is_tagged)
    return [each.level if each.is_tagged else levels[rank] for rank, each in zip(ranks, headings, strict=True)]


def _style_of(heading: Paragraph, text: str) -> Style:
    runs = [run for line in heading.lines for run in line]
    main = max(runs, key=lambda run: (not run.style.mono, len(run.text.strip()))).style if runs else PLAIN
    return Style(round(heading.size, 1), len(text) >= _SHORTEST_CAPITALS and text.isupper(), main.bold, not main.italic)


def _styles(headings: list[HeadingCandidate]) -> list[Style]:
    """Returns each heading's style, ignoring insignificant differences, such as a slide title shrunk to fit."""
    sizes: dict[float, float] = {}
    largest = 0.0
    for size in sorted({each.style.size for each in headings}, reverse=True):
        largest = sizes[size] = largest if same_size(size, largest) else size
    styles = [each.style._replace(size=sizes[each.style.size]) for each in headings]
    counts = Counter(styles)
    same = {style: style._replace(in_capitals=False) for style in counts}
    same = {style: plain for style, plain in same.items() if counts[style] < _RARE_CAPITALS * counts[plain]}
    slides = [style for style, each in zip(styles, headings, strict=True) if each.tops_a_slide]
    if 2 * len(slides) > len({each.page for each in headings}):
        usual = Counter(slides).most_common(1)[0][0]
        return [
            usual if each.tops_a_slide or style == usual else min(style, usual._replace(size=usual.size - 1))
            for style, each in zip(styles, headings, strict=True)
        ]
    return [same.get(style, style) for style in styles]


def _by_numbers(headings: list[HeadingCandidate], styles: list[Style]) -> list[Rank]:
    """Returns ranks from section numbers.

    A series gets the rank of its commonest style. An unnumbered heading gets the highest rank among the series in its
    style.
    """
    numbered = dict(_numbers(headings, styles))
    usual = _commonest((series, styles[at]) for at, (series, _) in numbered.items())
    ranks = {series: Rank(style) for series, style in usual.items()}
    for series, parent in sorted(_commonest(_nestings([*numbered.values()])).items(), key=lambda pair: pair[0].depth):
        if parent in usual and usual[parent].size >= _SMALLEST_PARENT * usual[series].size:
            ranks[series] = ranks[series].kept_under(ranks[parent])
    of_style = {usual[series]: ranks[series] for series in sorted(ranks, key=ranks.__getitem__)}
    own = [
        ranks[numbered[at][0]] if at in numbered else of_style.get(style, Rank(style))
        for at, style in enumerate(styles)
    ]
    # "Abstract" and "References" may have a font of their own.
    counts = Counter([rank for rank, each in zip(own, headings, strict=True) if not is_usual_title(each.text)])
    sections = max([rank for rank, count in counts.items() if count > 1], default=None)
    return [rank if rank in counts else sections or rank for rank in own]


def _numbers(headings: list[HeadingCandidate], styles: list[Style]) -> Iterator[tuple[int, tuple[_Series, str]]]:
    """Yields the index of each numbered heading, with its series and the first part of its number."""
    letter = ""
    for at, heading in enumerate(headings):
        if not (number := section_number(heading.text)) or not (number.is_sure or heading.text[0].isdecimal()):
            continue
        words = heading.text.split(" ", 2)
        first, *lower = words[1 if number.is_named else 0].rstrip(".:)").removesuffix(".0").split(".")
        if number.is_named or first.isdecimal():
            kind = words[0].lower() if number.is_named else "1"
        elif len(first) > 1 or (first in "IVX" and letter != chr(ord(first) - 1)):
            kind = "I"
        else:
            kind, letter = "A", first
        yield at, (_Series(1 + len(lower)) if lower else _Series(1, kind, styles[at].size), first)


def _nestings(numbers: list[tuple[_Series, str]]) -> Iterator[tuple[_Series, _Series]]:
    """Yields a series and its parent for each sign of nesting: "2.1" after "2", or "A." between "II." and "III."."""
    last = {series: at for at, (series, _) in enumerate(numbers)}
    for at, ((above, number_above), (series, number)) in enumerate(itertools.pairwise(numbers), 1):
        if series.depth > 1 and above.depth < series.depth and (number == number_above or above.kind == "chapter"):
            yield series, above if series.depth == 2 else _Series(series.depth - 1)
        elif series.depth == 1 and number in ("1", "A", "I") and series.kind not in (above.kind, "appendix"):
            if above.kind and (last[above] > at or above.kind in ("part", "I")):
                yield series, above


def _by_bookmarks(headings: list[HeadingCandidate], ranks: list[Rank]) -> list[Rank]:
    """Returns the ranks with one rank per bookmark depth, unless the bookmarks are flat while the headings nest."""
    marked = [(each.bookmark_depth, rank) for each, rank in zip(headings, ranks, strict=True) if each.bookmark_depth]
    descents = [below[0] > above[0] for above, below in itertools.pairwise(marked) if below[1] < above[1]]
    if descents.count(False) > descents.count(True):
        return ranks
    of_depth = _commonest(marked)
    for upper, depth in itertools.pairwise(sorted(of_depth)):
        of_depth[depth] = of_depth[depth].kept_under(of_depth[upper])
    alike = _commonest((rank, of_depth[depth]) for depth, rank in marked)
    return [
        of_depth.get(each.bookmark_depth, alike.get(rank, rank)) for each, rank in zip(headings, ranks, strict=True)
    ]


def _with_title(headings: list[HeadingCandidate], ranks: list[Rank]) -> list[Rank | None]:
    """Returns the ranks with the title highest, and None for other one-off front matter, such as a byline."""
    later = {rank for rank, each in zip(ranks, headings, strict=True) if not each.is_front_matter}
    front = [
        at
        for at, each in enumerate(headings)
        if each.is_front_matter and ranks[at] not in later and not (is_numbered(each.text) or is_usual_title(each.text))
    ]
    revised: list[Rank | None] = [*ranks]
    if front and headings[-1].page > 1:
        title = max(front, key=lambda at: headings[at].style.size)
        for at in front:
            revised[at] = ranks[at] if headings[at].bookmark_depth else None
        revised[title] = Rank(max(ranks).style, 1) if headings[title].level == 1 else ranks[title]
    return revised


def _commonest(pairs: Iterable[tuple[_Key, _Value]]) -> dict[_Key, _Value]:
    """Returns the value that each key has most often."""
    counts: defaultdict[_Key, Counter[_Value]] = defaultdict(Counter)
    for key, value in pairs:
        counts[key][value] += 1
    return {key: values.most_common(1)[0][0] for key, values in counts.items()}
