"""Page models built by hand, and what a writer makes of them."""

import io

from pdffleet.model.content.outline import Outline
from pdffleet.model.content.page import PLAIN, Box, Cell, Item, Listing, Page, Paragraph, Picture, Run, Style, Table
from pdffleet.options.parts import ConvertOptions

BOX = Box(72, 300, 540, 400)
BOLD, ITALIC, MONO, RAISED = Style(bold=True), Style(italic=True), Style(mono=True), Style(shift=1)


def paragraph(*runs, top=300, height=None, left=72, right=540, size=10, style=PLAIN, **fields):
    """Builds a paragraph. A string stands for a run, and "\\n" for a line break."""
    lines = [[]]
    for run in runs:
        if run == "\n":
            lines.append([])
        else:
            lines[-1].append(Run(run, style) if isinstance(run, str) else run)
    return Paragraph(Box(left, top, right, top + (height or size)), lines, size=size, **fields)


def _blocks(contents):
    return [paragraph(each) if isinstance(each, str) else each for each in contents]


def listing(*items, numbering=None):
    """Builds a list. Each item is its label, and then its blocks."""
    return Listing(BOX, [Item(label, _blocks(rest)) for label, *rest in items], numbering)


def cell(*contents, **fields):
    return Cell(_blocks(contents), **fields)


def table(*rows):
    return Table(BOX, [[each if isinstance(each, Cell) else cell(each) for each in row] for row in rows])


def picture(*labels, box=BOX, **fields):
    return Picture(box, 0, 0, box.right - box.left, labels=_blocks(labels), **fields)


def page(*contents, number=1, **fields):
    return Page(number, 612, 792, _blocks(contents), **fields)


def written(module, *pages, headings=(), title="", language="", **options):
    file = io.StringIO()
    writer = module.Writer(file, title, language, ConvertOptions(**options))
    for each in pages if hasattr(writer, "preview") else ():
        writer.preview(each)
    if hasattr(writer, "set_outline"):
        writer.set_outline(Outline(len(pages), list(headings)))
    for each in pages:
        writer.add(each)
    writer.finish()
    return file.getvalue()
