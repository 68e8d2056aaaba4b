import json
from pathlib import Path

import jsonschema
import pytest

import pdffleet
from pdffleet.convert.writers import json as to_json
from pdffleet.model.content.page import BULLET, Box, Page, Place, Run
from support.documents import pdfs
from support.documents.models import cell, listing, page, paragraph, picture, table, written
from support.running import ROOT, output_of


def closed(schema):
    """The published schema allows for later keys. Ours must all be in it."""
    for part in (schema, *schema["$defs"].values()):
        part["additionalProperties"] = False
    jsonschema.Draft202012Validator.check_schema(schema)
    return schema


VALIDATOR = jsonschema.Draft202012Validator(closed(json.loads((ROOT / "docs/document.schema.json").read_bytes())))


def valid(text):
    VALIDATOR.validate(document := json.loads(text))
    return document


def block_of(block):
    return valid(written(to_json, page(block)))["pages"][0]["blocks"][0]


def test_a_pdf_gives_its_pages_and_their_blocks(convert):
    document = valid(output_of(convert(pdfs.report(3, damaged=[1]), "ToJSON", pages="all")))
    assert (document["format"], document["title"], document["language"]) == (2, "Berth c", "en")
    failed, second, _ = document["pages"]
    assert failed == {"number": 1, "width": 0, "height": 0, "failed": True, "blocks": []}
    assert (second["number"], second["width"], second["height"]) == (2, 612, 792)
    assert [block["kind"] for block in second["blocks"]] == "header paragraph heading paragraph footer".split()
    box = pytest.approx([72, 140, 122, 153], abs=4)
    places = [{"page": 2, "box": box}]
    assert second["blocks"][2] == {"kind": "heading", "text": "Berth c", "box": box, "places": places, "level": 1}


def test_cells_have_their_places_in_the_grid():
    found = block_of(table([cell("a", rows=2, header=True), cell("b", columns=2)], ["c", cell("d", rows=9)]))
    keys = ("text", "row", "column", "row_span", "column_span", "header")
    assert (found["rows"], found["columns"]) == (2, 3)
    assert [tuple(each[key] for key in keys) for each in found["cells"]] == [
        ("a", 0, 0, 2, 1, True),
        ("b", 0, 1, 1, 2, False),
        ("c", 1, 1, 1, 1, False),
        ("d", 1, 2, 1, 1, False),
    ]


def test_lists_nest_and_links_are_named():
    linked = paragraph("See ", Run("this ", link="https://example.org/"), "page")
    found = block_of(listing(("(a)", linked, listing((BULLET, "Inner"))), numbering="a"))
    assert (found["text"], found["ordered"], found["items"][0]["label"]) == (
        "(a) See this page\n  • Inner",
        True,
        "(a)",
    )
    first, inner = found["items"][0]["blocks"]
    assert first["links"] == [{"text": "this", "url": "https://example.org/"}]
    assert (inner["ordered"], inner["items"][0]["text"]) == (False, "Inner")


def test_a_block_that_goes_on_overleaf_has_each_of_its_places():
    cut = paragraph("Cut", places=[Place(1, Box(72, 700, 540, 800)), Place(2, Box(72, 72, 770, 90))])
    inner = block_of(listing((BULLET, cut)))["items"][0]["blocks"][0]
    assert inner["places"] == [{"page": 1, "box": [72, 700, 540, 792]}, {"page": 2, "box": [72, 72, 770, 90]}]


def test_links_within_the_document_name_a_page_or_a_footnote():
    text = paragraph(Run("Tides", link="#page-7"), " rise", Run("1", link="#note-1-1"))
    note = paragraph("Twice a day.", purpose="footnote", label="1", anchor="note-1-1")
    first, second = valid(written(to_json, page(text, note)))["pages"][0]["blocks"]
    assert first["links"] == [{"text": "Tides", "page": 7}, {"text": "1", "footnote": "note-1-1"}]
    assert [second[key] for key in ("kind", "text", "label", "id")] == ["footnote", "1 Twice a day.", "1", "note-1-1"]


def test_a_picture_is_cut_to_the_page_and_the_same_with_its_data():
    fields = {"box": Box(-20, 700, 100.126, 900), "alt": "A chart"}
    expected = {"kind": "picture", "text": "10k\n20k", "box": [0, 700, 100.13, 792], "alt": "A chart"}
    expected["places"] = [{"page": 1, "box": expected["box"]}]
    assert block_of(picture("10k", "20k", **fields)) == expected
    assert block_of(picture("10k", "20k", data=b"x", media_type="image/png", **fields)) == expected


def test_a_document_of_gaps_is_valid_and_the_schema_refuses_a_wrong_one():
    assert len(valid(written(to_json, Page.gap(1), Page.gap(2)))["pages"]) == 2
    with pytest.raises(jsonschema.ValidationError, match="'level' is a required"):
        valid(written(to_json, page("Words")).replace('"paragraph"', '"heading"'))


def assert_valid_with_the_text_of_to_text(folder):
    rows = [row for row in pdffleet.run(folder, "out", op=["ToText", "ToJSON"], pages="1-2") if not row["error"]]
    assert len(rows) >= 2 * len(list(Path(folder).rglob("*.pdf"))) * 0.9
    for text, document in zip(rows[::2], rows[1::2], strict=True):
        blocks = [block for each in valid(output_of(document))["pages"] for block in each["blocks"]]
        assert " ".join(block["text"] for block in blocks).split() == output_of(text).split(), text["url"]


def test_the_examples_are_valid():
    assert_valid_with_the_text_of_to_text(ROOT / "examples")


def test_the_corpus_is_valid(corpus):
    assert_valid_with_the_text_of_to_text(corpus)
