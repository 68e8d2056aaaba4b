"""Formulas that TeX, Typst and a browser have printed are read back exactly, and the prose around them stays prose."""

import io
import json
import random
import re
import shutil
import unicodedata

import pikepdf
import pytest
from benchmarks.whole.maths import Formulas, canonical

import pdffleet
from pdffleet.convert.writers import json as json_writer
from pdffleet.convert.writers.html import flowing as html_writer
from pdffleet.convert.writers.markdown import blocks as markdown_writer
from pdffleet.model.content.page import paragraphs_in, text_of
from pdffleet.model.content.plain_text import text_of_blocks
from support.documents import pdfs
from support.documents.layout import blocks_of, level, page_of, said
from support.documents.models import written
from support.documents.pdfs import HARBOUR, lines, pdf, text
from support.documents.typesetting import (
    AFTER,
    BEFORE,
    by_tex,
    displayed_by_browser,
    displayed_by_tex,
    displayed_by_typst,
)

SYMBOL = "/S << /Type /Font /Subtype /Type1 /BaseFont /Symbol >>"
# Each is written as we write it.
EXACT = [
    r"\sqrt{a + b} + c",
    r"x = \frac{-b \pm \sqrt{b^{2} - 4ac}}{2a}",
    r"y = \frac{1}{1 + \frac{1}{x}} + \sqrt[n+1]{z}",
    r"e^{-x_{i}^{2}/2} \neq a_{b^{c}}",
    r"\sum_{i=1}^{n}\sum_{j=1}^{m}a_{ij} \leq \prod_{\substack{k > 0 \\ k\neq i}}k",
    r"\int_{0}^{\infty}f'(x)dx = \lim_{n\to\infty}\bigcup_{k}A_{k}",
    r"\hat{x} + \bar{y} + \vec{v} = \widehat{ab} + \overline{z + w}",
    r"\frac{\overline{x}}{y} = \frac{a}{\overline{b}}",
    r"\left( \left( \sum_{i=1}^{n}x_{i} \right)^{2} + 1 \right)",
    r"\left\vert \frac{a}{b} \right\vert = \left\lfloor \frac{n}{2} \right\rfloor + \binom{n}{k}",
    r"A = \begin{pmatrix} a & \cdots & b \\ \vdots & \ddots & \vdots \\ c & \cdots & d \end{pmatrix}",
    r"f(x) = \begin{cases} \frac{1}{x} & \text{if }x > 0 \\ 0 & \text{otherwise} \end{cases}",
    r"\begin{aligned} g(x) & = (x + 1)^{2} \\ & = x^{2} + 2x + 1 \end{aligned}",
    r"\mathbf{v} \in \mathbb{R}^{n} \cong \mathcal{H} \otimes \mathfrak{g} \mapsto \boldsymbol{\alpha}",
    r"\log\sin x = \mathrm{tr}(AB) \quad \text{for all }x",
    r"\underbrace{a + b}_{n} \overset{d}{=} \phi + \varphi + \epsilon + \varepsilon",
    r"H \triangleleft G/N = \left\lfloor \frac{a}{b} \right\rfloor \triangleright 0.5",
    r"\int\limits_{a_{1}}^{b_{1}}\int\limits_{a_{2}}^{b_{2}}f = \arg\min_{f(x)}E",
    r"m = \frac{\sum_{i=1}^{n}x_{i}}{1 + \sum_{i=1}^{n}\sum_{j=0}^{m-1}y_{j}}",
    r"g = \begin{cases} k\ \mathrm{sign}(x) & \text{if }x > k \\ x & \text{if }x \leq k \end{cases}",
    r"h = \left( \prod_{i=1}^{k}a_{i} \right)\left( \prod_{i=1}^{k}b_{i} \right)^{2}",
    r"y = Y_{lm}^{\ast} \overset{i}{\otimes} C",
    r"v = \begin{pmatrix} x_{1} \\ x_{2} \end{pmatrix} + \binom{y + r}{y}",
    r"t = \begin{cases} \frac{4R}{3W} & G = 0 \\ \frac{4R}{W}\frac{j_{1}(GR)}{GR} & 0 < G \\ 0 & G > 1 \end{cases}",
    r"i \to j \sim k",
    r"A \rightrightarrows B \lll C \circleddash D \ncong E \precapprox F \subsetneqq G",
    r"p = \left\lbrace \begin{matrix} 1 & a & b \\ 2 & c & d \\ 3 &  & e \end{matrix} \right.",
    r"A \overset{n+m+k}{\longrightarrow} B \overset{n+m+k}{\longleftarrow} C",
    r"P(A \mid B) \notin \lbrace 1, \ldots, n\rbrace \Longrightarrow \Vert x\Vert_{2} < 3.14",
]


