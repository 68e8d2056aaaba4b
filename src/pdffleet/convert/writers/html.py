"""ToHTML: the page model as text that flows to the reader's window."""

import itertools
import re
from base64 import b64encode
from html import escape
from typing import TextIO

from pdffleet.convert.characters import mostly_right_to_left
from pdffleet.convert.writers import html_contents
from pdffleet.convert.writers.captions import Captioned, with_captions
from pdffleet.convert.writers.headed import HeadedWriter
from pdffleet.convert.writers.html_document import ENDING, head
from pdffleet.convert.writers.html_inline import (
    cell_markup,
    directed,
    is_right_to_left,
    line_markup,
    with_direction_tags,
)
from pdffleet.convert.writers.naming import Naming
from pdffleet.model import page as model
from pdffleet.model.outline import Outline
from pdffleet.model.plain_text import text_of_block
from pdffleet.model.warnings import codes_of
from pdffleet.options.parts import ConvertOptions

_STYLE = """
:root { color-scheme: light dark; --quiet: color-mix(in srgb, CanvasText 66%, Canvas); --rule: 1px solid #8886 }
body { font: 1rem/1.55 system-ui, sans-serif; margin: 2rem 0; padding: 0 1rem; overflow-wrap: break-word }
section > *, nav, .page { box-sizing: border-box; max-width: 50rem; margin-inline: auto }
section > .wide { width: fit-content; min-width: min(50rem, 100%); max-width: min(110rem, 100%) }
section { scroll-margin-top: 3rem }
h1, h2, h3, h4, h5, h6 { line-height: 1.25; scroll-margin-top: 1rem }
h1 { font-size: 1.75rem } h2 { font-size: 1.35rem } h3 { font-size: 1.15rem } h4, h5, h6 { font-size: 1rem }
img { max-width: 100%; height: auto; background: #fff; vertical-align: top }
figure, .table { margin-block: 1rem }
figure > .table, figure > p { margin-block: .25rem }
figcaption, .caption { font-size: .9rem; margin-block: .5rem }
.table { overflow-x: auto }
table { border-collapse: collapse; font-size: .9rem }
td, th { border: var(--rule); padding: .25rem .5rem; text-align: start; vertical-align: top }
th { background: #8882 }
.wordy { min-width: 12rem }
td p, th p, li p { margin: .25rem 0 }
header, footer, aside, .page, .notice { color: var(--quiet); font-size: .8rem; margin-block: 1rem }
:is(header, footer, aside) > * { font-size: inherit; margin-block: .15rem }
aside { border-inline-start: var(--rule); border-width: 3px; padding-inline-start: .75rem }
.page { border-top: var(--rule); margin-top: 2rem; text-align: end }
.page a { color: inherit; text-decoration: none }
summary { cursor: pointer; font-weight: 600 }
nav ul { list-style: none; margin: .25rem 0; padding-inline-start: 1.25rem }
"""
_WRAPPERS = {"header": "header", "footer": "footer", "margin": "aside"}
_PIXELS_A_POINT = 4 / 3
_INDENT = re.compile(r"(?m)^ +")
_WORDY_CELL = 40  # characters
_WIDE_TABLE = 5  # columns: fewer fit the measure of prose, and their sentences read better in it


