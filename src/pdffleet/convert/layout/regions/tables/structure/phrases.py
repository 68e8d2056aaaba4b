"""Splits a table's lines into phrases: runs of words that are certainly in one cell."""

import itertools
import re
from operator import attrgetter

from msgspec import Struct

from pdffleet.convert.layout.blocks import list_labels
from pdffleet.convert.layout.lines import ASCENT, DESCENT, Segment
from pdffleet.convert.layout.regions.tables.rules import Rule
from pdffleet.convert.marks import Word
from pdffleet.convert.sequences import runs_of

# In ems.
_WIDEST_SPACE, _WIDEST_MONO_SPACE = 0.52, 0.9  # one and a half spaces
_NARROWEST_FIGURE_GAP = 0.2
INTERLEAVED = 0.85  # lines this close belong to cells of different heights that are centred on their row
_WIDEST_INDENT = 3  # after a bullet

_FLUSH = 0.3  # points

_NUMBER = re.compile(r"[-+−–]?[$€£]?\.?\d[\d.,]*%?")
_LEADING_GROUP, _THOUSANDS = re.compile(r"[-+−–]?[$€£]?\d{1,3}"), re.compile(r"\d{3}(?:[.,]\d+)?")
_PLACEHOLDER = re.compile(r"(?i)\(?(?:[^\w\s]{1,3}|n[./]?[ads]\.?|x)\)?")
_YEAR = re.compile(r"(?:FY ?)?(?:19|20)\d\d(?:[-–/]\d{2,4})?\W*\w?\W*")
_LEADER = re.compile(r"[.·…_]{3,}|[.·…]")
_CURRENCIES = ("$", "€", "£", "¥")
_TICKS = "✓✔"  # in a table they are cells, not bullets
_ROWS_COMPARED = 8
_MOST_SCRIPTS = 6  # words that may stand over and under each other
_MOST_UNIT_LETTERS = 2  # as in "24 ml" and "52K"


class Phrase(Struct, gc=False):
    words: list[Word]
    text: str
    x0: float
    x1: float
    y: float
    size: float
    is_figure: bool  # a number, or a placeholder for one, such as a dash
    first: int = 0  # the first and the last column that the phrase covers
    last: int = 0

    @property
    def top(self) -> float:
        return self.y - ASCENT * self.size

    @property
    def bottom(self) -> float:
        return self.y + DESCENT * self.size

    @property
    def middle(self) -> float:
        return (self.x0 + self.x1) / 2

    @property
    def is_bold(self) -> bool:
        return self.words[0].style.bold

    @property
    def is_year(self) -> bool:
        return bool(_YEAR.fullmatch(self.text))


PhraseLine = list[Phrase]  # from left to right; never empty


def phrase_lines(rows: list[list[Segment]], verticals: list[Rule]) -> list[PhraseLine]:
    first = _phrases(rows[0], verticals, [])
    if any(len(heading.words) > 1 for heading in first):
        first = [part for heading in first for part in _split_over_cells(heading, rows[1 : _ROWS_COMPARED + 1])]
    heading_starts = [heading.x0 for heading in first[1:]]
    return [first, *[_phrases(row, verticals, heading_starts) for row in rows[1:]]]


def _split_over_cells(heading: Phrase, rows: list[list[Segment]]) -> list[Phrase]:
    """Splits a heading where the rows below show a column border.

    Where right-aligned numbers precede a left-aligned column, the two headings are only one space apart.
    """
    if len(heading.words) == 1:
        return [heading]
    segments = [segment for row in rows for segment in row if segment.x0 < heading.x1 and heading.x0 < segment.x1]
    pairs = [
        pair for segment in segments for pair in itertools.pairwise(segment.words()) if _is_text_after_figure(*pair)
    ]

    def goes_on(words: list[Word], word: Word) -> bool:
        return sum(abs(right.x0 - word.x0) + abs(left.x1 - words[-1].x1) < 2 * _FLUSH for left, right in pairs) < 2

    return [phrase_of(words, heading.y, heading.size) for words in runs_of(heading.words, goes_on)]


def _is_text_after_figure(left: Word, right: Word) -> bool:
    return left.text.rstrip("%")[-1:].isdigit() and right.text[0].isalpha() and not right.style.mono


def phrase_of(words: list[Word], y: float, size: float) -> Phrase:
    """Returns the phrase for these words. Trailing leader dots count towards neither its text nor its width."""
    end = len(words)
    while end > 1 and _LEADER.fullmatch(words[end - 1].text):
        end -= 1
    text = words[0].text if end == 1 else " ".join([word.text for word in words[:end]])
    x1 = words[0].x1 if end == 1 else max([word.x1 for word in words[:end]])
    return Phrase(words, text, words[0].x0, x1, y, size, is_figure(text))


def is_figure(text: str) -> bool:
    if _NUMBER.fullmatch(text) or _PLACEHOLDER.fullmatch(text):
        return True
    return not text[0].isalpha() and sum(map(str.isalpha, text)) <= _MOST_UNIT_LETTERS and any(map(str.isdigit, text))


def _phrases(row: list[Segment], verticals: list[Rule], heading_starts: list[float]) -> PhraseLine:
    main = max(row, key=attrgetter("size"))
    words = [word for segment in row for word in segment.words()]
    if all(word.size == main.size for word in words):  # otherwise scripts may be stacked, and must keep their order
        words.sort(key=attrgetter("x0"))
    height = main.y - main.size / 3
    xs = [vertical.at for vertical in verticals if vertical.start < height < vertical.end]
    groups = [[words[0]]]
    for word in words[1:]:
        left, right = (groups[-1][-1].x0 + groups[-1][-1].x1) / 2, (word.x0 + word.x1) / 2
        while xs and xs[0] <= left:
            del xs[0]
        # In a spreadsheet, a right-aligned number touches the left-aligned text of the next cell.
        is_under_heading = _is_text_after_figure(groups[-1][-1], word) and any(
            abs(word.x0 - x) < _FLUSH for x in heading_starts
        )
        if (xs and xs[0] < right) or is_under_heading or _starts_phrase(word, groups[-1], main.size):
            groups.append([])
        groups[-1].append(word)
    return [phrase_of(group, main.y, main.size) for group in groups]


def _starts_phrase(word: Word, so_far: list[Word], size: float) -> bool:
    previous = so_far[-1]
    gap = (
        word.x0 - (previous.x1 if previous.size == size else max([each.x1 for each in so_far[-_MOST_SCRIPTS:]]))
    ) / size
    if gap < _NARROWEST_FIGURE_GAP:
        return False
    is_bullet = (
        gap < _WIDEST_INDENT
        and list_labels.is_bullet(previous.text)
        and not is_figure(word.text)
        and previous.text not in _TICKS
    )
    if len(so_far) == 1 and (is_bullet or previous.text in _CURRENCIES):
        return not (word.text[0].isalnum() or word.text[0] in '(“"')  # these signs are often far to the left
    if gap > (_WIDEST_MONO_SPACE if word.style.mono else _WIDEST_SPACE):
        return not _LEADER.fullmatch(word.text) or not _LEADER.search(previous.text)
    if len(so_far) > 1 and _LEADER.fullmatch(previous.text) and not _LEADER.fullmatch(word.text):
        return is_figure(word.text)
    if not (_NUMBER.fullmatch(word.text) and _NUMBER.fullmatch(previous.text) and _NUMBER.fullmatch(so_far[0].text)):
        return False
    return not (_LEADING_GROUP.fullmatch(previous.text) and _THOUSANDS.fullmatch(word.text))
