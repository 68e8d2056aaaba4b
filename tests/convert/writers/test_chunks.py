"""ToChunks: where it cuts, what stays together, and where each chunk is printed."""

import itertools
import json
import random
import re
from collections import Counter

import pypdfium2
import pytest

from pdffleet import convert_pdf
from pdffleet.convert.writers import chunks
from pdffleet.model.content.formula import Node, row
from pdffleet.model.content.page import Formula, Place, Run, Style
from support.documents import pdfs
from support.documents.models import RAISED, cell, listing, page, paragraph, picture, table, written


def chunks_of(*pages, size=200):
    return [json.loads(line) for line in written(chunks, *pages, chunk_size=size).splitlines()]


def texts_of(*blocks, size=200):
    return [chunk["text"] for chunk in chunks_of(page(*blocks), size=size)]


def sentences(count, word="Berth"):
    return " ".join(f"{word} {number} is deep, e.g. at Fig. 2 of Dr. J. Quay." for number in range(count))


def heading(text, level=1):
    return paragraph(text, level=level)


def mark(name):
    return Run(name, RAISED, f"#note-{name}")


def note(name, text):
    return paragraph(text, purpose="footnote", label=name, anchor=f"note-{name}")


def formula(length):
    tree = row([Node("letter", "x") if at % 2 else Node("binary", "+") for at in range(1, 2 * length)])
    return Run(" x + x ", Style(formula=Formula(tree, "x + x")))


def test_a_chunk_keeps_to_one_section_and_fills_up():
    blocks = [heading("Port"), heading("North", 2), "a" * 80, "b" * 80, "c" * 80, heading("Empty", 2)]
    made = chunks_of(page(*blocks, heading("South", 2), "d", paragraph("7", role="footer"), heading("Town"), "e"))
    assert [(each["text"], each["headings"], each["kind"]) for each in made] == [
        (f"# Port\n\n## North\n\n{'a' * 80}\n\n{'b' * 80}", ["Port", "North"], "paragraph"),
        ("c" * 80, ["Port", "North"], "paragraph"),
        ("## Empty", ["Port", "Empty"], "heading"),
        ("## South\n\nd", ["Port", "South"], "paragraph"),
        ("# Town\n\ne", ["Town"], "paragraph"),
    ]


@pytest.mark.parametrize("label", [heading("Chapter 2"), heading("Глава 2", 2)])
def test_a_chapters_number_opens_the_chunk_of_its_title(label):
    *_, last = chunks_of(page(heading("Tides"), "One", label, heading("Walls"), "Two"))
    assert (last["text"].lstrip("# "), last["headings"]) == (f"{label.text}\n\n# Walls\n\nTwo", ["Walls"])


def test_a_page_that_is_left_out_ends_the_section():
    made = chunks_of(page(heading("Port"), "One"), page("Three", number=3))
    assert [(each["text"], each["headings"]) for each in made] == [("# Port\n\nOne", ["Port"]), ("Three", [])]


@pytest.mark.parametrize(("text", "end"), [(sentences(20), "Quay."), ("港の委員会は朝に集まった。" * 50, "た。")])
def test_a_long_paragraph_is_cut_between_sentences(text, end):
    texts = texts_of(text)
    assert all(each.endswith(end) for each in texts) and all(150 < len(each) <= 200 for each in texts[:-1])
    assert "".join(texts).replace(" ", "") == text.replace(" ", "")


def test_code_is_cut_between_lines_and_each_part_is_fenced():
    lines = [f"    print({number}).  End()" for number in range(30)]
    texts = texts_of(paragraph(*itertools.chain(*[(line, "\n") for line in lines[:-1]]), lines[-1], purpose="code"))
    assert len(texts) > 3 and [line for each in texts for line in each.split("\n")[1:-1]] == lines
    assert all(each.startswith("```\n") and each.endswith("\n```") for each in texts)


def test_a_list_is_cut_between_items_and_keeps_its_numbers():
    items = [(f"{number}.", f"Berth {number} is deep. It is wide.") for number in range(1, 21)]
    texts = texts_of(listing(*items, numbering="1"))
    assert len(texts) > 2 and "\n".join(texts).split("\n") == [" ".join(item) for item in items]


def test_each_part_of_a_table_has_its_header_and_the_first_its_caption():
    rows = [[f"Berth {number}", str(number)] for number in range(40)]
    made = chunks_of(page("Before.", table(["Name", "Depth"], *rows), paragraph("Table 1", describes="previous")))
    assert made[0]["text"] == "Before." and made[1]["text"].startswith("Table 1\n\n| Name")
    parts = [each["text"].removeprefix("Table 1\n\n").split("\n") for each in made[1:]]
    assert all(part[:2] == ["| Name | Depth |", "| --- | --- |"] for part in parts)
    assert [line for part in parts for line in part[2:]] == [f"| {name} | {depth} |" for name, depth in rows]
    assert {each["kind"] for each in made[1:]} == {"table"}


def test_a_cell_that_spans_rows_is_in_each_part_that_it_reaches():
    rows = [[cell("North", rows=12), "0"], *([str(number)] for number in range(1, 12))]
    texts = texts_of(table([cell("Side", header=True), cell("Berth", header=True)], *rows))
    assert len(texts) > 2 and all("Side" in each and "North" in each for each in texts)
    assert [int(number) for each in texts for number in re.findall(r"[>| ](\d+)[< ]", each)] == list(range(12))