@pytest.fixture
def tex(need):
    need(shutil.which("pdflatex"), "pdfTeX")
    return by_tex


def markdown(data, **options):
    return pdffleet.convert_pdf(data, "ToMarkdown", drop_running=True, **options).text


def displays(data):
    return re.findall(r"\$\$\n(.*)\n\$\$", markdown(data))


def test_what_tex_displays_is_read_back_as_it_was_written(tex):
    assert displays(displayed_by_tex(EXACT)) == EXACT


def test_so_it_is_without_the_maps_that_older_versions_lack(tex):
    assert displays(displayed_by_tex(EXACT, preamble=r"\pdfgentounicode=0")) == EXACT


@pytest.mark.parametrize("options", ["", "twocolumn", "12pt,fleqn"])
def test_generated_formulas_are_read_back_in_their_places(tex, options):
    formulas = Formulas(random.Random(options), "pdflatex")
    pairs = [(formulas.inline().strip(), formulas.simple()) for _ in range(15)]
    body = "\n\n".join(rf"{BEFORE} ${inline}$ and so \[{shown}\] {AFTER}" for inline, shown in pairs)
    source = re.sub(r"<!--.*-->", "", markdown(tex(body, options)))
    parts = re.split(r"\$\$\n(.*)\n\$\$|\$(.*?)\$", source)
    found = [inline or shown for shown, inline in zip(parts[1::3], parts[2::3], strict=True)]
    assert list(map(canonical, found)) == [canonical(each) for pair in pairs for each in pair]
    assert " ".join(parts[::3]).split() == f"{BEFORE} and so {AFTER}".split() * len(pairs)


def test_of_two_accents_on_a_letter_the_upper_may_be_the_narrower(tex):
    formulas = [r"s = (x - \hat{\bar{X}})", r"t = \dot{\tilde{y}} + \bar{\hat{z}}"]
    assert displays(displayed_by_tex(formulas)) == formulas


def test_typst_is_read_with_its_brackets_in_pieces():
    formulas = ["sqrt(a + b) + c", "sum_(i=1)^n x_i^2 != hat(y)", "M = mat(a, b; c, d; e, f; g, h)"]
    assert displays(displayed_by_typst(formulas)) == [
        r"\sqrt{a + b} + c",
        r"\sum_{i=1}^{n}x_{i}^{2} \neq \hat{y}",
        r"M = \begin{pmatrix} a & b \\ c & d \\ e & f \\ g & h \end{pmatrix}",
    ]


@pytest.mark.slow
def test_a_browsers_mathml_is_read_and_a_low_root_strikes_nothing_out(browser):
    formulas = [EXACT[1], r"y = \sqrt{g} + \sqrt{v}", r"M = \begin{bmatrix} a & b \\ c & d \\ e & f \end{bmatrix}"]
    assert displays(displayed_by_browser(browser, formulas)) == formulas


@pytest.mark.parametrize("options", ["", "leqno"])
def test_each_number_stays_with_its_equation(tex, options):
    body = rf"{BEFORE} \begin{{align}} a &= b^2 \\ c &= d + e \notag \\ &= f \end{{align}} {AFTER}"
    assert displays(tex(body, options)) == [
        r"a = b^{2} \tag{1}",
        r"\begin{aligned} c & = d + e \\ & = f \end{aligned} \tag{2}",
    ]


@pytest.mark.parametrize(("typed", "label"), [("2.6$'$", "2.6'"), ("P", "P"), ("$*$", "*")])
def test_a_number_may_have_a_prime_or_be_a_letter(tex, typed, label):
    assert displays(displayed_by_tex([rf"a = b \tag{{{typed}}}"])) == [rf"a = b \tag{{{label}}}"]


