"""Which lines are headings, and their levels."""

import io

import pikepdf
import pytest

from support.documents.layout import level, prose
from support.documents.pdfs import lines, pdf, text
from support.running import output_of

SENTENCE = [
    "The tide came over the old wall in the night, and the board met in the morning to",
    "see what was to be done.",
]
TITLES = ["The site", "Water supply", "The upper tank", "Money"]


@pytest.fixture
def headings(convert):
    return lambda data: [line for line in output_of(convert(data, "ToMarkdown")).split("\n") if line.startswith("#")]


def sections(titles, font="B", size=10):
    parts = [
        text(title, 72, 640 - 60 * at, size, font) + lines(SENTENCE, y=625 - 60 * at) for at, title in enumerate(titles)
    ]
    return lines(SENTENCE) + "".join(parts)


def test_numbers_give_the_levels_of_headings_in_one_type(headings):
    titles = [f"{number} {title}" for number, title in zip(["1", "1.1", "1.1.1", "2"], TITLES, strict=True)]
    marks = ["#", "##", "###", "#"]
    assert headings(pdf(sections(titles, size=14))) == [
        f"{mark} {title}" for mark, title in zip(marks, titles, strict=True)
    ]


def test_bookmarks_give_them_where_there_are_no_numbers(headings):
    with pikepdf.open(io.BytesIO(pdf(sections(TITLES, size=14)))) as document:
        with document.open_outline() as outline:
            site, water, tank, money = [pikepdf.OutlineItem(title, 0) for title in TITLES]
            site.children, water.children = [water], [tank]
            outline.root.extend([site, money])
        document.save(saved := io.BytesIO())
    assert headings(saved.getvalue()) == ["# The site", "## Water supply", "### The upper tank", "# Money"]


def test_a_line_in_italics_is_a_heading_if_it_stands_nearer_to_the_text_below(headings):
    assert headings(pdf(sections(TITLES[:2], font="I"))) == ["## The site", "## Water supply"]
    signed = lines(SENTENCE * 2) + text("The harbour master", 72, 650, 10, "I") + lines(SENTENCE * 2, y=620)
    assert headings(pdf(signed)) == []


def test_a_numbered_heading_is_parted_from_the_text_that_it_is_run_into(convert):
    line = "BT 72 620 Td /F 10 Tf (2.1. ) Tj /B 10 Tf (Tides. ) Tj /F 10 Tf (They come in twice a day.) Tj ET "
    assert "## 2.1. Tides.\n\nThey come in twice a day.\n" in output_of(convert(pdf(prose(5) + line), "ToMarkdown"))


def test_a_byline_and_a_large_footer_are_no_headings(headings):
    names = [f"/B 12 Tf 0 Ts ({name},) Tj /B 7 Tf 4 Ts ({at}) Tj " for at, name in enumerate(["Ann Lee", " Bo Wu"], 1)]
    byline = f"BT 72 730 Td {''.join(names)} /B 12 Tf 0 Ts ( and Cy Day) Tj ET "
    footer = level(72, 540, 62) + text("206 Harbours and Tides", 72, 45, 14, "B")
    assert headings(pdf(text("Tides", 72, 755, 20, "B") + byline + prose(52) + footer)) == ["# Tides"]


def test_the_number_of_a_chapter_has_the_level_of_its_title(headings):
    opening = text("Chapter 4", 72, 760, 16, "B") + text("Tides", 72, 725, 22, "B")
    assert headings(pdf(opening + sections(["4.1 Springs"], size=14))) == ["# Chapter 4", "# Tides", "## 4.1 Springs"]
