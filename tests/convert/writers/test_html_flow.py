"""What the HTML writer makes of page models, and how Chromium lays that out."""

import pytest

from pdffleet.convert.writers.html import flowing as html
from pdffleet.model.content.outline import Heading
from pdffleet.model.content.page import Box
from support.documents import pdfs
from support.documents.models import listing, page, paragraph, picture, table, written
from support.documents.pages import parse, texts
from support.running import output_of

LOADED = {"data": b"pixels", "media_type": "image/png"}


def section(*blocks, **options):
    return parse(written(html, page(*blocks), **options)).find(".//section")


def caption(text, **fields):
    return paragraph(text, purpose="caption", **fields)


def test_a_long_document_has_labelled_pages_and_contents_that_lead_to_its_headings(convert):
    tree = parse(output_of(convert(pdfs.report(6), "ToHTML", pages="all")))
    by_id = {"#" + each.get("id"): each for each in tree.iterfind(".//*[@id]")}
    entries = [(link.text, by_id[link.get("href")].text) for link in tree.iterfind(".//nav//a")]
    assert entries == [(f"Berth {name}",) * 2 for name in "bcdefg"]
    labels = [(link.text, by_id[link.get("href")].tag) for link in tree.iterfind("body/div/a")]
    assert labels == [(f"Page {number}", "section") for number in range(1, 7)]
    assert (texts(tree, "header"), texts(tree, "footer")) == (["Harbour Report"] * 6, list("123456"))


@pytest.mark.parametrize(("count", "labels"), [(1, []), (2, ["Page 1", "Page 2"])])
def test_a_short_one_has_no_contents_and_a_single_page_no_label(convert, count, labels):
    assert texts(parse(output_of(convert(pdfs.report(count), "ToHTML", pages="all"))), "a") == labels


def test_contents_nest_by_level_and_stay_text():
    headings = [(1, 1, 2, "<b>"), (1, 2, 1, "One"), (2, 1, 3, "Deep"), (3, 1, 2, "Less"), (4, 1, 4, "Too deep")]
    pages = [page(number=number) for number in range(1, 6)]
    tree = parse(written(html, *pages, headings=[Heading(*each) for each in headings]))
    assert (texts(tree, "details/ul/li/a"), texts(tree, "li/ul/li/a")) == (["<b>", "One"], ["Deep", "Less"])


def test_labels_describe_a_picture_or_stand_in_for_it():
    tree = section(picture("10k", '"20k"', **LOADED), picture("30k", alt="A chart", **LOADED), picture("40k"))
    assert [image.get("alt") for image in tree.iter("img")] == ['10k "20k"', "A chart 30k"]
    assert texts(tree, "figure") == ["", "", "40k"]


def test_a_caption_goes_with_its_own_figure():
    def pairs(*blocks):
        return [[each.tag if each.tag != "figcaption" else each.text for each in part] for part in section(*blocks)]

    chart, grid = picture(box=Box(72, 100, 540, 200), **LOADED), table(["a"])
    over, under = caption("Over", describes="next"), caption("Under", describes="previous")
    assert pairs(chart, under, over, grid) == [["img", "Under"], ["Over", "div"]]
    assert pairs(chart, over, grid) == [["img"], ["Over", "div"]]
    assert pairs(chart, under, grid) == [["img", "Under"], ["table"]]
    assert texts(section(caption("Alone")), "p") == ["Alone"]


def test_an_empty_page_says_so_unless_we_emptied_it():
    assert texts(section(), "p") == ["[Page 1 has no text and no picture]"]
    assert texts(section(picture()), "p") == ["[Page 1 has no text, and its pictures could not be read]"]
    assert texts(section(drop_running=True), "p") == []


def test_a_wide_table_uses_a_wide_screen_and_scrolls_on_a_phone(browser):
    wide = table([f"Column{number}" * 2 for number in range(9)])
    with browser.new_page(viewport={"width": 1600, "height": 900}) as tab:
        tab.set_content(written(html, page("Prose. " * 99, caption("Depths"), wide, "Between", wide)))
        prose = tab.locator("p").first.bounding_box()
        assert prose["width"] == 800 and prose["x"] == 400
        assert tab.evaluate("[...document.querySelectorAll('.table')].map(t => t.scrollWidth - t.clientWidth)") == [
            0,
            0,
        ]
        assert all(each.bounding_box()["width"] > 1000 for each in tab.locator("table").all())
        tab.set_viewport_size({"width": 375, "height": 700})
        assert tab.evaluate("document.documentElement.scrollWidth") == 375


def test_a_lists_label_cannot_add_a_style(browser):
    with browser.new_page() as tab:
        tab.set_content(written(html, page(listing(("\\'; display: none; x: '\"", "Item")))))
        assert tab.locator("li").is_visible()
        assert "display: none" in tab.evaluate("getComputedStyle(document.querySelector('li')).listStyleType")