def test_a_root_and_a_binomial_are_found_with_no_variable_on_the_page(tex):
    assert r"that $\sqrt{2}$ holds" in markdown(tex(rf"{BEFORE} $\sqrt 2$ {AFTER}"))
    assert r"that $\binom{5}{2}$ holds" in markdown(tex(rf"{BEFORE} $\binom 5 2$ {AFTER}"))


def test_arrows_that_grow_under_their_labels_are_whole(tex):
    assert displays(displayed_by_tex([r"A \xrightarrow{n+m+k} B \xleftarrow{n+m+k} C"])) == [EXACT[-2]]


def test_a_map_that_only_repeats_the_codes_gives_way_to_the_font(tex):
    for formula in (r"\Delta(T) \leqslant d", r"k \geqslant \Phi"):  # each without its mirror image
        with pikepdf.open(io.BytesIO(displayed_by_tex([formula]))) as document:
            codes = b"1 begincodespacerange <00> <ff> endcodespacerange 1 beginbfrange <00> <7f> <0000> endbfrange"
            for font in document.pages[0].Resources.Font.values():
                font.ToUnicode = document.make_stream(codes)
            document.save(saved := io.BytesIO())
        assert displays(saved.getvalue()) == [formula]


def test_a_bracket_is_whole_though_pdfium_drops_most_of_its_pieces():
    def bracket(x, top, middle, bottom):
        pieces = [(top, 700), (middle, 690), (bottom, 640)]
        return "".join(f"BT /S 10 Tf {x} {y} Td <{code}> Tj ET " for code, y in pieces)

    cells = "".join(text(str(n), 200 + 15 * (n % 2), 700 - 12 * (n // 2), 10) for n in range(12))
    data = pdf(bracket(192, "e6", "e7", "e8") + cells + bracket(230, "f6", "f7", "f8"), fonts=SYMBOL)
    rows = r" \\ ".join(f"{n} & {n + 1}" for n in range(0, 12, 2))
    assert displays(data) == [rf"\begin{{pmatrix}} {rows} \end{{pmatrix}}"]


@pytest.mark.parametrize("name", [r"\mathrm{Var}", r"\mathsf{COV}", r"\mathrm{AMISE}"])
def test_a_wide_hat_spans_a_whole_name(tex, name):
    formula = rf"v = \widehat{{{name}}}(x)"
    assert displays(displayed_by_tex([formula])) == [formula]


def test_an_indented_sentence_that_happens_to_be_centred_is_no_display(tex):
    sentence = r"This holds when $a_i + b_i + c_i + d_i + e_i = 1$ and $x_i + y_i + z_i < 2$."
    prose = rf"{BEFORE} {AFTER}\par "
    column = rf"\sbox0{{{sentence}}}\hsize=\dimexpr\wd0+6em\relax\sloppy\parindent=0pt\parskip=6pt"
    source = markdown(tex(rf"{column} {prose}\leftskip=3em {sentence}\par {prose}"))
    assert "This holds when $a_{i}" in source and "$$" not in source


def test_a_formula_that_wraps_is_one(tex):
    source = markdown(tex(rf"\parbox{{6cm}}{{The committee found that $x_i + y_i = \penalty-10000 2$ {AFTER}}}"))
    assert "that $x_{i} + y_{i} = 2$ holds" in source


def test_prose_in_the_type_of_a_formulas_limits_is_told_from_them(tex):
    formula = r"f_{i} = \sum_{i=1}^{n}x_{i} + \int_{0}^{T}Pdx"
    large = rf"{{\large ${formula}$}}".replace(r"\sum", r"\sum\limits")
    body = rf"\footnotesize\lineskip=0pt\baselineskip=9pt\parbox{{5cm}}{{{BEFORE} {large} {AFTER} {BEFORE}}}"
    assert f"${formula}$" in markdown(tex(body))


def test_a_short_line_of_smaller_prose_under_a_formula_is_no_stray_limit():
    content = lines(HARBOUR, size=9) + text("x", 72, 600, 12, "I") + text("\xb3 \x61 + 2", 81, 600, 12, "S")
    content += text("autumn.", 72, 590, 9)
    assert "$x \\geq \\alpha + 2$" in written(markdown_writer, page_of(pdf(content, fonts=SYMBOL))).replace("\n", "")


def test_a_number_of_the_sentence_does_not_join_the_formula_before_it(tex):
    source = markdown(tex(rf"\spaceskip=2.2pt {BEFORE} $t \neq q_2$ 2005 times {AFTER}"))
    assert r"that $t \neq q_{2}$ 2005 times" in source


def test_tall_brackets_stay_in_their_exponent(tex):
    assert displays(displayed_by_tex([r"y = e^{2\left(S^{-1}_t + b\right)} + 1"])) == ["y = e^{2(S_{t}^{-1}+b)} + 1"]


def test_a_limit_stays_with_its_own_line(tex):
    rows = r"\int_{0}^{s}u \\ & = \,\int_{s}^{a}v \\ & = \sum_{k}w \\ & = \int z"
    (found,) = displays(tex(rf"\jot=0pt {BEFORE} \[\begin{{aligned}} P & = {rows} \end{{aligned}}\] {AFTER}"))
    assert found == rf"\begin{{aligned}} P & = {rows} \end{{aligned}}".replace(r"\,", "")


def test_a_script_goes_with_the_letter_that_it_touches_and_a_footnote_with_neither(tex):
    source = markdown(tex(rf"{BEFORE} $f^2\,{{}}^iF = \alpha\,{{}}^iG$ and $S_t$\footnote{{In May.}} {AFTER}"))
    assert "that $f^{2}{}^{i}F = \\alpha{}^{i}G$ and $S_{t}$[^1] holds" in source


def test_a_problem_to_be_minimised_is_a_display(tex):
    problem = r"\begin{array}{ll} \mbox{minimize} & x^2 \\ \mbox{subject to} & Ax = b \end{array}"
    rows = r"\text{minimize} \quad x^{2} \\ \text{subject to} \quad Ax = b"
    assert displays(displayed_by_tex([problem])) == [rf"\begin{{gathered}} {rows} \end{{gathered}}"]


def test_letters_marks_prices_units_and_logos_stay_text(tex):
    body = r"Let $x$ cost \$5 or \$10 per m$^2$,\footnote{In May.} at $3 \times 10^{6}$ cells, says \emph{\LaTeX} "
    body += r"of $\langle$\textit{name}$\rangle$ in the $n$th row, while $\alpha_1$ rises."
    source = markdown(tex(body))
    assert source.startswith(r"Let *x* cost \$5 or \$10 per m<sup>2</sup>,[^1] at 3 × 10<sup>6</sup> cells, says *L")
    assert re.findall(r"(?<!\\)\$(.*?)\$", source) == [r"\alpha_{1}"]


def test_formulas_stay_in_their_cells_items_and_headings(tex):
    body = rf"\section{{Bounds on $x^2$}} {BEFORE} {AFTER} \begin{{itemize}}\item $a + b$ \item $c_i$\end{{itemize}}"
    body += r"\begin{tabular}{lcc}\hline & \multicolumn{2}{c}{$S$} \\ \cline{2-3} Case & $k = 1$ & $k = 2$ \\ \hline "
    body += r"One & $\frac{a}{b}$ & \underline{15.7} \\ Two & $|x|$ & 18.2 \\ \hline\end{tabular}"
    source = markdown(tex(body))
    assert "# 1 Bounds on $x^{2}$" in source and "- $a + b$\n- $c_{i}$" in source and "$$" not in source
    assert re.findall(r"<td>(.*?)</td>", source) == ["One", r"$\frac{a}{b}$", "15.7", "Two", "|x|", "18.2"]


@pytest.mark.parametrize(
    "formula",
    [r"y = \frac{a}{b}\llap{\rule[2pt]{1pt}{9pt}} + c", r"y = \frac{a}{b} + x\llap{$w$}", r"y = \frac{a}{b} + \pounds"],
    ids=["a line that is left over", "glyphs that collide", "a sign that we lack"],
)
def test_a_display_that_cannot_be_read_is_a_picture_with_its_symbols(tex, formula):
    data = displayed_by_tex([formula], preamble=r"\def\pounds{\mbox{\textsection\kern-5pt\textdagger}}")
    before, picture, after = json.loads(pdffleet.convert_pdf(data, "ToJSON").text)["pages"][0]["blocks"]
    assert (before["text"], picture["kind"], after["text"]) == (BEFORE, "picture", AFTER)
    assert picture["text"].startswith("y = a b +")


def test_an_inline_formula_that_cannot_be_read_keeps_its_symbols_and_gets_a_picture(tex):
    data = tex(rf"{BEFORE} $y = \sqrt{{a + b\llap{{$w$}}}}$ {AFTER}")
    source = markdown(data)
    assert "that y = √( a + " in source and "$" not in source and source.endswith("<!-- picture -->\n")


def test_a_formula_in_symbol_and_an_italic_font_is_found_in_any_order_of_drawing():
    """That is how MathType and LibreOffice set them."""
    letters = text("y", 250, 620, 10, "I") + text("a", 272, 627, 10, "I") + text("b", 272, 613, 10, "I")
    content = text("2", 295.6, 624, 7) + letters + text("x", 290, 620, 10, "I") + level(271, 279, 622.6)
    content += text("+", 282, 620, 10, "S") + text("=", 260, 620, 10, "S")
    data = pdf(lines(HARBOUR) + content + lines(HARBOUR, y=585), fonts=SYMBOL)
    assert displays(data) == [r"y = \frac{a}{b} + x^{2}"]


def test_a_map_that_gives_latin_letters_for_greek_ones_is_overruled(tex):
    """Some versions of Ghostscript write such maps."""
    wrong = r"\pdfglyphtounicode{sigma}{00C3}\pdfglyphtounicode{lessequal}{0066}\pdfglyphtounicode{greaterequal}{0067}"
    formulas = [r"0 \leq \sigma^{2} \geq x"]
    assert displays(displayed_by_tex(formulas, preamble=wrong)) == formulas


def test_the_formula_of_a_scan_is_a_picture(tex, need):
    need(shutil.which("tesseract"), "Tesseract")
    scan = pdfs.scanned(pdfs.image_of(tex(rf"{BEFORE} {AFTER} \[y = 2x + \sqrt{{a + b}}\] {BEFORE} {AFTER}"), 300))
    blocks = json.loads(pdffleet.convert_pdf(scan, "ToJSON", ocr="auto").text)["pages"][0]["blocks"]
    assert [block["kind"] for block in blocks if block["text"]] == ["paragraph", "picture", "paragraph"]


def tagged(entries, content=None, more=(), **options):
    """A sentence with x squared in it, in the fonts of its text. `entries` are those of the formula's element."""
    shown = content or text("x", 121, 700, 10) + text("2", 126, 704, 7)
    parts = [text("It holds for", 72, 700, 10), shown, text("in every channel of the harbour.", 134, 700, 10)]
    marked = "".join(f"/Span << /MCID {at} >> BDC {part} EMC " for at, part in enumerate(parts))
    page = f"{7 + len(more)} 0 R"
    objects = [
        "<< /Type /StructTreeRoot /K 4 0 R /ParentTree 6 0 R >>",
        f"<< /S /P /P 3 0 R /Pg {page} /K [0 5 0 R 2] >>",
        f"<< /S /Formula /P 4 0 R /Pg {page} /K 1 {entries} >>",
        "<< /Nums [0 [4 0 R 5 0 R 4 0 R]] >>",
        *more,
    ]
    catalog = "/StructTreeRoot 3 0 R /MarkInfo << /Marked true >>"
    return pdf(marked, page="/StructParents 0", catalog=catalog, objects=objects, **options)


MATHML = '<math xmlns="http://www.w3.org/1998/Math/MathML"><msup><mi mathvariant="bold">x</mi><mn>2</mn></msup></math>'
ATTACHED = "/AF [<< /Type /Filespec /EF << /F 7 0 R >> >>]"


@pytest.mark.parametrize(
    "data",
    [
        tagged(r"/Alt (LaTeX formula starts \\begin {math} \\mathbf{x}^2 \\end {math} LaTeX formula ends)"),
        tagged(f"/A << /O /MSFT_Office /MSFT_MathML ({MATHML}) >>"),
        tagged(ATTACHED, more=[pdfs.stream(MATHML, "/Subtype /application#2Fmathml+xml")]),
        tagged(
            r"/Alt ($\\mathbf{x}^2$)",
            "q 10 0 0 10 121 699 cm /P Do Q",
            [pdfs.stream("@", "/Subtype /Image /Width 1 /Height 1 /ColorSpace /DeviceGray /BitsPerComponent 8")],
            resources="/XObject << /P 7 0 R >>",
        ),
    ],
    ids=["description", "attribute", "attached file", "image"],
)
def test_the_source_in_a_formulas_tag_is_used(data):
    assert markdown(data) == "It holds for $\\mathbf{x}^{2}$ in every channel of the harbour.\n"


@pytest.mark.parametrize(
    "source",
    [
        "$y^3$",
        "x squared",
        r"\\href{http://a.test}{x^2}",
        r"\\def\\a{\\a\\a}\\a x^2",
        "<math><mi>x",
        "{" * 999 + "^",
    ],
    ids=["other symbols", "words", "a link", "a macro", "cut off", "nested"],
)
def test_a_source_that_is_not_what_the_page_shows_is_ignored(source):
    assert said(tagged(f"/Alt ({source})")) == ["It holds for x² in every channel of the harbour."]


def soup(rng):
    """Letters, signs and bars, thrown on a grid that is fine enough for them to seem to belong together."""
    content, letters = lines(HARBOUR), ""
    signs = "=+-()[]{}|,.\xe5\xf2\xd6\xa2\xe6\xe7\xe8\xf6\xf8\xec\xed\xee\xae"  # with ∑, ∫, √ and pieces of brackets
    for _ in range(rng.choice([6, 20, 80])):
        x, y, size = 200 + 5 * rng.randrange(12), 500 + 3.5 * rng.randrange(8), rng.choice([5, 7, 10, 10, 24])
        if rng.random() < 0.15:
            content += level(x, x + rng.choice([5, 10, 30]), y - 1)
        elif rng.random() < 0.5:
            content += text(rng.choice(signs), x, y, size, "S")
        elif len(letters) < 20:
            letters += (letter := "ABCDEFGHJKLMNOPQRSUV"[len(letters)])
            content += text(letter + rng.choice(["", "", "", "\xaf", "^"]), x, y, size, "I")
    return pdf(content, fonts=SYMBOL), letters


def capitals_of(page):
    """Those of its runs, since plain text leaves out what a bar strikes."""
    whole = " ".join(text_of(paragraph.lines) for paragraph in paragraphs_in(page.blocks))
    return "".join(sorted(re.findall("[A-Z]", re.sub("The|Members", "", unicodedata.normalize("NFKD", whole)))))


def test_no_arrangement_of_glyphs_fails_a_page_or_loses_or_doubles_a_letter():
    rng = random.Random(5)
    for _ in range(400):
        data, letters = soup(rng)
        page = page_of(data)
        assert all(written(writer, page) for writer in (markdown_writer, html_writer, json_writer))
        assert capitals_of(page) == letters


def test_a_listing_with_spaced_letters_and_a_typed_rule_loses_no_word(tex):
    body = r"{\spaceskip=1pt \textit{setup} $= = = = = =$\par $\backslash$s e t b o o l e a n} while $\alpha_1$ rises."
    source = markdown(tex(body))
    assert re.findall(r"(?<!\\)\$(.*?)\$", source) == [r"\alpha_{1}"]
    assert "setboolean" in source.replace(" ", "")


@pytest.mark.parametrize("step", [(3, 3), (5, 0)], ids=["a staircase of scripts", "lines over lines"])
def test_nesting_without_end_is_no_formula(step):
    content = "".join(text("x", 50 + step[0] * at, 50 + step[1] * at, 7, "I") for at in range(400))
    content += "" if step[1] else "".join(level(49 - at, 55 + 5 * at, 56 + at) for at in range(90))
    page = page_of(pdf(text("=", 40, 50, 10, "S") + content, fonts=SYMBOL, media="0 0 2200 1500"))
    assert written(markdown_writer, page).count("x") == 400


def test_a_page_without_maths_measures_no_glyph(monkeypatch):
    monkeypatch.delattr("pdffleet.convert.pdfium.text.measuring.GlyphMeter.read")
    content = lines(HARBOUR) + text("Total = 12", y=600) + level(72, 130, 598) + text("\xb7", 60, 600, font="S")
    blocks = blocks_of(pdf(content, fonts=SYMBOL))
    assert blocks[0].text.startswith(HARBOUR[0]) and "Total = 12" in text_of_blocks(blocks, " ")
