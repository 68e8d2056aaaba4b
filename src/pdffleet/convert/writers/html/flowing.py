"""ToHTML with the flow layout: text that reflows to the width of the reader's window."""

import itertools
import re
from base64 import b64encode
from collections import defaultdict
from html import escape
from typing import TextIO

from msgspec.structs import replace

from pdffleet.convert.characters import mostly_right_to_left
from pdffleet.convert.layout.blocks.contents import title_and_page
from pdffleet.convert.writers.base import WriterWithHeader
from pdffleet.convert.writers.captions import Captioned, with_captions
from pdffleet.convert.writers.document_info import DocumentInfo
from pdffleet.convert.writers.html.inline import (
    cell_markup,
    directed,
    is_right_to_left,
    line_markup,
    with_direction_tags,
)
from pdffleet.convert.writers.html.mathml import mathml_of
from pdffleet.convert.writers.html.navigation import Targets, contents, with_ids
from pdffleet.convert.writers.html.skeleton import ENDING, head
from pdffleet.model.content import page as model
from pdffleet.model.content.outline import Outline
from pdffleet.model.content.plain_text import text_of_block
from pdffleet.model.warnings import codes_of
from pdffleet.options.parts import ConvertOptions

_STYLE = """
:root { color-scheme: light dark; --quiet: color-mix(in srgb, CanvasText 66%, Canvas); --rule: 1px solid #8886 }
body { font: 1rem/1.55 system-ui, sans-serif; margin: 2rem 0; padding: 0 1rem; overflow-wrap: break-word }
section > *, nav, .page { box-sizing: border-box; max-width: 50rem; margin-inline: auto }
section > .wide { width: fit-content; min-width: min(50rem, 100%); max-width: min(110rem, 100%) }
h1, h2, h3, h4, h5, h6 { line-height: 1.25 }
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
pre { white-space: pre-wrap; overflow-wrap: anywhere; font-size: .85rem; padding: .5rem .75rem; background: #8881 }
pre code { font-size: inherit }
.formula { overflow: auto hidden; padding-block: .2rem }
.cases > * > *, .aligned > * > :last-child { text-align: left; text-align: -webkit-left }
.aligned > * > :first-child { text-align: right; text-align: -webkit-right }
.aligned > * > * { padding-inline: 0 }
.aligned, .gathered { math-style: normal }
[role=doc-footnote] { font-size: .85rem; margin-block: .35rem }
.reference { padding-inline-start: 2rem; text-indent: -2rem }
.entry { display: flex; justify-content: space-between; align-items: end; gap: 1rem; text-decoration: none }
:target { scroll-margin-top: 3rem }
@media print {
.table { overflow: visible }
table { font-size: min(.9rem, 92vw / var(--ems, 1)) }
td, th { padding: .25em }
.wordy { min-width: 0 }
.unbroken { overflow-wrap: anywhere; min-width: 8em }
}
"""
_WRAPPERS = {"header": "header", "footer": "footer", "margin": "aside"}
_PIXELS_A_POINT = 4 / 3
_INDENT = re.compile(r"(?m)^ +")
_WORDY_CELL = 40  # characters
_WIDE_TABLE = 5  # columns: a table with fewer fits the width of the prose, and reads better there
_LONGEST_WORD = 24  # characters: in print, a longer one is broken rather than let it widen its column
_LETTER_WIDTH, _CELL_PADDING = 0.65, 0.75  # ems, overestimated
_NARROWEST_PAPER = 30  # ems: a narrower table prints without shrinking its font


