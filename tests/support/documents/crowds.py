"""PDFs that hold any number of one kind of thing, to see how the cost of converting them grows."""

import math
import random
import re
import tempfile
from pathlib import Path

from pdffleet.convert.conversion import serve
from pdffleet.model.conversion import PAGE_MODELS, PdfFile, Request, TooLong
from pdffleet.model.task import Join, LongDocument, PageRun
from pdffleet.options.parts import ConvertOptions
from support.documents.pdfs import HARBOUR, lines, pdf, stream, text

CROWDS = {}  # by name: what makes the PDF, and the smaller of the two counts that are compared

_WORDS = " ".join(HARBOUR).lower().replace(".", "").split()
_MARGIN = 50
_GREY_DOT = stream(b"\x80", "/Subtype /Image /Width 1 /Height 1 /ColorSpace /DeviceGray /BitsPerComponent 8")
_WITH_PICTURE = {"resources": "/XObject << /P 3 0 R >>", "objects": [_GREY_DOT]}


def to_markdown(path):
    """Converts a PDF in this process. A long document is converted in runs of pages, as in a job."""
    file, options = PdfFile(str(path), path.stat().st_size), ConvertOptions(pages="all")
    with tempfile.TemporaryDirectory() as folder:

        def ask(given, name, stage=None):
            return serve(Request(given, ["ToMarkdown"], options, f"{folder}/{name}", stage), lambda _: None)

        if isinstance(reply := ask(file, "whole"), TooLong):
            document, runs = LongDocument("", reply.page_count, "", "", 0), reply.runs
            for run in runs:
                ask(file, run[0], PageRun(document, *run))
            parts = [f"{folder}/{run[0]}{PAGE_MODELS}" for run in runs]
            reply = ask(parts, "whole", Join(document, (), {"ToMarkdown": []}))
        return Path(folder, "whole" + reply.results[0].outputs[0].name).read_text("utf-8")


def crowd(count):
    def register(make):
        CROWDS[make.__name__] = make, count
        return make

    return register


def _word(number):
    return _WORDS[number % len(_WORDS)]


