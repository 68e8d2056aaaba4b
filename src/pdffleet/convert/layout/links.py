"""Adds links to a finished paragraph. Runs are only split, so links cannot change the text or its order."""

import itertools
import re
from collections.abc import Iterator
from operator import itemgetter

from pdffleet.convert.characters import HYPHENS
from pdffleet.convert.layout.drafts import Paragraph
from pdffleet.model.content.page import Run

_CHARACTER_WITH_SPACES = re.compile(r"\s*\S(?:\s+$)?")


def with_links(paragraph: Paragraph) -> list[list[Run]]:
    if paragraph.purpose == "formula" or not any(span.link for line in paragraph.printed for span in line.spans):
        return paragraph.lines
    if all(run.link for line in paragraph.lines for run in line):  # an entry of a table of contents
        return paragraph.lines
    targets = iter(_targets(paragraph))
    return [[part for run in line for part in _cut(run, targets)] for line in paragraph.lines]


def _targets(paragraph: Paragraph) -> list[str | None]:
    """Returns the link target of each character in the paragraph's text, spaces excepted.

    The text differs from the printed characters only in lacking a leading list label and line-end hyphens, so the lines
    are matched to it from the end.
    """
    text, lines = "".join(paragraph.text.split()), []
    end = len(text)
    for line in reversed(paragraph.printed):
        words = [word for span in line.spans for word in (span.words() if span.link else (span,))]
        targets = [link for word in words for link in [word.link] * len("".join(word.text.split()))]
        if words[-1].text.endswith(HYPHENS) and not text.endswith(HYPHENS, 0, end):
            targets.pop()
        lines.append(targets[max(0, len(targets) - end) :])
        end -= len(lines[-1])
    return [None] * end + [target for targets in reversed(lines) for target in targets]


def _cut(run: Run, targets: Iterator[str | None]) -> list[Run]:
    own = list(itertools.islice(targets, len("".join(run.text.split()))))
    if run.link or not own:  # a footnote mark keeps its own link
        return [run]
    if len(set(own)) == 1 or run.style.formula:
        return [Run(run.text, run.style, own[0])]
    groups = itertools.groupby(zip(own, _CHARACTER_WITH_SPACES.findall(run.text), strict=True), itemgetter(0))
    return [Run("".join(map(itemgetter(1), group)), run.style, target) for target, group in groups]
