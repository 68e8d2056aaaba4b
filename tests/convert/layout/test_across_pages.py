"""Running lines, heading levels and cut paragraphs: on pages built by hand, and then on whole PDFs."""

import copy
import json
import os
import random
import tracemalloc
from pathlib import Path

import pytest
from msgspec.structs import replace

import pdffleet
from pdffleet.convert import conversion, outputs
from pdffleet.convert.document.survey import Survey
from pdffleet.model.content.page import BULLET, Box, Page, Run
from pdffleet.model.content.plain_text import text_of_block
from pdffleet.model.formats import FORMATS
from pdffleet.model.task import Join, LongDocument
from pdffleet.options.catalogue import recipes
from pdffleet.options.parts import ConvertOptions
from support.documents import pdfs
from support.documents.models import BOLD, RAISED, listing, page, paragraph, picture, table
from support.running import output_of

BODY = "The body of the page, which has more words than all the rest."
NAMES = "Anchors Berths Cranes Docks Engines Ferries Gulls Harbours Inlets Jetties".split()
TEXTS = [name for name, row in FORMATS.items() if "reflow" in row.needs]


def head(*runs, **fields):
    return paragraph(*runs, **{"top": 35, "size": 9, "role": "header"} | fields)


def foot(*runs, **fields):
    return paragraph(*runs, **{"top": 745, "size": 9, "role": "footer"} | fields)


def revised(pages, drop_running=True):
    return list(Survey(pages).revised(copy.deepcopy(pages), drop_running))


def numbered(*contents):
    return [page(*blocks, number=number) for number, blocks in enumerate(contents, 1)]


def with_body(edge, count=8):
    """`edge` gives the blocks that a page has besides its body."""
    body = paragraph(BODY, top=120, height=540)
    return numbered(*([body, *edge(number)] for number in range(1, count + 1)))


def texts(pages):
    return [[text_of_block(block) for block in each.blocks] for each in pages]


RUNNING = {
    "the same head": lambda n: [head("Harbour Report 2031")],
    "a bold head, taken for a heading": lambda n: [head("Harbour Report", level=2, style=BOLD, size=11)],
    "odd and even": lambda n: [head(f"Tide tables {n + 40}" if n % 2 else f"{n + 40} Smith et al.")],
    "a title for each page": lambda n: [head(f"{NAMES[n]}\t{n}")],
    "a title beside the number": lambda n: [head(NAMES[n], role="body"), head(str(n), left=530, role="body")],
    "a chapter of one page": lambda n: [head(NAMES[0 if n < 4 else 1 if n == 4 else 2])],
    "n of m": lambda n: [foot(f"Page {n} of 8", role="body")],
    "roman": lambda n: [foot(f"- {'i ii iii iv v vi vii viii'.split()[n - 1]} -", role="body")],
    "a number far from the edge": lambda n: [foot(str(n), top=680, size=10, role="body")],
    "a number that moves": lambda n: [foot("1", role="body") if n == 1 else head(f"Report\t{n}")],
    "a missed head": lambda n: [head("Harbour Report", top=95, role="body")],
    "a notice": lambda n: [foot("All rights are reserved by the harbour board.")],
    "a boxed head": lambda n: [replace(table(["Report", f"Sheet {n}"]), box=Box(72, 30, 540, 60), role="header")],
    "a logo": lambda n: [picture(box=Box(72, 20, 150, 60))],
    "a watermark": lambda n: [paragraph("DRAFT", size=80, role="margin")],
    "line numbers": lambda n: [paragraph("5", "\n", "10", left=30, right=45, height=80, role="margin")],
    "a stamp up the margin": lambda n: [paragraph("Downloaded in May", left=15, right=25, height=200, role="margin")],
}
CONTENT = {
    "a first line": lambda n: [head(f"{NAMES[n]} are inspected once a year.", top=72, size=10)],
    "a heading for each page": lambda n: [head(NAMES[n], level=1, size=11)],
    "a slide's title that repeats": lambda n: [head("Results", level=1, size=24)],
    "questions that count the pages": lambda n: [head(f"Question {n}", size=10)],
    "sections that count the pages": lambda n: [head(f"{n}\t{NAMES[n]}", level=1, size=11)],
    "a chapter's large number": lambda n: [head(str(n), size=40, role="body")],
    "a raised footnote": lambda n: [foot(Run(str(n), RAISED), "Ibid")],
    "a plain footnote": lambda n: [foot(f"{n} Ibid., p. 4.")],
    "a starred footnote": lambda n: [foot("* Provisional figures")],
    "a caption": lambda n: [foot(f"Figure {n}: Depth", purpose="caption")],
    "a total": lambda n: [foot(f"Total {n * 17}.50")],
    "a table's row": lambda n: [head(f"{1990 + n}\t{n * 7}\t{n * 9}\t{n * 11}")],
    "a letter's opening": lambda n: [paragraph("Dear resident", top=105)],
    "a turned label": lambda n: [paragraph("Depth in metres", left=100, right=110, height=80, role="margin")],
}