def _sheet(count, width, height, draw, across=None, **options):
    """Returns a page just large enough for `count` tiles. `draw` is given a tile's number, left and top."""
    across = across or math.isqrt(count)
    right, top = across * width + 2 * _MARGIN, math.ceil(count / across) * height + 2 * _MARGIN
    tiles = (draw(n, _MARGIN + n % across * width, top - _MARGIN - n // across * height) for n in range(count))
    return pdf("".join(tiles), media=f"0 0 {right} {top}", **options)


def _places(count, seed):
    chance = random.Random(seed)
    return [(round(chance.uniform(20, 570), 2), round(chance.uniform(20, 760), 2)) for _ in range(count)]


def _scattered(count, size):
    return "".join(text(_word(n), x, y, size) for n, (x, y) in enumerate(_places(count, 1)))


def _picture(x, y, side):
    return f"q {side} 0 0 {side} {x} {y} cm /P Do Q\n"


def _line(x0, y0, x1, y1):
    return f"{x0} {y0} m {x1} {y1} l S\n"


def _marked(number, content):
    return f"/P << /MCID {number} >> BDC {content} EMC\n"


def _tagged(contents, elements, media="0 0 612 792", objects=(), resources=""):
    """Returns a tagged PDF.

    An element is its kind, its parent's index or None, and its page's index or None. The latter have text.
    """
    root = 3 + len(objects)
    first_page = root + 1 + len(elements)
    kids = {parent: [] for parent in [None, *range(len(elements))]}
    on_page = [[] for _ in contents]
    for at, (_, parent, page) in enumerate(elements):
        kids[parent].append(f"{root + 1 + at} 0 R")
        if page is not None:
            kids[at].append(str(len(on_page[page])))
            on_page[page].append(f"{root + 1 + at} 0 R")
    parents = " ".join(f"{page} [{' '.join(own)}]" for page, own in enumerate(on_page))
    tree = [f"<< /Type /StructTreeRoot /K [{' '.join(kids[None])}] /ParentTree << /Nums [{parents}] >> >>"]
    for at, (kind, parent, page) in enumerate(elements):
        where = "" if page is None else f"/Pg {first_page + 2 * page} 0 R"
        above = root if parent is None else root + 1 + parent
        tree.append(f"<< /Type /StructElem /S /{kind} /P {above} 0 R {where} /K [{' '.join(kids[at])}] >>")
    catalog = f"/MarkInfo << /Marked true >> /StructTreeRoot {root} 0 R"
    page = "/StructParents 000000"
    data = pdf(*contents, page=page, catalog=catalog, objects=[*objects, *tree], media=media, resources=resources)
    numbers = iter(range(len(contents)))
    return re.sub(page.encode(), lambda _: b"/StructParents %06d" % next(numbers), data)


@crowd(100)
def tagged_pages(count, paragraphs=10):
    content = "".join(_marked(n, lines(HARBOUR[2:], y=720 - 60 * n)) for n in range(paragraphs))
    elements = [("P", 0, page) for page in range(count) for _ in range(paragraphs)]
    return _tagged([content] * count, [("Document", None, None), *elements])


@crowd(100)
def short_tagged_pages(count):
    return tagged_pages(count, paragraphs=1)


@crowd(20)
def two_column_rows(count):
    def row(n, x, y):
        return text(f"Berth {_word(n)}", x, y, 10) + text(f"{n * 37 % 1000}.50", x + 250, y, 10)

    return _sheet(count, 400, 14, row, across=1)


@crowd(20)
def two_columns_of_words(count):
    def row(n, x, y):
        return text(f"{_word(n)} {_word(n + 1)}", x, y, 10) + text(f"{_word(n + 5)} {_word(n + 6)}", x + 250, y, 10)

    return _sheet(count, 400, 14, row, across=1)


@crowd(20)
def columns_between_lines(count):
    def row(n, x, y):
        if n % 5 == 4:
            return text(HARBOUR[0], x, y, 10)
        return text(HARBOUR[1][:40], x, y, 10) + text(HARBOUR[2][:40], x + 230, y, 10)

    return _sheet(count, 450, 14, row, across=1)


@crowd(200)
def scattered_tiny_words(count):
    return pdf(_scattered(count, 1))


@crowd(200)
def scattered_words(count):
    return pdf(_scattered(count, 4))


@crowd(200)
def scattered_large_words(count):
    return pdf(_scattered(count, 10))


@crowd(200)
def words_on_a_map(count):
    chance = random.Random(2)
    return _sheet(count, 60, 30, lambda n, x, y: text(_word(n), x + chance.randrange(30), y - chance.randrange(25), 8))


@crowd(50)
def pictures_among_words(count):
    return pdf(_scattered(4 * count, 4) + "".join(_picture(x, y, 14) for x, y in _places(count, 2)), **_WITH_PICTURE)


@crowd(50)
def pictures_in_rows(count):
    def tile(n, x, y):
        return _picture(x, y - 30, 30) + text(" ".join(_word(n + at) for at in range(4)), x, y - 42, 8)

    return _sheet(count, 130, 60, tile, **_WITH_PICTURE)


@crowd(20)
def links_among_words(count):
    links = "".join(
        f"<< /Subtype /Link /Rect [{x} {y - 1} {x + 15} {y + 4}] /A << /S /URI /URI (https://a.invalid/{n}) >> >>"
        for n, (x, y) in enumerate(_places(count, 1))
    )
    return pdf(_scattered(10 * count, 4), page=f"/Annots [{links}]")


@crowd(200)
def cells_of_a_grid(count):
    return _sheet(count, 50, 16, lambda n, x, y: f"{x} {y - 16} 50 16 re S " + text(str(n), x + 4, y - 12, 9))


@crowd(200)
def cells_without_rules(count):
    return _sheet(count, 50, 14, lambda n, x, y: text(f"{n}.5", x, y, 9))


@crowd(10)
def small_grids(count):
    def table(n, x, y):
        cells = [(x + 50 * column, y - 16 * row) for row in range(1, 4) for column in range(2)]
        return "".join(f"{x} {y} 50 16 re S " + text(_word(n + y), x + 3, y + 4, 8) for x, y in cells)

    return _sheet(count, 130, 80, table)


@crowd(5)
def tables_between_rules(count):
    def table(n, x, y):
        rules = "".join(_line(x, y - down, x + 200 + n % 7 * 10, y - down) for down in (0, 16, 60))
        cells = (text(f"{n + row}.{at}", x + 70 * at, y - 12 - 14 * row, 9) for row in range(4) for at in range(3))
        return rules + "".join(cells) + lines(HARBOUR[2:], x, y - 85)

    return _sheet(count, 500, 130, table, across=1)


@crowd(200)
def strokes_of_a_map(count):
    def tile(n, x, y):
        return _line(x, y, x + 8, y - 7) + _line(x, y - 20, x + 9, y - 20) + text(_word(n), x, y - 30, 6)

    return _sheet(count, 90, 50, tile)


@crowd(300)
def points_of_a_plot(count):
    points = "".join(f"{x} {y} m {x + 2} {y + 3} l {x + 4} {y} l f\n" for x, y in _places(count, 3))
    return pdf(points + _scattered(count // 10, 5))


@crowd(30)
def shaded_panels(count):
    def panel(n, x, y):
        return f"0.9 g {x} {y - 50} 110 50 re f 0 g " + lines([_word(n).title(), "on a wet morning"], x + 5, y - 15)

    return _sheet(count, 130, 70, panel)


@crowd(30)
def round_cards(count):
    def card(n, x, y):
        arch = f"{x} {y} m {x + 55} {y + 9} {x + 55} {y + 9} {x + 110} {y} c"
        shape = f"0.9 g {arch} {x + 110} {y - 40} l {x} {y - 40} l f 0 g "
        return shape + lines([f"The {_word(n)} met", "on a wet morning"], x + 5, y - 15)

    return _sheet(count, 140, 70, card)


@crowd(40)
def tick_boxes(count):
    def option(n, x, y):
        cross = _line(x + 1, y + 1, x + 8, y + 8) + _line(x + 1, y + 8, x + 8, y + 1)
        return f"{x} {y} 9 9 re S {cross if n % 3 else ''}" + text(_word(n), x + 14, y + 1, 10)

    return _sheet(count, 100, 20, option)


@crowd(50)
def list_items(count):
    return _sheet(count, 400, 14, lambda n, x, y: text(f"{n % 999 + 1}. The {_word(n)} is near", x, y, 10), across=1)


@crowd(30)
def headings(count):
    def section(n, x, y):
        return text(f"Berth {_word(n)}", x, y, 14, "B") + lines(HARBOUR[2:], x, y - 20)

    return _sheet(count, 450, 60, section, across=1)


@crowd(100)
def lines_of_a_paragraph(count):
    return _sheet(count, 450, 12, lambda n, x, y: text(HARBOUR[1], x, y, 10), across=1)


@crowd(20)
def footnoted_columns(count):
    def column(n, x, y):
        note = _line(x, y - 55, x + 60, y - 55) + text(f"{n + 1} See the {_word(n)}.", x, y - 65, 7)
        return lines(HARBOUR, x, y) + note

    return _sheet(count, 450, 110, column, across=2)


@crowd(10)
def captions(count):
    def figure(n, x, y):
        return _picture(x, y - 90, 90) + text(f"Figure {n + 1}: The {_word(n)}", x, y - 104, 9)

    return _sheet(count, 160, 130, figure, **_WITH_PICTURE)


@crowd(6)
def columns(count):
    return _sheet(count, 450, 250, lambda n, x, y: lines(HARBOUR[:3] * 5, x, y), across=count)


@crowd(50)
def line_numbers(count):
    def line(n, x, y):
        return text(str(n + 1), x, y, 10) + text(HARBOUR[n % 4], x + 40, y, 10)

    return _sheet(count, 500, 20, line, across=1)


@crowd(10)
def charts_with_turned_labels(count):
    def chart(n, x, y):
        label = f"BT /F 8 Tf 0 1 -1 0 {x - 5} {y - 70} Tm (depth of the {_word(n)}) Tj ET\n"
        axes = _line(x, y, x, y - 80) + _line(x, y - 80, x + 90, y - 80)
        return label + axes + _line(x, y - 80, x + 90, y) + text(f"{n} 20 30", x + 20, y - 90, 7)

    return _sheet(count, 190, 150, chart)


@crowd(200)
def overprints(count):
    return _sheet(count, 60, 14, lambda n, x, y: text(_word(n), x, y, 10) + text(_word(n), x + 0.4, y, 10))


@crowd(20)
def formulas(count):
    def formula(n, x, y):
        fraction = text("a + b", x + 22, y + 7, 10) + _line(x + 21, y + 3, x + 46, y + 3) + text("c", x + 31, y - 7, 10)
        return text("x =", x, y, 10) + fraction + text(HARBOUR[n % 4], x, y - 30, 10)

    return _sheet(count, 450, 65, formula, across=1)


@crowd(4)
def drop_caps(count):
    return _sheet(count, 480, 70, lambda n, x, y: text("T", x, y - 24, 36) + lines(HARBOUR, x + 24, y), across=1)


@crowd(40)
def tagged_table_rows(count):
    top, content, elements = 14 * count + 2 * _MARGIN, "", [("Table", None, None)]
    for row in range(count):
        elements += [("TR", 0, None), *[("TD", len(elements), 0)] * 4]
        for at in range(4):
            content += _marked(4 * row + at, text(f"{row}.{at}", _MARGIN + 90 * at, top - _MARGIN - 14 * row, 10))
    return _tagged([content], elements, f"0 0 612 {top}")


@crowd(30)
def untagged_among_tagged(count):
    top, content = 90 * count + 2 * _MARGIN, ""
    for n in range(count):
        y = top - _MARGIN - 90 * n
        content += _marked(n, lines(HARBOUR[2:], y=y)) + text(f"Note {_word(n)}.", y=y - 35) + _picture(72, y - 70, 20)
    return _tagged([content], [("P", None, 0)] * count, f"0 0 612 {top}", **_WITH_PICTURE)
