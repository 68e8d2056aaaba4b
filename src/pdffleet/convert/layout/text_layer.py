"""Builds the words of the page model, each with its printed position and its spelling in the paragraph's text."""

import itertools
import re
from collections import defaultdict

from msgspec.structs import replace

from pdffleet.convert.characters import HYPHENS, SOFT_HYPHEN
from pdffleet.convert.layout.blocks.contents import DOTS, LEADER
from pdffleet.convert.layout.spans import skew
from pdffleet.convert.marks import Marks, Span, Word, axes, words_in
from pdffleet.model.content import page as model
from pdffleet.model.content.plain_text import spellings

_CHARACTER_WITH_SPACES = re.compile(r"\S\s*")
_SAME_LINE = 3  # points between baselines: a bullet may sit a little off its line


def placed_words(spans: list[Span], marks: Marks) -> list[model.Word]:
    return [_placed(part, marks) for word in words_in(spans) for part in _cut_at_leaders(word)]


def _cut_at_leaders(word: Word) -> list[Word]:
    """Splits a word from the leader dots that touch it, as in a table of contents."""
    if not LEADER.search(word.text) or "".join([glyph.text for glyph in word.glyphs()]) != word.text:
        return [word]
    parts = [list(group) for _, group in itertools.groupby(word.glyphs(), lambda glyph: glyph.text in DOTS)]
    return [replace(word, text="".join([each.text for each in part]), x0=part[0].x0, x1=part[-1].x1) for part in parts]


def _placed(word: Word, marks: Marks) -> model.Word:
    angle = (word.angle - marks.rotation) % 360
    left, top = _rotated_point(marks.shown.x0, marks.shown.top, angle)
    if marks.slope and word.angle == marks.angle:
        across, down = skew.shift(word.x0, word.y, marks.slope, marks.box)
        left, top = left - across, top - down
    return model.Word(word.text, word.x0 - left, word.x1 - left, word.y - top, word.size, angle)


def _rotated_point(x: float, y: float, angle: int) -> tuple[float, float]:
    cos, sin = axes(angle)
    return x * cos - y * sin, x * sin + y * cos


def spelled_as(lines: list[list[model.Run]], words: list[model.Word]) -> list[model.Word]:
    """Distributes a paragraph's text over its printed words, so that searching and copying give what ToText does.

    The text may lack a leading label, line-end hyphens and leader dots, so it is matched from its end.
    """
    remaining = _characters_of(lines)
    for word in reversed(words):
        printed = "".join(word.text.split())
        count = len(printed)
        if remaining and printed.endswith(HYPHENS) and remaining[-1][:1] not in HYPHENS:
            count -= 1
        elif remaining and remaining[-1][:1] not in DOTS:
            count = len(printed.rstrip(DOTS))
        if not remaining:
            word.text = word.text.replace(SOFT_HYPHEN, "-") + " "
        else:
            label = printed[: max(0, count - len(remaining))]
            word.text = label + "".join(reversed([remaining.pop() for _ in range(count - len(label))]))
    return words


def _characters_of(lines: list[list[model.Run]]) -> list[str]:
    """Returns the plain text for each printed character, with the whitespace after it."""
    characters = [""]
    for line in lines:
        for run, spelled in zip(line, spellings(line), strict=True):
            own, count = _CHARACTER_WITH_SPACES.findall(spelled), len("".join(run.text.split()))
            shown = next((at for at in reversed(range(len(characters))) if characters[at]), 0)
            if not characters[shown].endswith("\n"):  # a line's position already shows its indentation
                characters[shown] += run.text[: len(run.text) - len(run.text.lstrip())]
            characters += own if len(own) == count else ["".join(own), *[""] * (count - 1)]
        shown = next((at for at in reversed(range(len(characters))) if characters[at]), 0)
        characters[shown] = characters[shown].rstrip() + "\n"
    return characters[1:]


def add_stray_words(page: model.Page, marks: Marks) -> None:
    """Adds the printed words that layout left out of every paragraph, such as a list label with a tag of its own.

    Each goes before the nearest word on its line, or else after the page's last word. Leader dots stay out.
    """
    paragraphs = list(page.paragraphs())
    lines: defaultdict[tuple[int, int], list[model.Word]] = defaultdict(list)
    for paragraph in paragraphs:
        for word in paragraph.words:
            lines[word.angle, round(word.baseline)].append(word)
    taken = {(word.left, word.baseline) for line in lines.values() for word in line}
    words = placed_words(marks.spans, marks)
    strays = [word for word in words if (word.left, word.baseline) not in taken and word.text.strip(DOTS)]
    before: defaultdict[tuple[float, float], list[model.Word]] = defaultdict(list)  # by the next word's position
    last = []
    for stray in strays:
        middle, baseline = (stray.left + stray.right) / 2, round(stray.baseline)
        nearby = range(baseline - _SAME_LINE, baseline + _SAME_LINE + 1)
        line = [word for y in nearby for word in lines.get((stray.angle, y), ())]
        if any(word.left <= middle <= word.right for word in line):  # printed twice, for bold or a shadow
            continue
        stray.text += " "
        if line:
            nearest = min(line, key=lambda word: max(word.left - middle, middle - word.right))
            before[nearest.left, nearest.baseline].append(stray)
        else:
            last.append(stray)
    for paragraph in paragraphs:
        groups = [(*before.pop((word.left, word.baseline), ()), word) for word in paragraph.words]
        paragraph.words = [word for group in groups for word in group]
    if paragraphs:
        paragraphs[-1].words += last
