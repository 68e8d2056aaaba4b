"""A browser draws the numbers of right-to-left text in the order in which the PDF shows them."""

import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import pdffleet
from support.documents import pdfs

pytestmark = pytest.mark.slow

NUMBERS = [
    "14 334", "1 234 567,50", "-12.5", "−7", "+3%", "25 %", "%25", "10-15", "10 – 15", "2024-05-12", "12/05/2024 10:30",
    "+216 71 123 456", "(03) 555-0199", "$ 25", "5 kg", "3 × 4", "120 050", "١٤ ٣٣٤", "١٠-١٥", "٢٥٪", "۱۴ ۳۳۴",
]  # fmt: skip
LANGUAGES = {
    "Arabic": ("بلغ عدد الطلاب", "في المدينة الكبيرة"),
    "Hebrew": ("מספר התלמידים הוא", "בעיר הגדולה"),
}
# For each element, its characters from left to right.
AS_DRAWN = """elements => elements.map(element => {
  const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), range = document.createRange(), seen = [];
  for (let node; (node = texts.nextNode()); )
    for (let at = 0; at < node.length; at++) {
      range.setStart(node, at), range.setEnd(node, at + 1);
      const box = range.getBoundingClientRect();
      if (node.data[at].trim()) seen.push([box.left + box.right, node.data[at]]);
    }
  return seen.sort((a, b) => a[0] - b[0]).map(pair => pair[1]).join("");
})"""


@pytest.fixture(scope="module")
def tab(browser, need):
    need(next(Path("/usr/share/fonts").rglob("NotoSansArabic-Regular.ttf"), None), "the Noto fonts")
    with browser.new_page() as page:
        yield page


def drawn(tab, markup, selector):
    """A stretch of letters counts as one sign, since the order within a ligature is not known."""
    tab.set_content(markup)
    lines = tab.eval_on_selector_all(selector, AS_DRAWN)
    return [re.sub("[א-ي]+", "W", line.replace(")", "(")) for line in lines]


def lines_of(language, place, is_embedded):
    """A number that is not embedded is left to the bidirectional algorithm, which turns many round."""
    before, after = LANGUAGES[language]
    shape = {"alone": "{}", "within": f"{before} {{}} {after}", "first": f"{{}} {after}", "last": f"{before} {{}}"}
    return [shape[place].format(f'<bdo dir="ltr">{each}</bdo>' if is_embedded else each) for each in NUMBERS]


def page_of(language, body):
    style = f"body, table {{ font: 13px 'Noto Sans {language}', 'Noto Sans'; border-collapse: collapse }}"
    return f'<style>{style} p {{ margin: 22px 0 }}</style><body dir="rtl">{body}'


def flowing_forms(data):
    """Markdown says nothing of its direction, so a viewer may take either."""
    rendered = MarkdownIt("commonmark").enable("table").render(pdffleet.convert_pdf(data, "ToMarkdown").text)
    return [pdffleet.convert_pdf(data, "ToHTML").text, *(f'<body dir="{way}">{rendered}' for way in ("ltr", "rtl"))]


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("place", ["alone", "within", "first", "last"])
@pytest.mark.parametrize("is_embedded", [True, False])
def test_cells_are_drawn_as_on_the_page(tab, language, place, is_embedded):
    rows = "".join(f"<tr><td>{LANGUAGES[language][0]}<td>{line}" for line in lines_of(language, place, is_embedded))
    markup, second = page_of(language, f"<table border cellpadding=4>{rows}</table>"), "tr > :nth-child(2)"
    cells, whole_rows = drawn(tab, markup, second), drawn(tab, markup, "tr")
    data = tab.pdf()
    for form in flowing_forms(data):
        assert drawn(tab, form, second) == cells
    assert drawn(tab, pdffleet.convert_pdf(data, "ToHTML", html_layout="fixed").text, "text") == whole_rows


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("is_embedded", [True, False])
def test_a_number_keeps_its_order_where_its_line_is_joined_to_the_one_before(tab, language, is_embedded):
    before = " ".join(LANGUAGES[language] * 2)
    lines = lines_of(language, "first", is_embedded)
    first = f'<span style="display: inline-block; width: 100%; text-align-last: justify">{before}</span>'
    markup = page_of(
        language, "".join(f'<p style="width: 430px">{first}<span id=x>{line}</span></p>' for line in lines)
    )
    shown = drawn(tab, markup, "#x")
    for form in flowing_forms(tab.pdf()):
        paragraphs = drawn(tab, form + "<style>p { white-space: nowrap }</style>", "p")
        assert [each.strip("W") for each in paragraphs if each != "W"] == [line.strip("W") for line in shown]
        assert sum(each.endswith("W") and each != "W" for each in paragraphs) > len(shown) / 2  # were joined


def test_numbers_are_found_and_copied_as_they_are_read(tab):
    before, after = LANGUAGES["Arabic"]
    lines = [f"{before} {number} {after}" for number in ("14 334", "-12.5", "+216 71 123 456", "25%")]
    embedded = (re.sub(r"[-+\d][ \d.%]*[\d%]", r'<bdo dir="ltr">\g<0></bdo>', line) for line in lines)
    tab.set_content(page_of("Arabic", "".join(f"<p>{line}" for line in embedded)))
    data = tab.pdf()
    assert pdffleet.convert_pdf(data, "ToText").text.split() == " ".join(lines).split()
    for form in flowing_forms(data):
        tab.set_content(form)
        assert tab.inner_text("body").split() == " ".join(lines).split()


def test_a_left_to_right_page_gets_no_markup_for_directions():
    data = pdfs.saying("-14 334 to 25 %")
    assert all("<p>-14 334 to 25 %</p>" in form for form in flowing_forms(data))