class Writer(HeadedWriter):
    ending = ENDING

    def __init__(self, file: TextIO, title: str, language: str, options: ConvertOptions) -> None:
        super().__init__(file, title, language)
        self._drops_running = options.drop_running
        self._outline = Outline(1, [])
        self._right_to_left = self._page_is_right_to_left = False
        self._anchors: dict[int, str] = {}  # of the present page's headings, by their id()

    def foresee(self, outline: Outline) -> None:
        self._outline = outline

    def _write_opening(self, named: Naming, first: model.Page | None) -> None:
        self._right_to_left = named.right_to_left
        self._file.write(head(named, _STYLE, "rtl" if named.right_to_left else "ltr"))
        self._file.write(html_contents.contents(self._outline))

    def _write_page(self, page: model.Page) -> None:
        number, self._page_is_right_to_left = page.number, is_right_to_left(page)
        if self._outline.page_count > 1:
            self._file.write(f'<div class="page" lang="en"><a href="#page-{number}">Page {number}</a></div>\n')
            headings = (block for block in page.blocks if block.kind == "heading")
            self._anchors = {id(each): html_contents.anchor(number, place) for place, each in enumerate(headings, 1)}
        parts = []
        for role, blocks in itertools.groupby(page.blocks, lambda block: block.role):
            markup, name = self._blocks(list(blocks)), _WRAPPERS.get(role)
            parts.append(f"<{name}>\n{markup}</{name}>\n" if name and markup else markup)
        self._file.write(f'<section id="page-{number}">\n{"".join(parts) or self._notice(page)}</section>\n')

    def _notice(self, page: model.Page) -> str:
        if self._drops_running and "no_text" not in codes_of(page.warnings):  # it had text, which was dropped or joined
            return ""
        lack = "has no text, and its pictures could not be read" if page.blocks else "has no text and no picture"
        return f'<p class="notice" lang="en" dir="ltr">[Page {page.number} {lack}]</p>\n'

    def _blocks(self, blocks: list[model.Block]) -> str:
        return "".join([markup + "\n" for each in with_captions(blocks) if (markup := self._block(each))])

    def _inside(self, blocks: list[model.Block]) -> str:
        """The opening text of an item or a cell needs no <p>."""
        if blocks and isinstance(first := blocks[0], model.Paragraph) and not first.level:
            rest = self._blocks(blocks[1:]) if len(blocks) > 1 else ""
            return self._lines(first, self._right_to_left) + ("\n" + rest if rest else "")
        return self._blocks(blocks)

    def _block(self, block: model.Block | Captioned) -> str:
        if isinstance(block, model.Paragraph):
            return self._paragraph(block, f"h{block.level}" if block.level else "p")
        if isinstance(block, model.Listing):
            return self._listing(block)
        if isinstance(block, model.Table):
            return self._table(block)
        if isinstance(block, model.Picture):
            shown = self._picture(block)
            return shown and f"<figure>{shown}</figure>"
        figure, caption = block.figure, self._paragraph(block.caption, "figcaption")
        shown = self._table(figure) if isinstance(figure, model.Table) else self._picture(figure)
        wide = ' class="wide"' if isinstance(figure, model.Table) and _is_wide(figure) else ""
        first, second = (caption, shown) if block.is_caption_first else (shown, caption)
        return f"<figure{wide}>{first}\n{second}</figure>"

    def _paragraph(self, paragraph: model.Paragraph, name: str) -> str:
        attributes = direction = self._direction(paragraph.text)
        if anchor := self._anchors.get(id(paragraph)):
            attributes += f' id="{anchor}"'
        elif paragraph.purpose == "caption" and name == "p":
            attributes += ' class="caption"'
        return f"<{name}{attributes}>{self._lines(paragraph, self._right_to_left != bool(direction))}</{name}>"

    def _lines(self, paragraph: model.Paragraph, in_right_to_left: bool) -> str:
        lines = [directed(line, self._page_is_right_to_left, in_right_to_left) for line in paragraph.lines]
        markup = "<br>\n".join([line_markup(line, is_bold_already=paragraph.level > 0) for line in lines])
        markup = with_direction_tags(markup).replace("\t", " &emsp;")
        is_indented = markup.startswith(" ") or "\n " in markup
        return _INDENT.sub(lambda found: "&nbsp;" * len(found[0]), markup) if is_indented else markup

    def _picture(self, picture: model.Picture) -> str:
        if not picture.data:
            labels = "\n".join([self._paragraph(label, "p") for label in picture.labels])
            return labels or (picture.alt and f'<p class="notice" dir="auto">{escape(picture.alt)}</p>')
        width = max(1, round(picture.width * _PIXELS_A_POINT))
        source = f"data:{picture.media_type};base64,{b64encode(picture.data).decode()}"
        alt = " ".join(" ".join([picture.alt, text_of_block(picture)]).split())
        return f'<img src="{source}" alt="{escape(alt)}" width="{width}">'

    def _table(self, table: model.Table) -> str:
        is_wide = _is_wide(table)
        rows = (" ".join([self._cell(cell, is_wide) for cell in row]) for row in table.rows)
        markup = "".join(f"<tr>{row}</tr>\n" for row in rows)
        return f'<div class="{"table wide" if is_wide else "table"}"><table>\n{markup}</table></div>'

    def _cell(self, cell: model.Cell, in_wide_table: bool) -> str:
        """Among many columns, a browser would squeeze a sentence to a word a line."""
        is_wordy = in_wide_table and max(map(len, map(text_of_block, cell.blocks)), default=0) > _WORDY_CELL
        return cell_markup(cell, self._inside(cell.blocks), ' class="wordy"' if is_wordy else "")

    def _direction(self, text: str) -> str:
        right_to_left = mostly_right_to_left(text)
        if right_to_left == self._right_to_left or not any(map(str.isalpha, text)):
            return ""
        return ' dir="rtl"' if right_to_left else ' dir="ltr"'

    def _listing(self, listing: model.Listing) -> str:
        numbering = listing.numbering
        name = "ol" if numbering else "ul"
        parts = [f'<ol type="{numbering}">' if numbering and numbering != "1" else f"<{name}>"]
        counted = 0
        for item in listing.items:
            attributes = ""
            counted += 1
            if item.number and item.number != counted:
                counted = item.number
                attributes = f' value="{counted}"'
            if not item.label:
                attributes += ' style="list-style-type: none"'
            elif item.label != model.BULLET and not (numbering and re.fullmatch(r"\w+\.", item.label)):
                attributes += f" style=\"list-style-type: '{_css_string(item.label)} '\""  # as printed, such as (a)
            parts.append(f"<li{attributes}>{self._inside(item.blocks)}</li>")
        return "\n".join([*parts, f"</{name}>"])


def _is_wide(table: model.Table) -> bool:
    return any(sum([cell.columns for cell in row]) >= _WIDE_TABLE for row in table.rows)


def _css_string(text: str) -> str:
    """Inside single quotes, inside an attribute."""
    return re.sub(r"[\\'\"&<>\n]", lambda found: f"\\{ord(found[0]):06x} ", text)
