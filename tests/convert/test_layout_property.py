"""Whatever is on a page, and wherever: no word is lost or doubled, and the HTML is valid."""

import io
import random
import re

import pytest

from pdffleet.convert import html, text
from pdffleet.convert.layout.page import lay_out
from pdffleet.convert.marks import Box, Marks, Style, Tag, Word
from support.pages import parse

STYLES = [Style()] * 5 + [Style(bold=True), Style(italic=True), Style(mono=True), Style(link="https://example.org")]
OTHERS = [
    "•",
    "-",
    "1.",
    "2.",
    "a)",
    "(i)",
    "II.",
    "12",
    "3.5",
    "שלום",
    "文本",
    "(",
    ")",
    ".",
    "\xad",
    "x\xad",
    "é-",
    "—",
    "A",
]
KINDS = "P P H1 H2 L LI LI Lbl LBody Table TR TR TD TH Span Figure Sect".split()


def random_tags(chance, depth):
    return [
        Tag(chance.choice(KINDS), random_tags(chance, depth - 1), rows=chance.choice([1, 1, 2]))
        if depth and chance.random() < 0.7
        else chance.randrange(12)
        for _ in range(chance.randrange(5))
    ]


def random_page(chance):
    words = []
    for tag in range(chance.randrange(12)):
        left, y = chance.choice([50, 70, 200, 320, chance.uniform(0, 500)]), chance.uniform(20, 760)
        size, angle, gap = (
            chance.choice([10, 10, 10, 6, 18]),
            chance.choice([0] * 9 + [90]),
            chance.choice([3, 3, 0, 40]),
        )
        for _ in range(chance.randrange(1, 7)):
            x, y = left, y + size * chance.choice([1.2, 1.2, 2, 0.3])
            for _ in range(chance.randrange(1, 7)):
                word = chance.choice(OTHERS) if chance.random() < 0.3 else f"{chance.choice('wW')}{len(words)}q"
                word += chance.choice(["", "", "", "", ".", "-"])
                width = len(word) * size / 2
                words.append(
                    Word(word, x, x + width, y, size, chance.choice(STYLES), chance.random() < 0.9, angle, tag)
                )
                x += width + gap
    rules = [Box(chance.choice([40, 190]), y, 560, y) for y in chance.sample(range(20, 780, 30), chance.randrange(9))]
    rules += [Box(x, chance.choice([20, 300]), x, 780) for x in chance.sample(range(40, 561, 65), chance.randrange(6))]
    tags = [Tag("Document", random_tags(chance, 4))] if chance.random() < 0.5 else []
    return Marks(Box(0, 0, 612, 792), 0, words, lambda: rules, [], tags)


def written(make_writer, content):
    file = io.StringIO()
    writer = make_writer(file)
    writer.add(1, content)
    writer.finish()
    return file.getvalue()


@pytest.mark.parametrize("seeds", [range(start, start + 300) for start in (0, 300)], ids=str)
def test_no_word_is_lost_or_doubled(seeds):
    for seed in seeds:
        marks = random_page(random.Random(seed))
        expected = sorted(re.findall(r"[wW]\d+q", " ".join(word.text for word in marks.words)))
        content = lay_out(marks)
        plain, page = written(text.Writer, content), parse(written(lambda file: html.Writer(file, "T", ""), content))
        in_text = re.findall(r"[wW]\d+q", plain)
        assert sorted(in_text) == expected, seed
        assert re.findall(r"[wW]\d+q", "".join(page.find("body").itertext())) == in_text, seed
