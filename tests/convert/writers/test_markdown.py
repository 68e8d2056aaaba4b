"""Markdown as two real parsers read it: GitHub's own, and markdown-it with footnotes and math."""

import random
import re
from urllib.parse import unquote

import cmarkgfm
import html5lib
import pytest
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

import pdffleet
from pdffleet.convert.writers.markdown import blocks as markdown
from pdffleet.model.content.page import BULLET, Page, Run, Style
from support.documents.models import BOLD, ITALIC, MONO, RAISED, cell, listing, page, paragraph, picture, table, written
from support.running import output_of

MARKDOWN_IT = MarkdownIt("commonmark").enable(["table", "strikethrough"]).use(footnote_plugin)
MARKDOWN_IT.use(dollarmath_plugin, allow_space=False, allow_digits=False)
SEEDS = 300
PROSE = "Enough ordinary type to be the body of the page. " * 20
HOSTILE = [
    *"\\`*_{}[]()<>#+-.!|~$&:;=^@\"'/ \t",
    *"** __ ~~ ``` ~~~ $$ --- === *** ___ ## 1. 2) ]( ]: [^ [x] ![ <b> </b> <!-- --> <div <?x <![CDATA[".split(),
    *"&amp; &#35; &copy; <a@b.co> <http://a.co> http://a.co/ www.a.co a@b.co |-| :-: \\| a b 7 word".split(),
    *("[ ] ", "- ", "# ", "> ", "    ", " ", " ", " ", "\xa0", "\u3000", "\n", "\r", "漢", "。", "「", "é", "€", "कि"),
]
FORMULA = re.compile(r"\$\$\n.+\n *\$\$|(?<!\\)\$[^$\n]+\$")
TARGETS = ["https://example.org/", "https://example.org/a_(b)*c*?d=1&copy;=$2", "mailto:a@example.org"]


def source(*blocks):
    return written(markdown, page(*blocks))


def by_github(text):
    unsafe = cmarkgfm.Options.CMARK_OPT_UNSAFE | cmarkgfm.Options.CMARK_OPT_FOOTNOTES
    return cmarkgfm.markdown_to_html_with_extensions(text, unsafe, ["table", "strikethrough", "autolink", "tasklist"])


def rendered(text, parser=by_github):
    return html5lib.parseFragment(parser(text), namespaceHTMLElements=False)


def characters(element, around=frozenset()):
    """Each one that is no space, with the tags and the link around it."""
    if not isinstance(element.tag, str):
        return
    around |= {element.get("href", element.tag)} - {"DOCUMENT_FRAGMENT", "p", "thead", "tbody", "tr"}
    yield from ((each, around) for each in "".join((element.text or "").split()))
    for child in element:
        yield from characters(child, around)
        yield from ((each, around) for each in "".join((child.tail or "").split()))


def hostile_runs(chance, styled):
    for _ in range(chance.randint(1, 5)):
        text = "".join(chance.choices(HOSTILE, k=chance.randint(1, 5)))
        if styled and chance.random() < 0.6:
            style = Style(*(chance.random() < 0.35 for _ in range(3)), chance.choice([0, 0, 0, 1, -1]))
            yield Run(text, style, chance.choice([None] * 6 + TARGETS))
        else:
            yield Run(text)
        if chance.random() < 0.3:
            yield "\n"


def tags_of(run):
    style = run.style
    tags = {
        "strong": style.bold,
        "em": style.italic,
        "code": style.mono,
        "sup": style.shift > 0,
        "sub": style.shift < 0,
    }
    return {tag for tag, applies in (tags | {run.link: run.link}).items() if applies}


PLACES = {
    "paragraph": (lambda block: block, set()),
    "heading": (lambda block: paragraph(*(run for line in block.lines for run in [*line, "\n"]), level=2), {"h2"}),
    "item": (lambda block: listing((BULLET, listing(("7.", block), numbering="1"))), {"ul", "ol", "li"}),
    "cell": (lambda block: table(["", ""], [block, ""]), {"table", "td"}),
    "spanning cell": (lambda block: table([cell(block, columns=2)]), {"table", "td"}),
}


@pytest.mark.parametrize("parser", [by_github, MARKDOWN_IT.render], ids=["github", "markdown-it"])
@pytest.mark.parametrize("place", PLACES)
def test_hostile_text_stays_text_and_keeps_its_styles(place, parser):
    put, containers = PLACES[place]
    for seed in range(SEEDS):
        runs = list(hostile_runs(random.Random(f"{place} {seed}"), styled=seed % 2))
        text = source(put(paragraph(*runs)), PROSE).removesuffix(PROSE.strip() + "\n")
        tree = rendered(text, parser)
        found = list(characters(tree))
        wanted = [(each, tags_of(run)) for run in runs if run != "\n" for each in "".join(run.text.split())]
        assert [each for each, _ in found] == [each for each, _ in wanted], text
        assert not tree.findall(".//hr") + tree.findall(".//input") + tree.findall(".//img"), text
        is_all_mono = all("code" in tags for _, tags in wanted)
        shown = [("".join(link.itertext()), link.get("href")) for link in tree.iter("a")]
        bare = {href for words, href in shown if parser is by_github and is_same_address(words, href)}
        for (character, tags), (_, styles) in zip(found, wanted, strict=True):
            assert tags - bare <= styles | containers, text
            if character.isalnum() and not is_all_mono:
                assert styles - ({"strong", "em"} if place == "heading" else set()) <= tags, text