class Writer(WriterWithHeader):
    ending = ENDING

    def __init__(self, file: TextIO, title: str, language: str, options: ConvertOptions) -> None:
        super().__init__(file, title, language)
        self._drops_running = options.drop_running
        self._outline = Outline(1, [])
        self._right_to_left = self._page_is_right_to_left = False
        self._targets = Targets()
        self._picture_name = ""  # the alt text for a picture on the current page that has no other description

    def preview(self, page: model.Page) -> None:
        super().preview(page)
        self._targets.preview(page)

    def set_outline(self, outline: Outline) -> None:
        self._outline = outline
        self._targets.set_outline(outline)

    def _write_opening(self, info: DocumentInfo, first: model.Page | None) -> None:
        self._right_to_left = info.right_to_left
        self._file.write(head(info, _STYLE, "rtl" if info.right_to_left else "ltr"))
        self._file.write(contents(self._outline))

    def _write_page(self, page: model.Page) -> None:
        number, self._page_is_right_to_left = page.number, is_right_to_left(page)
        if self._outline.page_count > 1:
            self._file.write(f'<div class="page" lang="en"><a href="#page-{number}">Page {number}</a></div>\n')
        self._targets.enter(page)
        self._picture_name = f"{'Scan of' if 'no_text' in page.warnings else 'Picture on'} page {number}"
        parts = []
        for role, blocks in itertools.groupby(page.blocks, lambda block: block.role):
            markup, name = self._blocks(list(blocks)), _WRAPPERS.get(role)
            parts.append(f"<{name}>\n{markup}</{name}>\n" if name and markup else markup)
        markup = self._targets.remaining_anchors() + ("".join(parts) or self._notice(page))
        self._file.write(f'<section id="page-{number}">\n{markup}</section>\n')

    def _notice(self, page: model.Page) -> str:
        if self._drops_running and "no_text" not in codes_of(page.warnings):  # it had text, which was dropped or joined
            return ""
        lack = "has no text, and its pictures could not be read" if page.blocks else "has no text and no picture"
        return f'<p class="notice" lang="en" dir="ltr">[Page {page.number} {lack}]</p>\n'

    def _blocks(self, blocks: list[model.Block]) -> str:
        return "".join([markup + "\n" for each in with_captions(blocks) if (markup := self._block(each))])

    def _inside(self, blocks: list[model.Block]) -> str:
        """Returns the markup of a list item's or a cell's blocks, with no <p> around the first paragraph."""
        if (
            blocks
            and isinstance(first := blocks[0], model.Paragraph)
            and not first.level
            and first.purpose not in ("code", "formula")
        ):
            rest = self._blocks(blocks[1:]) if len(blocks) > 1 else ""
            markup = (
                self._entry(first) if id(first) in self._targets.entries else self._lines(first, self._right_to_left)
            )
            return with_ids(markup, self._targets.take_names(first)) + ("\n" + rest if rest else "")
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
        shown = self._table(figure) if isinstance(figure, model.Table) else self._picture(figure, block.caption.text)
        wide = ' class="wide"' if isinstance(figure, model.Table) and _is_wide(figure) else ""
        first, second = (caption, shown) if block.is_caption_first else (shown, caption)
        return f"<figure{wide}>{first}\n{second}</figure>"

    def _paragraph(self, paragraph: model.Paragraph, name: str) -> str:
        if paragraph.purpose == "code":
            name, attributes, markup = "pre", ' dir="ltr"' if self._right_to_left else "", self._code(paragraph)
        elif formula := model.displayed_formula(paragraph):
            attributes, markup = ' class="formula"', mathml_of(formula, is_displayed=True)
        else:
            attributes = self._direction(paragraph.text)
            markup = self._lines(paragraph, self._right_to_left != bool(attributes))
        if names := self._targets.take_names(paragraph):
            attributes += f' id="{escape(names.pop(0))}"'
        if paragraph.purpose == "footnote":
            attributes += ' role="doc-footnote"'
        elif paragraph.purpose in ("caption", "reference") and name == "p":
            attributes += f' class="{paragraph.purpose}"'
        return f"<{name}{attributes}>{with_ids(markup, names)}</{name}>"

    def _code(self, code: model.Paragraph) -> str:
        lines = [[replace(run, style=replace(run.style, mono=False)) for run in line] for line in code.lines]
        return "<code>" + "\n".join([line_markup(line, link=self._targets.attributes) for line in lines]) + "</code>"

    def _entry(self, entry: model.Paragraph) -> str:
        """Returns an entry of a table of contents as one link, with its page number at the far edge."""
        title, page = map(escape, title_and_page(text_of_block(entry)))
        title = f"<b>{title}</b>" if entry.lines[0][0].style.bold else title
        attributes = (target := self._targets.entries[id(entry)]) and self._targets.attributes(target)
        name = "a" if attributes else "span"
        return f'<{name} class="entry"{attributes or ""}><span dir="auto">{title}</span> <span>{page}</span></{name}>'

    def _lines(self, paragraph: model.Paragraph, in_right_to_left: bool) -> str:
        lines = [directed(line, self._page_is_right_to_left, in_right_to_left) for line in paragraph.lines]
        markup = "<br>\n".join([line_markup(line, paragraph.level > 0, self._targets.attributes) for line in lines])
        if label := escape(paragraph.label):
            back = self._targets.backlink_attributes(paragraph)
            markup = f"<sup>{f'<a{back}>{label}</a>' if back else label}</sup> {markup}"
        markup = with_direction_tags(markup).replace("\t", " &emsp;")
        is_indented = markup.startswith(" ") or "\n " in markup
        return _INDENT.sub(lambda found: "&nbsp;" * len(found[0]), markup) if is_indented else markup

    def _picture(self, picture: model.Picture, caption: str = "") -> str:
        if not picture.data:
            labels = "\n".join([self._paragraph(label, "p") for label in picture.labels])
            return labels or (picture.alt and f'<p class="notice" dir="auto">{escape(picture.alt)}</p>')
        width = max(1, round(picture.width * _PIXELS_A_POINT))
        source = f"data:{picture.media_type};base64,{b64encode(picture.data).decode()}"
        alt = " ".join(f"{picture.alt} {text_of_block(picture)}".split() or caption.split()) or self._picture_name
        return f'<img src="{source}" alt="{escape(alt)}" width="{width}">'

    def _table(self, table: model.Table) -> str:
        is_wide, rows = _is_wide(table), []
        for row in table.rows:
            scope = "col" if _is_header(row) else "row"
            rows.append(f"<tr>{' '.join([self._cell(cell, is_wide, scope) for cell in row])}</tr>\n")
        if count := _header_rows(table):
            rows = ["<thead>\n", *rows[:count], "</thead>\n", *rows[count:]]
        style = f' style="--ems: {ems}"' if (ems := _least_width(table)) > _NARROWEST_PAPER else ""
        return f'<div class="{"table wide" if is_wide else "table"}"><table{style}>\n{"".join(rows)}</table></div>'

    def _cell(self, cell: model.Cell, in_wide_table: bool, scope: str) -> str:
        """Returns a cell's markup. Wordy cells get a minimum width, or a wide table would show one word per line."""
        attributes = f' scope="{scope}"' if cell.header else ""
        if _longest_word(cell) > _LONGEST_WORD:
            attributes += ' class="wordy unbroken"'
        elif in_wide_table and max(map(len, map(text_of_block, cell.blocks)), default=0) > _WORDY_CELL:
            attributes += ' class="wordy"'
        return cell_markup(cell, self._inside(cell.blocks), attributes)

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


