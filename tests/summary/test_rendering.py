"""The viewer's text, in each format."""

import random
from pathlib import Path

import pytest
from playwright.sync_api import expect

import pdffleet
from support.documents import pdfs, typesetting
from support.summary import PHONE, at_top, is_loaded, search, shown

PAPER = r"""
\section{Tides} The depth $\lambda_i = \sqrt{x^2 + y^2}$ costs \$5 or \$6 in \textbf{every} berth.%
\footnote{At low water.}
BEFORE \[ \sum_{i=1}^{n} \frac{a_i}{b_i} = 1 \] AFTER

\bigskip\noindent\begin{tabular}{|l|l|l|}\hline Berth & Depth & Keeper \\ \hline North & 12 & Müller, "Jo" \\ \hline
South & 9 & Harbourmastersdeputyassistantsecretarygeneral \\ \hline\end{tabular}
""".replace("BEFORE", typesetting.BEFORE).replace("AFTER", typesetting.AFTER)
HOSTILE = """\
<script>document.title = "run"</script><img src="http://127.0.0.1:1/a" onerror="document.title = 'run'">

[link](javascript:alert(1)) <a href="javascript:alert(1)" onclick="alert(1)">tag</a> ![remote](http://127.0.0.1:1/b)
![beside](../../../out.html) <iframe src="http://127.0.0.1:1/c"></iframe> <p id="close" style="position: fixed">p</p>
<style>body { display: none }</style><form><input name="cookie"></form><svg><image href="http://127.0.0.1:1/d"/></svg>

$\\href{javascript:alert(1)}{x}$ $\\includegraphics{http://127.0.0.1:1/e}$ $\\frac{<b>$
"""


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    (folder / "a.pdf").write_bytes(typesetting.by_tex(PAPER.replace("ü", r"\"u")))
    (folder / "b.pdf").write_bytes(pdfs.saying("No table"))
    lines = [f"{operation}\t{folder}/a.pdf" for operation in ("ToMarkdown", "ToJSON", "ToChunks", "ToTables")]
    return pdffleet.run([*lines, f"ToTables\t{folder}/b.pdf", f"ToPDF\t{folder}/b.pdf"], folder / "out").summary


@pytest.mark.slow
@pytest.mark.parametrize(("row", "source"), [(1, r"\frac{a_{i}}{b_{i}}"), (2, '"kind": "formula"'), (3, '"places": [')])
def test_formulas_and_tables_are_rendered_and_nothing_is_cut_off_on_a_phone(paper, row, source, open_page):
    page = open_page(paper, f"#row={row}", viewport=PHONE)
    expect(page.locator("#reading math[display=block] mfrac")).to_be_visible()
    expect(page.locator("#reading tr").nth(1).locator("td").first).to_have_text("North")
    text = page.inner_text("#reading")
    assert "costs $5 or $6" in text and "At low water." in text and not {"\\", "*", "#", "|", "["} & set(text)
    assert page.locator("#reading :is(h3, h4)").inner_text().endswith("Tides")
    assert page.locator("#reading p msqrt").count() == (row != 2)  # JSON has the formulas of a line beside its text
    for button in ("#source", "#source"):
        assert page.evaluate("reading.scrollWidth <= reading.clientWidth && viewer.scrollWidth <= innerWidth")
        page.click(button)
        page.evaluate("() => update()")
        assert (source in page.inner_text("#reading")) == (page.get_attribute(button, "aria-pressed") == "true")
    page.locator(".wide:has(table)").press("ArrowRight")
    page.wait_for_function("() => document.activeElement.scrollLeft > 0")


@pytest.mark.slow
def test_markup_neither_adds_a_word_nor_splits_a_phrase(paper, tmp_path, open_page):
    page = open_page(pdffleet.run(str(paper.with_name("a.pdf")), tmp_path / "out", op="ToMarkdown").summary)
    for words in ('"depth λ"', '"in every berth the harbour"', '"keeper north 12 muller"'):
        assert search(page, words, 1) == [1]
        expect(page.locator(".hit mark")).to_contain_text(words[1:3], ignore_case=True)
    assert search(page, "frac", 0) == []


@pytest.mark.slow
def test_tables_are_shown_and_a_pdf_may_have_none(paper, open_page):
    page = open_page(paper)
    shown(page, 6)
    assert page.locator("[data-line='6'] .made a").get_attribute("href").endswith(".pdf")
    page.click("[data-line='4'] .made a")
    expect(page.locator("#reading tr").nth(1).locator("td")).to_contain_text(["North", "12", "Müller, "])
    page.click("#next-line")
    expect(page.locator("#reading")).to_have_text("This PDF has no tables.")
    plain = open_page(paper, java_script_enabled=False)
    assert page.text_content("[data-line='5'] .made") == plain.text_content("[data-line='5'] .made") == "no tables"