def test_a_caption_moves_on_with_its_picture():
    figure = [picture("Depth"), paragraph("Figure 1: The northern channel", purpose="caption", describes="previous")]
    assert texts_of("a" * 180, *figure) == ["a" * 180, "Depth\n\nFigure 1: The northern channel"]
    assert texts_of(picture()) == []


def test_a_footnote_stays_with_its_mark_even_from_the_next_page():
    body = paragraph(sentences(6), mark("7"), " ", sentences(6, "Dock"), mark("8"))
    body.places = [Place(number, body.box) for number in (1, 2)]
    made = chunks_of(page(body, note("7", "At low tide.")), page("Next.", note("8", "At high tide."), number=2))
    marked = [each for each in made if "[^1]" in each["text"]]
    assert [each["text"].split("\n\n")[-1] for each in marked] == ["[^1]: At low tide.", "[^1]: At high tide."]
    assert all(re.search(r"5 is deep.*Quay\.\[\^1\]", each["text"]) for each in marked)


def test_a_footnote_longer_than_a_chunk_starts_beside_its_mark():
    first, *others = texts_of(paragraph("Deep.", mark("1")), note("1", sentences(12)))
    assert first.startswith("Deep.[^1]\n\n[^1]: Berth 0") and others[-1].endswith(sentences(12)[-40:])


@pytest.mark.parametrize("words", range(20, 40, 3))
def test_a_mark_never_lacks_the_start_of_its_note(words):
    texts = texts_of(paragraph("deep " * words + "end.", mark("1")), note("1", "Sounded " * 20 + "well."))
    assert [each.count("[^1]") for each in texts if "[^1]" in each] == [2]


def test_a_formula_is_never_cut():
    texts = texts_of(paragraph("It holds that", formula(90), "and that", formula(3), "is less."))
    assert [each.count("$") for each in texts] == [0, 2, 2] and texts[1].count("x") == 90


def test_an_id_survives_edits_elsewhere_and_is_unique():
    def ids(opening, label):
        first = [heading("One"), paragraph(opening, mark("a")), note("a", "Note.")]
        second = [heading("Two"), paragraph("Kept.", mark(label)), note(label, "Kept too.")]
        return [each["id"] for each in chunks_of(page(*first, *second, *[heading("Same"), "Same."] * 2))]

    before, after = ids("Short.", "2"), ids(sentences(9), "3")
    assert before[1:] == after[-3:] and before[0] not in after and len(set(before)) == 4
    assert chunks_of(page(heading("A"), "x" * 199))[-1]["id"] != chunks_of(page(heading("B"), "x" * 199))[-1]["id"]


def random_block(choose, words, depth=0):
    def text():
        return " ".join(f"{next(words)}{choose.choice(['', '', '', '.'])}" for _ in range(choose.choice([1, 4, 60])))

    def inner():
        return random_block(choose, words, depth + 1)

    kind = choose.choice(["text"] * (1 + 4 * depth) + ["code", "list", "table"] * (depth < 2) + ["top"] * (not depth))
    if kind == "list":
        return listing(*[("•", inner(), text()) for _ in range(choose.randint(1, 4))])
    if kind == "table":
        width = choose.choice([1, 3, 14])
        return table(*[[cell(*[inner()][: choose.randint(0, 1)]) for _ in range(width)] for _ in range(3)])
    if kind == "top":
        return choose.choice([heading(text(), choose.randint(1, 3)), picture(text(), text())])
    link = Run(text(), link="https://example.org/" + "a" * choose.choice([1, 400]))
    return paragraph(text(), "\n", link, purpose="code" if kind == "code" else "paragraph")


@pytest.mark.parametrize("seed", range(12))
def test_no_chunk_is_too_long_and_no_word_is_lost(seed):
    choose, words = random.Random(seed), (f"W{number}w" for number in itertools.count())
    sheet = page(*[random_block(choose, words) for _ in range(8)])
    wanted = {word for each in sheet.paragraphs() for word in re.findall(r"W\d+w", each.text)}
    for size in (120, 700):
        made = chunks_of(sheet, size=size)
        assert all(0 < len(each["text"]) <= size and each["places"] for each in made)
        assert {word for each in made for word in re.findall(r"W\d+w", each["text"])} == wanted


def test_places_cover_a_chunks_words_and_little_else():
    prose = [
        f"The channel at berth{number}x was dredged in spring. It has since silted up again and" for number in range(40)
    ]
    rows = [["Name", "Depth"], *([f"dock{number}x", f"{number}.5"] for number in range(60))]
    data = pdfs.pdf(pdfs.lines(prose, font="C", size=9), pdfs.ruled(rows[:34]), pdfs.ruled([rows[0], *rows[34:]]))
    made = [json.loads(line) for line in convert_pdf(data, "chunks", chunk_size=400).text.splitlines()]
    found = Counter()
    with pypdfium2.PdfDocument(data) as document:
        for chunk in made:
            boxed = " ".join(
                document[at["page"] - 1].get_textpage().get_text_bounded(left, 792 - bottom, right, 792 - top)
                for at in chunk["places"]
                for left, top, right, bottom in [at["box"]]
            )
            own, shown = (set(re.findall(r"[a-z]+\d+x", text)) for text in (chunk["text"], boxed))
            assert own <= shown and len(shown) <= len(own) + 4
            found.update(own)
    assert len(found) == 100 and set(found.values()) == {1}


def test_running_lines_are_left_out_and_paragraphs_are_whole():
    text = convert_pdf(pdfs.report(70), "ToChunks").text
    assert "Harbour Report" not in text and text.count("further dredging") == 69
