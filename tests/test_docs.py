"""The manual's links lead somewhere, and the README's sample is what the product writes."""

import re

import pytest
from markdown_it import MarkdownIt

import pdffleet
from support.running import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def anchors_of(page):
    tokens = tokens_of(page)
    headings = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    inline = [child for token in tokens_of(page) for child in token.children or ()]
    links = filter(None, [child.attrGet("href") or child.attrGet("src") for child in inline])
    assert [link for link in links if "://" not in link and not leads_somewhere(page, link)] == []


def test_the_readme_shows_the_markdown_of_its_page():
    (shown,) = [token.content for token in tokens_of(ROOT / "README.md") if token.info == "markdown"]
    assert pdffleet.convert_pdf(ROOT / "examples/tides.pdf", "ToMarkdown").text == shown