@pytest.mark.parametrize("name", RUNNING)
def test_running_lines_are_dropped(name):
    assert texts(revised(with_body(RUNNING[name]))) == [[BODY]] * 8


@pytest.mark.parametrize("name", CONTENT)
def test_content_near_an_edge_is_kept_as_body(name):
    pages = with_body(CONTENT[name])
    assert texts(revised(pages)) == texts(pages)
    assert {block.role for each in revised(pages) for block in each.blocks} <= {"body", "margin"}


def test_without_dropping_only_roles_change():
    pages = with_body(lambda n: [head("Report", level=2, role="body"), foot(str(n), role="body")])
    kept = revised(pages, drop_running=False)
    assert texts(kept) == texts(pages)
    assert [(block.kind, block.level) for block in kept[3].blocks] == [("paragraph", 0), ("header", 0), ("footer", 0)]
    assert Survey(pages).outline() == (8, [])


def test_a_single_page_loses_only_what_looks_like_a_running_line():
    kept = [
        head("Title", level=1, size=11),
        head("Sit down."),
        head("Year\tIn\tOut\tNet"),
        BODY,
        foot("1 See the appendix"),
        foot("These figures are estimates."),
    ]
    assert texts(revised([page(head("Tide Journal 12"), *kept, foot("7 TIDE TABLES"), foot("7"))])) == texts(
        [page(*kept)]
    )


@pytest.mark.parametrize(
    ("line", "is_dropped"),
    [
        (head("4\tTides of the North", top=70, size=10), True),
        (foot("© 2020 The Authors. All rights reserved.", top=710, size=10), True),
        (foot("J. Tides, Vol. 37, No. 4, August 2018.", top=710), True),
        (foot("(48)"), False),
        (head("Print or screen", top=70, size=10), False),
        (head("4\tTides of the North", top=70, size=11, level=2, role="body"), False),
    ],
)
def test_a_single_page_knows_a_running_line_by_its_number_or_its_imprint(line, is_dropped):
    assert len(revised([page(line, BODY)])[0].blocks) == 2 - is_dropped


def test_a_head_may_name_another_section_on_each_page():
    heads = [head(f"CHAPTER 3. TOOLS\t3.{at}. {name.upper()}") for at, name in enumerate(NAMES[:3], 1)]
    assert texts(revised(numbered(*[[each, BODY] for each in heads]))) == [[BODY]] * 3


def test_a_lone_x_is_no_page_number_where_the_page_has_its_own():
    pages = numbered([head("1"), BODY], [head("2"), BODY, foot("x")], [head("3"), BODY])
    assert texts(revised(pages)) == [[BODY], [BODY, "x"], [BODY]]


def test_a_single_page_knows_its_own_number():
    pages = [page(BODY, foot(number, top=680, role="body"), number=3) for number in ("3", "250")]
    assert [texts(revised([each])) for each in pages] == [[[BODY]], [[BODY, "250"]]]


def test_pages_that_say_one_thing_keep_it():
    pages = numbered(*[[head("Harbour permit", role="body")]] * 4)
    assert texts(revised(pages)) == texts(pages)


def heading(text, size, level, **fields):
    return paragraph(text, size=size, level=level, style=BOLD, **fields)