def _is_header(row: list[model.Cell]) -> bool:
    return any(cell.header for cell in row) and all(cell.header or not cell.blocks for cell in row)


def _header_rows(table: model.Table) -> int:
    """Returns how many rows go in <thead>. That is none if a cell would span out of it."""
    rows = list(itertools.takewhile(_is_header, table.rows))
    reach = max([at + cell.rows for at, row in enumerate(rows) for cell in row], default=0)
    return len(rows) if reach <= len(rows) < len(table.rows) else 0


def _longest_word(cell: model.Cell) -> int:
    return max([len(word) for each in model.paragraphs_in(cell.blocks) for word in each.text.split()], default=0)


def _least_width(table: model.Table) -> int:
    """Returns the table's width in ems at one word per line. In print, the font shrinks until that width fits."""
    longest: defaultdict[int, float] = defaultdict(float)  # by column, in characters
    for row in table.rows:
        lengths = [min(_longest_word(cell), _LONGEST_WORD) / cell.columns for cell in row for _ in range(cell.columns)]
        for column, length in enumerate(lengths):
            longest[column] = max(longest[column], length)
    return round(sum(longest.values()) * _LETTER_WIDTH + len(longest) * _CELL_PADDING)


def _css_string(text: str) -> str:
    """Returns the text escaped for a single-quoted CSS string inside an HTML attribute."""
    return re.sub(r"[\\'\"&<>\n]", lambda found: f"\\{ord(found[0]):06x} ", text)
