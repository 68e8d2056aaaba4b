"""Hyphens at line ends. In the cases, "|" is a break that a typesetter made, and "-|" one at the word's own hyphen."""

import html
import json
import random
import re
import tempfile
from pathlib import Path

import pytest

import pdffleet
from pdffleet.convert.document import spelling
from pdffleet.convert.document.survey import Survey
from pdffleet.convert.layout.blocks.paragraphs import Hyphens, join_wrapped
from pdffleet.model.content.page import Run
from support.documents.models import BOLD, page, paragraph
from support.documents.pdfs import lines, pdf
from support.running import output_of, write_list

PROSE = {
    "en": "the board met and agreed to the plan for the port",
    "de": "der Rat hat sich mit den Plänen für die Stadt und das Land befasst",
    "fr": "le conseil est dans la ville et les élus sont sur le port",
    "es": "el consejo y los vecinos hablaron del puerto por una hora",
    "pt": "o conselho não falou com os vizinhos do porto em um ano",
    "nl": "het bestuur van een stad is niet voor de haven",
    "ru": "совет не знал что это в порту и на складе",
    "fi": "neuvosto kokoontui eilen satamassa keskustelemaan asiasta",
}
CASES = {
    "en": "thresh|old cor|related with|out high|ly inter|related INFOR|MATION thous|and col|or semi|colon anti|body "
    "self|ish hyper|parameter token|izer Hart|mann Mc|Donald input/out|put well-estab|lished "
    "semi-|annually well-|known evidence-|based decision-|making peer-|reviewed twenty-|five built-|in re-|enter "
    "in-|house X-|ray NATO-|led Soekarno-|Hatta state-of-the-|art cat-|and-mouse COVID-|19 10-|year "
    "https://example.org/read-|me first-|name@example.org",
    "de": "Bundes|regierung Hand|werk Kinder|garten Bau|en Hinter|grund Nord-|Süd E-|Mail USB-|Gerät",
    "fr": "peut-|être dit-|il avez-|vous celui-|ci lui-|même vingt-|deux c'est-à-|dire main|tenant pour|tant "
    "non|chalant avan|tage sous|crire sous|traction ce|lui ci|toyen",
    "es": "con|tar for|mal semi|conductores ante|pasado Castilla-|León",
    "pt": "fazê-|lo tornou-|se segunda-|feira inte|resse",
    "nl": "zee-|egel werk|plaats",
    "ru": "кто-|нибудь какой-|то из-|за по-|русски web-|сервер мес|то по|тому во|енных по|следнему",
    "fi": "sata|massa talo|ssa kirja|kauppa",
}


def joined(text):
    """Each "|" becomes a line's end."""
    printed = re.sub(r"-?\|", "-\n", text).split("\n")
    hyphens, line = Hyphens(" ".join(printed)).seam, [Run(printed[0])]
    for following in printed[1:]:
        join_wrapped(line, [Run(following)], hyphens)
    return "".join(run.text for run in line)


@pytest.mark.parametrize(("language", "word"), [(key, word) for key, words in CASES.items() for word in words.split()])
def test_a_word_is_spelled_as_it_was_before_the_break(language, word):
    assert joined(f"{PROSE[language]} {word}") == f"{PROSE[language]} {word.replace('|', '')}"


@pytest.mark.parametrize(
    ("language", "phrase"),
    [
        ("en", "pre-|and post-war"),
        ("en", "3-|or 4-fold"),
        ("de", "Ein-|und Ausgang"),
        ("de", "Vor-|bzw. Nachname"),
        ("nl", "in-|en uitgang"),
        ("ru", "теле-|и радиопередачи"),
    ],
)
def test_half_a_compound_keeps_its_hyphen_and_its_space(language, phrase):
    assert joined(f"{PROSE[language]} {phrase}").endswith(phrase.replace("|", " "))


@pytest.mark.parametrize(
    "text",
    ["co-operate or co-|operate", "semiannually or semi|annually", "pre-trained or pre-|training", "Zug-lok, Zug-|lok"],
)
def test_the_page_s_own_spelling_comes_first(text):
    assert joined(text) == text.replace("|", "")


def broken(head, tail, y=700):
    return lines([f"the plan of the board is all about {head}-", f"{tail} and no more."], y=y)


