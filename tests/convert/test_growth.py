"""Nothing grows faster than its input. Work is counted in lines of Python; benchmarks/growth.py takes the time."""

import itertools
import os
import random
import sys
from pathlib import Path

import pikepdf
import pypdfium2
import pytest

from pdffleet.convert.conversion import serve
from pdffleet.convert.layout.drafts import Table
from pdffleet.convert.layout.order.insertion import with_strays
from pdffleet.convert.marks import Box
from pdffleet.convert.pdfium.opening import reuse
from pdffleet.convert.pdfium.reading import tags
from pdffleet.convert.pdfium.reading.tag_lookup import TagLookup
from pdffleet.convert.pdfium.source import Source
from pdffleet.convert.spatial_index import SpatialIndex
from pdffleet.model.conversion import PAGE_MODELS, PdfFile, Request
from pdffleet.model.task import LongDocument, PageRun
from pdffleet.options.parts import ConvertOptions
from support.documents import crowds, pdfs

MOST_GROWTH = 12


def work_for(data, path):
    path.write_bytes(data)
    counter = itertools.count()

    def count(*_):
        next(counter)
        return count

    other = sys.gettrace()
    sys.settrace(count)
    try:
        crowds.to_markdown(path)
    finally:
        sys.settrace(other)
    return next(counter)


@pytest.mark.parametrize(
    ("make", "count"),
    [
        (crowds.two_column_rows, 20),
        (crowds.words_on_a_map, 60),
        (crowds.pictures_in_rows, 20),
        (crowds.links_among_words, 10),
        (crowds.small_grids, 4),
        (crowds.tick_boxes, 20),
        (crowds.untagged_among_tagged, 10),
    ],
)
def test_ten_times_as_much_on_a_page_is_about_ten_times_the_work(make, count, tmp_path):
    path = tmp_path / "crowd.pdf"
    work_for(make(10 * count), path)  # loads what is loaded once, and fills the caches for both sizes
    assert work_for(make(10 * count), path) < MOST_GROWTH * work_for(make(count), path)


def test_a_long_tagged_document_is_not_gone_through_for_each_page(tmp_path, monkeypatch):
    (path := tmp_path / "long.pdf").write_bytes(crowds.short_tagged_pages(100))
    asked, child = itertools.count(), tags._child
    monkeypatch.setattr(tags, "_child", lambda *given: (next(asked), child(*given))[1])
    assert crowds.to_markdown(path).count("was nearly spent") == 100
    assert next(asked) < 10 * 100


@pytest.mark.parametrize("data", [crowds.tagged_pages(3), crowds.tagged_table_rows(3)], ids=["pages", "table"])
def test_tags_that_are_looked_up_are_those_that_pdfium_reads(data, tmp_path):
    (path := tmp_path / "tagged.pdf").write_bytes(data)
    with pikepdf.open(path) as pdf, pypdfium2.PdfDocument(data) as document:
        lookup = TagLookup(pdf)
        for number, page in enumerate(document, 1):
            assert lookup.tags_on(number) == tags.read_tags(page.raw) != []


def in_runs(data, firsts):
    """Returns the bytes of each run's page models. As on a worker, each run has a path of its own, which then goes."""
    Path("a.pdf").write_bytes(data)
    models = {}
    for first in firsts:
        os.link("a.pdf", path := f"{first}.pdf")
        run = PageRun(LongDocument("", 0, "", "", 0), first, first + 9, 10)
        serve(Request(PdfFile(path, len(data)), ["ToText"], ConvertOptions(), "run", run), lambda _: None)
        os.remove(path)
        models[first] = Path("run" + PAGE_MODELS).read_bytes()
    reuse.release()
    return models


@pytest.mark.parametrize("padding", [0, 5_000_000], ids=["small", "large"])
@pytest.mark.parametrize("tree", [bytes, pdfs.with_balanced_tree], ids=["flat", "balanced"])
def test_the_runs_of_a_long_document_open_it_once(tree, padding, monkeypatch):
    opened, load = itertools.count(), Source.load
    monkeypatch.setattr(Source, "load", lambda *given: (next(opened), load(*given))[1])
    data = tree(pdfs.numbered_pages(80)).replace(b"\nstartxref", b"\n" + b" " * padding + b"\nstartxref")
    assert all(b"%d" % (first + 9) in made for first, made in in_runs(data, [1, 11, 41, 71]).items())
    assert next(opened) == 1


def test_runs_give_the_same_pages_in_any_order_around_damaged_ones():
    data, firsts = pdfs.numbered_pages(60, damaged=[3, 5, 22, 45]), [31, 1, 41, 11, 21, 51]
    assert in_runs(data, firsts) == {first: in_runs(data, [first])[first] for first in firsts}


def some_boxes(count, seed):
    chance = random.Random(seed)
    corners = [(chance.randrange(300), chance.randrange(300)) for _ in range(count)]
    return [Box(x, y, x + chance.choice([0, 5, 90]), y + chance.choice([0, 5, 40])) for x, y in corners]


def test_an_index_finds_what_a_search_of_everything_does():
    boxes = some_boxes(20, 1)
    index = SpatialIndex(boxes)
    for number, box in enumerate(some_boxes(200, 2)):
        assert index.meeting(box) == list(filter(box.meets, boxes))
        index.add(box)
        boxes.append(box)
        if number % 3 == 0:
            index.remove(boxes.pop(number // 2))


def test_a_stray_goes_before_what_is_on_it_or_beneath_it_or_else_after_what_is_above():
    def place_for(box, boxes):
        on_it = [at for at, other in enumerate(boxes) if box.holds(other)]
        column = [(other.top, at) for at, other in enumerate(boxes) if other.x0 < box.x1 and box.x0 < other.x1]
        beneath = sorted(pair for pair in column if pair[0] >= box.top - 2)
        after_above = max([at + 1 for at, other in enumerate(boxes) if other.top < box.top + 5], default=0)
        return on_it[0] if on_it else min([after_above, *[at for _, at in beneath[:1]]])

    settled, strays = some_boxes(30, 3), some_boxes(100, 4) + [Box(0, 9, 400, 9)] * 70
    blocks = with_strays([Table([], box) for box in settled], [Table([], box) for box in strays])
    expected = []
    for at in range(len(settled) + 1):
        expected += [stray for stray in strays if place_for(stray, settled) == at] + settled[at : at + 1]
    assert [block.box for block in blocks] == expected