def is_same_address(words, href):
    return re.fullmatch(f"(http://|mailto:)?{re.escape(unquote(words))}", unquote(href))


@pytest.mark.parametrize(
    "text",
    [
        "snake_case and other_names_too",
        "5 * 3 * 2, a < b > c, p<0.05",
        "as in [1], [2] and [3][4]",
        "AT&T, R&D",
        "from $5 to $6, or $5-$6",
        "~5 or ~6, 0.4** and 0.3*",
        "Name: ______ Date: ______",
        "C:\\Users\\me | #1 | 3.5 + 1",
        "-5 degrees!",
        "see https://example.org/~me/a_b?c=1&d=2.",
    ],
)
def test_what_is_harmless_is_not_escaped(text):
    assert source(text) == text + "\n"


def test_styles_are_stars_where_those_parse_and_tags_elsewhere():
    runs = ["A ", Run("bold ", BOLD), Run("slanted", ITALIC), " x", Run("2", RAISED), " ", Run("f()", MONO), " "]
    assert source(paragraph(*runs, Run("here", link=TARGETS[0]), "\n", Run(TARGETS[0], link=TARGETS[0]))) == (
        "A **bold** *slanted* x<sup>2</sup> `f()` [here](https://example.org/)  \n<https://example.org/>\n"
    )
    assert (
        source(paragraph(Run("注意：", BOLD), "这是", Run("重点", BOLD), "。"))
        == "<strong>注意：</strong>这是**重点**。\n"
    )


def test_a_heading_is_one_line_and_not_bold_twice():
    assert source(paragraph("1. Aims", "\n", "and means", style=BOLD, level=2)) == "## 1. Aims and means\n"


def test_lists_nest_and_keep_their_labels_as_printed():
    letters = listing(("(a)", "First"), ("iv.", "Second", listing((BULLET, "Deep"))), numbering="a")
    assert source(listing(("9.", "Nine", letters), ("10.", "Ten", "More"), numbering="1")) == (
        "9. Nine\n   - (a) First\n   - iv. Second\n     - Deep\n10. Ten\n\n    More\n"
    )


def test_no_number_is_shown_as_another():
    lists = [[("1.", "a"), ("2.", "b")], [("1.", "c", listing(("5.", "d"), numbering="1"))], [("3.", "e"), ("7.", "f")]]
    tree = rendered(source(*(listing(*items, numbering="1") for items in lists)))
    assert [(each.get("start"), len(each)) for each in tree.iter("ol")] == [(None, 2), (None, 1), ("5", 1)]
    assert [item.text for item in tree.find("ul")] == ["3. e", "7. f"]


def test_an_item_with_no_number_goes_on_from_the_one_before():
    items = ("", "from overleaf"), ("4.", "Four"), ("", "more"), ("5.", "Five")
    assert source(listing(*items, numbering="1")) == "from overleaf\n\n4. Four\n\n   more\n5. Five\n"


def test_a_table_has_pipes_unless_a_cell_spans():
    assert source(table(["A", "B|C"], [cell("x", listing((BULLET, "y")))])) == (
        "| A | B\\|C |\n| --- | --- |\n| x<br>• y |  |\n"
    )
    assert source(table([cell("*a* <b>", columns=2, header=True)], ["1", "2"])) == (
        '<table>\n<tr><th colspan="2">*a* &lt;b&gt;</th></tr>\n<tr><td>1</td><td>2</td></tr>\n</table>\n'
    )


def test_code_is_fenced_but_a_typewritten_page_is_not():
    code = paragraph("if (a) {", "\n", "```", "\n", "", "\n", "}", style=MONO, purpose="code")
    assert source(code) == "````\nif (a) {\n```\n\n}\n````\n"
    assert source(paragraph("We will hear argument", "\n", "this morning.", style=MONO)) == (
        "We will hear argument  \nthis morning.\n"
    )


def test_pictures_and_pages_are_comments():
    assert written(markdown, page(picture("30k", "# of cars")), page(number=2), Page.gap(3)) == (
        "<!-- page 1 -->\n\n<!-- picture -->\n\n30k\n\n\\# of cars\n\n<!-- page 2 -->\n\n"
        "<!-- page 3 -->\n\n[Page 3 could not be converted]\n"
    )


def test_the_corpus_renders_as_the_letters_of_its_text(corpus):
    rows = [row for row in pdffleet.run(corpus, "out", op=["ToText", "ToMarkdown"]) if not row["error"]]
    assert len(rows) > 150
    for text, made in zip(rows[::2], rows[1::2], strict=True):
        live = re.sub("~~.+?~~|<del>.+?</del>", "", output_of(made))
        live = re.sub(r"(?<!\\)\[\^(.+?)\]:?", r"\1", live)  # or the notes would move to the end
        tree = rendered(FORMULA.sub("⌘", live))
        shown = "".join(character for character, _ in characters(tree))
        rest, *parts = ["".join(filter(str.isalpha, each)) for each in [output_of(text), *shown.split("⌘")]]
        assert rest.startswith(parts[0]) and rest.endswith(parts[-1]), text["url"]
        assert len(parts) > 1 or rest == parts[0], text["url"]
        for part in parts:  # the letters of a formula stand between each two
            assert part in rest, text["url"]
            rest = rest[rest.index(part) + len(part) :]