def convert_all(data, operation="ToText", **options):
    Path("a.pdf").write_bytes(data)
    write_list([f"{operation}\ta.pdf"])
    (row,) = pdffleet.run("links.txt", tempfile.mkdtemp(dir="."), pages="all", **options)
    return output_of(row)


@pytest.mark.parametrize("blank_pages", [0, 70])
def test_another_page_decides_also_where_the_document_is_converted_in_runs(blank_pages):
    first = broken("co", "operation") + broken("name", "space", y=500)
    last = lines(["A namespace needs co-operation."], y=400)
    text = convert_all(pdf(first, *[""] * blank_pages, last))
    assert "about co-operation and" in text
    assert "about namespace and" in text
    assert "about cooperation and" in convert_all(pdf(first))


def test_every_format_has_the_document_s_spelling():
    data = pdf(broken("co", "operation") + broken("name", "space", y=500), lines(["A namespace, co-operation."], y=400))
    fixed = html.unescape(re.sub(r"<[^>]*>", "", convert_all(data, "ToHTML", html_layout="fixed")))
    for text in (convert_all(data, "ToMarkdown"), json.dumps(json.loads(convert_all(data, "ToJSON"))), fixed):
        assert "about co-operation and" in text
        assert "about namespace and" in text


def test_a_cell_of_a_table_is_judged_by_the_whole_document():
    rules = "".join(f"70 {y} m 330 {y} l S " for y in (715, 680, 645)) + "".join(
        f"{x} 645 m {x} 715 l S " for x in (70, 170, 330)
    )
    cells = lines(["terms of the big co-", "operation"]) + lines(["Cost"], x=175)
    cells += lines(["Other terms"], y=665) + lines(["12"], x=175, y=665)
    assert "big co-operation\tCost" in convert_all(pdf(rules + cells, lines(["On co-operation."], y=400)))


def test_a_break_between_pages_is_judged_by_the_whole_document():
    cut = paragraph("It needs co-", height=40, open_end=True)
    pages = [page(cut), page("operation.", number=2), page("On co-operation.", number=3)]
    assert next(Survey(pages).revised(pages, drop_running=True)).blocks[0].text == "It needs co-operation."


def test_a_word_in_two_styles_and_a_heading_s_entry_are_respelled():
    hyphens = Hyphens("The name- space")
    assert hyphens.seam("name", "space") == "-"
    first = page(paragraph("The name-", Run("space", BOLD), level=1, size=20, top=300))
    first.broken_words = hyphens.broken_words()
    pages = [first, page("A namespace.", number=2)]
    survey = Survey(pages)
    assert next(survey.revised(pages, drop_running=False)).blocks[0].lines == [[Run("The name"), Run("space", BOLD)]]
    assert survey.outline().headings[0].text == "The namespace"
    assert first.blocks[0].text == "The name-space"


@pytest.mark.parametrize(
    ("other", "expected"), [(("user", "friendly"), "re-implemented"), (("permit", "ted"), "reimplemented")]
)
def test_a_text_that_breaks_no_words_keeps_its_hyphens(other, expected):
    breaks = broken("well", "known") + broken("evidence", "based", 600) + broken(*other, 500)
    text = convert_all(pdf(breaks + broken("re", "implemented", 400), lines([PROSE["en"]] * 50)))
    assert f"about {expected} and" in text


def test_only_hyphens_and_spaces_change_in_any_text():
    chance = random.Random(1)
    for _ in range(500):
        words = ["".join(chance.choices("abİßǅя中1_/@.-’", k=chance.randint(1, 5))) for _ in range(8)]
        text = "".join(word + chance.choice(" |") for word in words) + "end"
        assert re.sub("[- ]", "", joined(text)) == re.sub("[- |]", "", text)


def test_a_document_too_long_to_put_off_counting_its_words_is_judged_alike(monkeypatch):
    monkeypatch.setattr(spelling, "_MOST_UNCOUNTED", 15)
    pages = [page("On co-operation."), page(paragraph("It needs co-", height=40, open_end=True), number=2)]
    pages.append(page("operation.", number=3))
    assert list(Survey(pages).revised(pages, drop_running=True))[1].blocks[0].text == "It needs co-operation."