def levels(pages):
    return [[block.level for block in each.blocks] for each in revised(pages, drop_running=False)]


def test_headings_that_look_alike_have_one_level():
    pages = numbered([heading("Title", 24, 1), heading("Aims", 16, 2)], [heading("Means", 12, 1)])
    pages.append(page(heading("Costs", 16.2, 1), heading("Fuel", 12, 2), number=3))
    assert levels(pages) == [[1, 2], [3], [2, 3]]
    assert [each[:3] for each in Survey(pages).outline().headings[2:]] == [(2, 1, 3), (3, 1, 2), (3, 2, 3)]


def test_section_numbers_tell_levels_of_one_type_apart():
    pages = numbered(*([heading(text, 10, 2)] for text in ("1 Aims", "1.1 Scope", "2 Means", "References")))
    assert levels(pages) == [[2], [3], [2], [2]]


def test_a_cover_of_many_sizes_leaves_levels_for_the_chapters():
    cover = [heading("Cover", size, 1) for size in (40, 36, 32, 28, 24, 20)]
    chapter = [heading("Chapter", 16, 1), heading("Part", 12, 2)]
    assert levels(numbered(cover, chapter, chapter))[2] == [2, 3]


def test_the_authors_levels_stay_and_guide_untagged_pages():
    tagged = page(heading("Small", 10, 1), heading("Large", 20, 3), has_tagged_headings=True)
    assert levels([tagged, page(heading("Large too", 20, 1), number=2)]) == [[1, 3], [3]]


def cut(*runs, **fields):
    return paragraph(*runs, height=40, open_end=True, **fields)


@pytest.mark.parametrize(
    ("end", "start", "whole"),
    [
        ("It was per-", "mitted.", "It was permitted."),
        ("It was well-", "known.", "It was well-known."),
        ("It was seen by", "the board.", "It was seen by the board."),
        ("It was seen by", "Smith.", "It was seen by Smith."),
        ("港口委员", "会开会。", "港口委员会开会。"),
    ],
)
def test_a_cut_paragraph_is_joined_on_its_first_page(end, start, whole):
    pages = numbered([cut(end), foot("1")], [head("2"), start, "Next."])
    assert texts(revised(pages)) == [[whole], ["Next."]]
    assert texts(revised(pages, drop_running=False)) == texts(pages)


def test_a_join_passes_footnotes_and_pictures_and_keeps_links():
    link = Run("ging plan", link="https://example.org/")
    item = listing((BULLET, cut(BODY, " The dred-")))
    first, second = revised(numbered([item, foot("1 A note.", size=8)], [picture(), paragraph(link, ".")]))
    assert texts([first, second]) == [[f"• {BODY} The dredging plan.", "1 A note."], [""]]
    assert link in next(first.paragraphs()).lines[0]


@pytest.mark.parametrize(
    "pages",
    [
        [page(cut("Before a")), Page.gap(2), page("gap.", number=3)],
        [page(cut("Before a")), page("page that was not wanted.", number=3)],
        numbered([cut("Before a")], [], ["blank page."]),
        numbered([cut("Before a")], [heading("heading", 10, 1)]),
        numbered([cut("Before")], [paragraph("other type.", size=8)]),
        numbered([cut("Before")], ["b) an item."]),
        numbered([cut("As seen in the")], ["Table 2. Depths."]),
        numbered([paragraph("单位：股", open_end=True)], ["公司股东。"]),
        numbered(["A short line"], ["and another."]),
    ],
)
def test_what_is_not_joined(pages):
    assert texts(revised(pages)) == texts(pages)


def test_a_paragraph_may_run_over_several_pages():
    assert texts(revised(numbered([cut("One")], [cut("two")], ["three."]))) == [["One two three."], [], []]


