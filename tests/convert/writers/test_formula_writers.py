"""One tree gives LaTeX that KaTeX takes, MathML that a browser draws, and a line of text that cannot be misread."""

import json
import random

import cmarkgfm
import jsonschema
import lxml.html
import msgspec
import pytest

from pdffleet.convert.maths.sources import tree_of
from pdffleet.convert.maths.symbols import ACCENTS, FUNCTIONS, KINDS, STRUCK_OUT, is_fit_for_text, leaf_of
from pdffleet.convert.writers import json as json_writer
from pdffleet.convert.writers.html import flowing as html
from pdffleet.convert.writers.latex import latex_of
from pdffleet.convert.writers.markdown import blocks as markdown
from pdffleet.model.content.formula import EMPTY, QUAD, SPACE, Node, row, table
from pdffleet.model.content.formula_text import text_of_formula
from pdffleet.model.content.page import Formula, Page, Run, Style
from support.documents import models
from support.documents.typesetting import KATEX
from support.running import ROOT

ALPHABETS = ["", "normal", "bold", "bold-italic", "double-struck", "script", "fraktur", "sans-serif", "monospace"]
LEAVES = [
    *map(leaf_of, KINDS),
    *[leaf_of(letter, alphabet) for letter in "aZ1αΩ" for alphabet in ALPHABETS],
    *[leaf_of(sign + STRUCK_OUT) for sign in "≡⊂⩽"],
    *[Node("name", name) for name in [*sorted(FUNCTIONS), "tr"]],
    *[Node("text", words) for words in ("if", "für alle", "если", "a-b (c): 'd'")],
    Node("space", QUAD),
    Node("space", SPACE),
]


def random_tree(rng, depth=3):
    if not depth or rng.random() < 0.25:
        return rng.choice(LEAVES)
    a, b, c = (random_tree(rng, depth - 1) for _ in range(3))
    inside = rng.choice([a, table("matrix", [[a], [b]])])
    return rng.choice(
        [
            row([a, b, c]),
            row([a, b]),
            Node("fraction", "", (a, b)),
            Node("root", "", (a, rng.choice([b, EMPTY]))),
            Node(rng.choice(["scripts", "limits"]), "", (rng.choice([a, EMPTY]), rng.choice([b, EMPTY]), c)),
            Node("over", rng.choice(list(ACCENTS)), (a,)),
            Node(
                "fenced",
                rng.choice(["()", "[)", "{.", ".}", "‖‖", "⌜⌝"]),
                (inside,),
            ),
            table(rng.choice(["aligned", "matrix"]), [[a, b], [c, a]]),
        ]
    )


def run_of(tree):
    return Run("formula", Style(formula=Formula(tree)))


@pytest.mark.slow
def test_every_symbol_and_every_tree_renders_in_katex(browser, need):
    need(KATEX.exists(), "KaTeX")
    rng = random.Random(1)
    letters = [Node("text", chr(code)) for code in range(0x21, 0x500) if is_fit_for_text(chr(code))]
    numbered = [Node("numbered", number, (LEAVES[0],)) for number in ("(1)", "(A.2b)", "(3′)", "(∗∗)", "(†)")]
    trees = [*LEAVES, *letters, *numbered, *[random_tree(rng) for _ in range(3000)]]
    tab = browser.new_page()
    tab.set_content("<!doctype html>")
    tab.add_script_tag(path=KATEX)
    errors = tab.evaluate(
        """all => all.flatMap(latex => {
            try { katex.renderToString(latex, {displayMode: true, strict: "error"}); return [] }
            catch (error) { return [error.message] }
        })""",
        list(map(latex_of, trees)),
    )
    tab.close()
    assert not errors, "\n".join(errors[:20])


