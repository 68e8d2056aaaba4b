"""ToJSON: the page model as JSON, one page per line. docs/document.schema.json describes the format."""

import itertools
import math
import re
from collections.abc import Iterator
from typing import Any, TextIO

import msgspec

from pdffleet.convert.writers.base import WriterWithHeader
from pdffleet.convert.writers.document_info import DocumentInfo
from pdffleet.convert.writers.latex import latex_of
from pdffleet.model.content.formula_text import text_of_formula
from pdffleet.model.content.page import (
    Block,
    Box,
    Listing,
    Page,
    Paragraph,
    Picture,
    Place,
    Table,
    cells_placed,
    displayed_formula,
)
from pdffleet.model.content.plain_text import text_of_block
from pdffleet.options.parts import ConvertOptions

FORMAT = 2  # increases only when a kind is added, or a key is removed or changes its meaning

_LINK_TO_PAGE = re.compile(r"#page-(\d+)")

Json = dict[str, Any]


class Writer(WriterWithHeader):
    ending = "\n]}\n"

    def __init__(self, file: TextIO, title: str, language: str, options: ConvertOptions) -> None:
        super().__init__(file, title, language)
        self._separator = ""

    def _write_opening(self, info: DocumentInfo, first: Page | None) -> None:
        head = _encoded({"format": FORMAT, "title": info.title or None, "language": info.language or None})
        self._file.write(head.removesuffix("}") + ',"pages":[\n')

    def _write_page(self, page: Page) -> None:
        self._file.write(self._separator + _encoded(_page(page)))
        self._separator = ",\n"


def _encoded(value: Json) -> str:
    return msgspec.json.encode(value).decode()


def _page(page: Page) -> Json:
    fields: Json = {"number": page.number, "width": _length(page.width), "height": _length(page.height)}
    if page.is_gap:
        return fields | {"failed": True, "blocks": []}
    return fields | {"blocks": _blocks(page.blocks, page)}


def _blocks(blocks: list[Block], page: Page) -> list[Json]:
    return [_block(block, page) for block in blocks]


def _block(block: Block, page: Page) -> Json:
    kind = block.kind
    box = box_within(block.box, page.width, page.height)
    places = [_place(place, page) for place in block.places] or [{"page": page.number, "box": box}]
    fields: Json = {"kind": kind, "text": text_of_block(block), "box": box, "places": places}
    if isinstance(block, Paragraph):
        if kind == "heading":
            fields["level"] = block.level
        elif kind == "footnote":
            fields |= {"label": block.label} | ({"id": block.anchor} if block.anchor else {})
        if formula := displayed_formula(block):
            fields["latex"] = latex_of(formula)
        elif trees := [run.style.formula.tree for line in block.lines for run in line if run.style.formula]:
            fields["formulas"] = [{"text": text_of_formula(tree), "latex": latex_of(tree)} for tree in trees]
        if [run for line in block.lines for run in line if run.link] and (links := list(_links(block))):
            fields["links"] = links
    elif isinstance(block, Listing):
        fields["ordered"] = block.numbering is not None
        fields["items"] = [{"label": item.label} | _contents(item.blocks, page) for item in block.items]
    elif isinstance(block, Picture):
        fields["alt"] = block.alt or None
        if block.file:
            fields["file"] = block.file
    else:
        fields |= _grid(block, page)
    return fields


def _contents(blocks: list[Block], page: Page) -> Json:
    written = _blocks(blocks, page)
    return {"text": "\n".join([each["text"] for each in written if each["text"]]), "blocks": written}


def _grid(table: Table, page: Page) -> Json:
    cells = []
    for row, column, cell in cells_placed(table.rows):
        rows = min(cell.rows, len(table.rows) - row)
        place = {"row": row, "column": column, "row_span": rows, "column_span": cell.columns, "header": cell.header}
        cells.append(place | _contents(cell.blocks, page))
    columns = max([cell["column"] + cell["column_span"] for cell in cells], default=0)
    return {"rows": len(table.rows), "columns": columns, "cells": cells}


def _links(paragraph: Paragraph) -> Iterator[Json]:
    for line in paragraph.lines:
        for target, runs in itertools.groupby(line, lambda run: run.link):
            if not target:
                continue
            text = "".join([run.text for run in runs]).strip()
            if not target.startswith("#"):
                yield {"text": text, "url": target}
            elif target.startswith("#note-"):
                yield {"text": text, "footnote": target[1:]}
            elif found := _LINK_TO_PAGE.match(target):
                yield {"text": text, "page": int(found[1])}


def _place(place: Place, page: Page) -> Json:
    size = (page.width, page.height) if place.page == page.number else ()
    return {"page": place.page, "box": box_within(place.box, *size)}


def box_within(box: Box, width: float = math.inf, height: float = math.inf) -> list[float]:
    """Returns the box as a list, clipped to the page, since a picture or a line may overhang its edge."""
    left, right = sorted([_length(box.left, width), _length(box.right, width)])
    top, bottom = sorted([_length(box.top, height), _length(box.bottom, height)])
    return [left, top, right, bottom]


def _length(points: float, most: float = math.inf) -> float:
    points = most if points > most else points
    return round(float(points), 2) if 0 < points < math.inf else 0.0