def test_random_pages_lose_no_word_that_is_printed_once_away_from_the_edges():
    for seed in range(100):
        chance, serial = random.Random(seed), iter(range(10**6))
        pages, inner = [], []
        for number in range(1, chance.randint(2, 14)):
            blocks = []
            for top in sorted(chance.choices([30, 60, 300, 400, 500, 740], k=chance.randint(0, 5))):
                text = chance.choice(["Report", str(number), "", "#"])
                if 200 < top < 600:
                    inner.append(text := f"w{next(serial)}w")
                fields = {"size": chance.choice([0, 8, 10]), "level": chance.choice([0, 0, 1])}
                blocks.append(paragraph(text, top=top, open_end=chance.random() < 0.6, **fields))
            pages.append(Page.gap(number) if not blocks and chance.random() < 0.5 else page(*blocks, number=number))
        after = revised(pages)
        assert [each.number for each in after] == [each.number for each in pages], seed
        words = [word for each in texts(after) for word in " ".join(each).split() if word[0] == "w"]
        assert sorted(words) == sorted(inner), seed


def test_a_pdf_loses_its_running_lines_and_is_never_joined_over_a_failed_page(convert):
    text = output_of(convert(pdfs.report(5, damaged=[3]), pages="all", drop_running=True))
    assert "Harbour Report" not in text and not any(line.isdecimal() for line in text.splitlines())
    assert text.count("further dredging of the channel") == 2
    assert "further dred-\n\n[Page 3 could not be converted]\n\nging of the channel" in text


def test_page_marks_stand_between_all_pages(convert):
    data = pdfs.pdf("", pdfs.text("Two"), "", pdfs.text("Four"))
    assert output_of(convert(data, pages="all", page_marks=True)).split("\f") == ["", "Two\n", "", "Four\n"]
    assert output_of(convert(data, pages="2", page_marks=True)) == "Two\n"


def test_each_option_remakes_only_what_it_shapes():
    def remade(before, **changes):
        old, new = recipes(ConvertOptions(**before)), recipes(ConvertOptions(**before, **changes))
        return [operation for operation in FORMATS if old[operation] != new[operation]]

    assert remade({}, page_marks=True) == ["ToText"]
    assert remade({}, drop_running=True) == TEXTS
    assert remade({}, chunk_size=500) == ["ToChunks"]
    assert remade({}, figures=True) == ["ToMarkdown", "ToJSON"]
    assert remade({}, html_layout="fixed") == ["ToHTML"]
    assert remade({"html_layout": "fixed"}, drop_running=True) == ["ToText", "ToMarkdown", "ToJSON"]


def test_a_fixed_layout_drops_nothing(convert):
    def made(**options):
        return output_of(convert(pdfs.report(3), "ToHTML", pages="all", html_layout="fixed", **options))

    assert made(drop_running=True) == made()


def test_the_bytes_are_the_same_in_runs_as_in_one_go(monkeypatch):
    Path("a.pdf").write_bytes(pdfs.report(70, damaged=[40]))
    rows = list(pdffleet.run([f"{name}\ta.pdf" for name in TEXTS], "out", pages="all", drop_running=True))
    monkeypatch.setattr(conversion, "MOST_PAGES_UNSPLIT", 70)
    pdf, options = conversion.PdfFile("a.pdf", os.path.getsize("a.pdf")), ConvertOptions(pages="all", drop_running=True)
    conversion.serve(conversion.Request(pdf, TEXTS, options, "whole"), lambda _: None)
    whole = {path.suffix: path.read_text(encoding="utf-8") for path in Path().glob("whole*")}
    assert whole == {FORMATS[row["operation"]].ending: output_of(row) for row in rows}
    assert whole[".md"].count("further dredging") == 67 and json.loads(whole[".json"])["pages"][39]["failed"]


def test_few_pages_are_in_memory_at_once_even_in_a_paragraph_that_never_ends():
    count, size = 200, 100_000
    for number in range(1, count + 1):
        blocks = [head("Report"), picture(data=bytes(size), media_type="image/png"), cut(BODY[1:-1] * 20)]
        outputs.append_page("pages", page(*blocks, number=number))
    join = Join(LongDocument("key", count, "", "", 0), (), {name: [] for name in TEXTS})
    request = conversion.Request(["pages"], TEXTS, ConvertOptions(pages="all", drop_running=True), "out", join)
    tracemalloc.start()
    try:
        reply = conversion.serve(request, lambda _: None)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert [result.error for result in reply.results] == [None] * len(TEXTS)
    assert peak < count * size / 4 and os.path.getsize("out.html") > count * size
