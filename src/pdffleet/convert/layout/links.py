"""Puts links on a finished paragraph. It only cuts runs apart, so links cannot change the text or its order."""

import itertools
import re
from operator import itemgetter

from pdffleet.convert.characters import HYPHENS
from pdffleet.convert.layout.drafts import Paragraph
from pdffleet.convert.marks import words_in
from pdffleet.model.page import Run

_CHARACTER_WITH_SPACES = re.compile(r"\s*\S(?:\s+$)?")


def with_links(paragraph: Paragraph) -> list[list[Run]]:
    if not any([span.link for line in paragraph.printed for span in line.spans]):  # noqa: C419 (quicker)
        return paragraph.lines
    remaining = _targets_backwards(paragraph)
    return [[part for run in line for part in _cut(run, remaining)] for line in paragraph.lines]


def _targets_backwards(paragraph: Paragraph) -> list[str | None]:
    """The target of each character that is no space, from the last to the first.

    Of the printed characters, the text lacks only a list label at its start and hyphens at line ends.
    """
    printed = [
        (character, word.link)
        for line in paragraph.printed
        for word in words_in(line.spans)
        for character in "".join(word.text.split())
    ]
    found = []
    for character in reversed("".join(paragraph.text.split())):
        original, target = printed.pop()
        while original in HYPHENS and character not in HYPHENS:
            original, target = printed.pop()
        found.append(target)
    return found


def _cut(run: Run, remaining: list[str | None]) -> list[Run]:
    characters = [(remaining.pop(), character) for character in _CHARACTER_WITH_SPACES.findall(run.text)]
    groups = itertools.groupby(characters, itemgetter(0))
    return [Run("".join([text for _, text in group]), run.style, target) for target, group in groups] or [run]