def test_markdown_can_neither_run_nor_load_anything(catalogue, open_page):
    page = open_page(catalogue, "#row=19")
    expect(page.locator("#source")).to_be_visible()
    page.evaluate("text => reading.replaceChildren(element('div', {}, renderedMarkdown(text, [])))", HOSTILE)
    names = "all => all.flatMap((node) => [node.localName, ...node.getAttributeNames()])"
    found = set(page.eval_on_selector_all("#reading *", names))
    assert found <= {"div", "p", "span", "code", "dir", "class", "data-label"} and "run" not in page.title()
    assert r"\frac{<b>" in page.inner_text("#reading") and "<script>" in page.inner_text("#reading")


@pytest.mark.parametrize("pack", [False, True])
def test_figures_are_shown_unless_they_are_packed(pack, open_page):
    content = pdfs.text("Above the chart") + "q 300 0 0 200 72 400 cm /P Do Q"
    Path("a.pdf").write_bytes(pdfs.picture(random.Random(0).randbytes(60_000), 300, 200, content))
    report = pdffleet.run(["ToMarkdown\ta.pdf", "ToJSON\ta.pdf"], "my job", figures=True, pack=pack)
    for row in (1, 2):
        page = open_page(report.summary, f"#row={row}")
        if pack:
            expect(page.locator(".absent")).to_have_attribute("data-label", "A figure, which is inside a shard")
        else:
            assert is_loaded(page, "#reading img")


def test_figures_that_load_do_not_move_the_page(open_page):
    page_with_figure = pdfs.text("Above the chart") + "q 300 0 0 200 72 400 cm /P Do Q"
    image = "/Subtype /Image /Width 300 /Height 200 /ColorSpace /DeviceGray /BitsPerComponent 8"
    objects = [pdfs.stream(random.Random(0).randbytes(60_000), image)]
    contents = page_with_figure, page_with_figure.replace("72 400", "90 300"), *map(pdfs.text, ("Third", "Fourth"))
    Path("a.pdf").write_bytes(pdfs.pdf(*contents, resources="/XObject << /P 3 0 R >>", objects=objects))
    page = open_page(pdffleet.run("a.pdf", "out", op="ToMarkdown", figures=True).summary, "#row=1&page=3")
    assert is_loaded(page, "#reading [data-page='2'] img")
    at_top(page, 3)


@pytest.mark.parametrize("operation", ["ToText", "ToMarkdown", "ToJSON"])
def test_a_long_text_with_no_images_follows_the_page_and_scrolls_by_keyboard(operation, open_page):
    rows = [f"Line {number} of this page" for number in range(12)]
    Path("a.pdf").write_bytes(pdfs.pdf(*[pdfs.lines(rows, leading=4)] * 70))
    page = open_page(pdffleet.run("a.pdf", "out", op=operation, pages="5-").summary, "#row=1&page=50")
    at_top(page, 50)
    assert page.locator("#page option").count() == 66 and not page.is_visible("#picture")
    page.keyboard.press("Shift+ArrowRight")
    at_top(page, 51)
    page.click("#previous-page")
    at_top(page, 50)
    before = page.evaluate("reading.scrollTop")
    page.evaluate("() => { reading.onscrollend = () => (window.restedAt = reading.scrollTop) }")
    page.keyboard.press("ArrowDown")
    page.wait_for_function("before => window.restedAt > before", arg=before)  # so that Home meets no scroll in motion
    page.keyboard.press("Home")
    at_top(page, 5)
    page.select_option("#page", "70")
    at_top(page, 70)


def test_html_scrolls_by_keyboard(catalogue, open_page):
    page = open_page(catalogue, "#row=20")
    frame = page.frame_locator("#reading iframe")
    expect(frame.locator("#page-1")).to_be_in_viewport()
    page.keyboard.press("PageDown")
    expect(page.locator("#reading iframe")).to_be_focused()
    page.keyboard.press("End")
    expect(frame.locator("#page-30")).to_be_in_viewport()


def test_the_image_of_one_page_is_not_shown_beside_another(open_page):
    Path("a.pdf").write_bytes(pdfs.numbered_pages(3))
    page = open_page(pdffleet.run(["ToImage\ta.pdf", "ToText\ta.pdf"], "out", dpi=20).summary, "#row=2&page=3")
    expect(page.locator("#picture")).to_contain_text("no image of page 3")
    page.select_option("#page", "1")
    assert is_loaded(page, "#picture img")


def test_an_outputs_name_opens_the_viewer_and_the_file_is_saved_unchanged(web_server, open_page):
    Path("a.pdf").write_bytes(pdfs.saying("Café"))
    pdffleet.run("a.pdf", "out", op="ToText")
    for has_script in (True, False):
        page = open_page(f"{web_server}/out.html", may_ask=web_server, java_script_enabled=has_script)
        if has_script:
            page.click(".made a[data-row]")
            expect(page.locator("#reading")).to_have_text("Café")
        with page.expect_download() as download:
            page.click("#about .made a" if has_script else ".made a")
        assert download.value.path().read_text(encoding="utf-8") == "Café\n"
