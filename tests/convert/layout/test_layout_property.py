"""Whatever is on a page, and wherever: no word is lost or doubled, and the HTML is valid."""

import io
import itertools
import random
import re

import msgspec
import pytest

from pdffleet.convert.layout.stages import lay_out
from pdffleet.convert.marks import Box, Drawing, Image, Marks, Panel, Tag, Word
from pdffleet.convert.writers import text
from pdffleet.convert.writers.html import flowing as html
from pdffleet.model.content.page import Page, Style
from pdffleet.options.parts import ConvertOptions
from support.documents.pages import parse

STYLES = [Style()] * 5 + [Style(bold=True), Style(italic=True), Style(mono=True)]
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
    "=",
    "∑",
    "$",
    "1,204",
    "2020",
    "Table",
    "Source:",
    "...",
    "---------",
]
SHEET = Box(0, 0, 612, 792)
NUMBERED_WORD = r"[wW]\d+q"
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
    if chance.random() < 0.4:
        words += random_table(chance, len(words))
    rules = [Box(chance.choice([40, 190]), y, 560, y) for y in chance.sample(range(20, 780, 30), chance.randrange(9))]
    rules += [Box(word.x0, word.y + 2, word.x1, word.y + 2) for word in words if chance.random() < 0.03]
    rules += [Box(x, chance.choice([20, 300]), x, 780) for x in chance.sample(range(40, 561, 65), chance.randrange(6))]
    tags = [Tag("Document", random_tags(chance, 4))] if chance.random() < 0.5 else []
    drawing = Drawing(rules)
    for index in range(chance.randrange(4)):
        drawing.images.append(Image(random_box(chance), -1, index))
    drawing.artwork = [random_box(chance) for _ in range(chance.choice([0, 0, 1, 8]))]
    drawing.panels = [Panel(random_box(chance), chance.choice([None, 1])) for _ in range(chance.choice([0, 0, 5]))]
    return Marks(SHEET, 0, SHEET, 0, words, tags, drawing)


def random_table(chance, first_number):
    top, xs, words = chance.uniform(20, 600), sorted(chance.sample(range(45, 520, 40), chance.randrange(2, 7))), []
    for row, x in itertools.product(range(chance.randrange(2, 9)), xs):
        cell = chance.choice(["12", "3.5", "", f"W{first_number + len(words)}q", f"w{first_number + len(words)}q"])
        if cell:
            right, y = x + chance.choice([20, 20, 20, 70]), top + 15 * row + chance.choice([0] * 8 + [6])
            words.append(Word(cell, x, right, y, 10, chance.choice(STYLES), True, 0, chance.randrange(12)))
    return words


def random_box(chance):
    left, top, side = chance.uniform(0, 500), chance.uniform(0, 700), chance.choice([4, 30, 90])
    return Box(left, top, left + side, top + side * chance.choice([1, 0.3]))


def add_links(marks, chance):
    for word in marks.spans:
        if chance.random() < 0.4:
            word.link = f"https://example.org/{chance.randrange(2)}"


def written(writer_module, page):
    file = io.StringIO()
    writer = writer_module.Writer(file, "T", "", ConvertOptions())
    writer.add(page)
    writer.finish()
    return file.getvalue()


@pytest.mark.parametrize("seeds", [range(start, start + 250) for start in (0, 500)], ids=str)
def test_no_word_is_lost_or_doubled(seeds):
    for seed in seeds:
        chance = random.Random(seed)
        marks = random_page(chance)
        add_links(marks, chance)
        expected = sorted(re.findall(NUMBERED_WORD, " ".join(word.text for word in marks.spans)))
        page = lay_out(marks, 1)
        in_text = re.findall(NUMBERED_WORD, written(text, page))
        assert sorted(in_text) == expected, seed
        assert re.findall(NUMBERED_WORD, "".join(parse(written(html, page)).find("body").itertext())) == in_text, seed


def test_links_never_change_the_text_and_each_link_is_on_its_word():
    for seed in range(200):
        bare = lay_out(random_page(random.Random(seed)), 1)
        chance = random.Random(seed)
        marks = random_page(chance)
        add_links(marks, chance)
        page = lay_out(marks, 1)
        assert written(text, page) == written(text, bare), seed
        assert [(block.kind, block.box) for block in page.blocks] == [(block.kind, block.box) for block in bare.blocks]

        runs = [run for paragraph in page.paragraphs() for line in paragraph.lines for run in line]
        assert {name: run.link for run in runs for name in re.findall(NUMBERED_WORD, run.text)} == {
            name: word.link for word in marks.spans for name in re.findall(NUMBERED_WORD, word.text)
        }, seed


def test_a_page_survives_msgpack_and_the_writers_and_its_boxes_are_on_it():
    for seed in range(100):
        chance = random.Random(seed)
        marks = random_page(chance)
        add_links(marks, chance)
        page = lay_out(marks, 1)
        packed = msgspec.msgpack.encode(page)
        written(text, page)
        written(html, page)
        assert msgspec.msgpack.decode(packed, type=Page) == page, seed
        for box in [block.box for block in [*page.blocks, *page.paragraphs()]]:
            assert 0 <= box.left <= box.right <= page.width and 0 <= box.top <= box.bottom <= page.height, seed