def test_no_formula_becomes_markup_where_dollars_mean_nothing():
    rng = random.Random(2)
    link = row([*map(leaf_of, "[a](b)<i>"), Node("text", "<b>*c*</b> $ \\href{d}")])
    for tree in [link, *[random_tree(rng) for _ in range(400)]]:
        blocks = (
            models.paragraph("It is ", run_of(tree), " or ", Run(" ", Style()), run_of(row([tree, tree])), "."),
            models.paragraph(run_of(tree), purpose="formula"),
            models.table(["Name", "Value"], ["x", models.cell(models.paragraph(run_of(tree)))]),
        )
        source = models.written(markdown, models.page(*blocks[:1], blocks[2]))
        page = lxml.html.fragment_fromstring(cmarkgfm.github_flavored_markdown_to_html(source), create_parent=True)
        assert {each.tag for each in page.iter()} == {"div", "p", "table", "thead", "tbody", "tr", "th", "td"}, source
        assert (len(page.findall(".//td")), page.text_content().count("$")) == (2, 6), source
        shown = cmarkgfm.github_flavored_markdown_to_html(models.written(markdown, models.page(blocks[1])))
        assert shown.startswith("<p>$$\n") and shown.endswith("\n$$</p>\n") and "<a" not in shown, shown


@pytest.mark.parametrize(
    ("latex", "expected"),
    [
        (r"\sqrt{a+b}+c", "√(a + b) + c"),
        (r"\sqrt{2}x - \sqrt[3]{y}", "√2 x − ∛y"),
        (r"\frac{a+b}{2c}", "(a + b)/(2c)"),
        (r"\frac{1}{2}x + \frac{\frac{a}{b}}{c}", "(1/2)x + (a/b)/c"),
        (r"x^{2}y^{n+1}z_{i}w", "x²y^(n+1)z_i w"),
        (r"\sum_{i=1}^{n} a_i", "∑_(i=1)^n a_i"),
        (r"-\sin x \neq \log(y)", "−sin x ≠ log(y)"),
        (r"\overline{a+b} \in \mathbb{R}", "bar(a + b) ∈ ℝ"),
        (r"a = b \quad c = d", "a = b   c = d"),
        (r"\begin{pmatrix} a & b \\ c & d \end{pmatrix}", "(a, b; c, d)"),
    ],
)
def test_the_line_of_text_has_the_brackets_that_it_needs(latex, expected):
    assert text_of_formula(tree_of(latex)) == expected


def test_each_writer_spells_the_same_tree():
    inline, shown = tree_of("x^2"), Node("numbered", "(3)", (tree_of(r"\frac{a}{b}<1"),))
    blocks = models.paragraph("Let ", run_of(inline), " cost $5."), models.paragraph(run_of(shown), purpose="formula")
    page = msgspec.msgpack.decode(msgspec.msgpack.encode(models.page(*blocks)), type=Page)
    assert models.written(markdown, page) == "Let $x^{2}$ cost \\$5.\n\n$$\n\\frac{a}{b} < 1 \\tag{3}\n$$\n"

    document = json.loads(models.written(json_writer, page))
    jsonschema.validate(document, json.loads((ROOT / "docs" / "document.schema.json").read_bytes()))
    first, second = document["pages"][0]["blocks"]
    assert (first["text"], first["formulas"]) == ("Let x² cost $5.", [{"text": "x²", "latex": "x^{2}"}])
    assert (second["kind"], second["text"], second["latex"]) == ("formula", "a/b < 1 (3)", r"\frac{a}{b} < 1 \tag{3}")

    markup = models.written(html, page)
    assert "<msup><mi>x</mi><mn>2</mn></msup></math> cost $5." in markup
    assert '<math display="block"' in markup and "<mfrac><mi>a</mi><mi>b</mi></mfrac><mo>&lt;</mo>" in markup


def test_two_formulas_that_touch_in_a_spanning_cell_open_no_display():
    both = models.cell(models.paragraph(run_of(tree_of("x^2/")), run_of(tree_of("y^2"))), columns=2)
    assert "$x^{2}/$ $y^{2}$" in models.written(markdown, models.page(models.table(["Name", "Value"], [both])))
