"""ToHTML with a fixed layout: an image of each page, under transparent text that can be selected and searched.

The text is SVG, which scales with the image without a script and is exempt from a browser's minimum font size. Each
paragraph is one <text>, since a browser's search does not match across two of them.
"""

import itertools
import re
import unicodedata
from base64 import b64encode
from collections.abc import Iterator
from html import escape
from operator import attrgetter
from typing import TextIO

from msgspec.structs import replace

from pdffleet.convert.characters import RIGHT_TO_LEFT
from pdffleet.convert.writers.base import WriterWithHeader
from pdffleet.convert.writers.document_info import DocumentInfo
from pdffleet.convert.writers.html.navigation import Targets, with_ids
from pdffleet.convert.writers.html.skeleton import ENDING, head
from pdffleet.model.content import page as model
from pdffleet.model.content.outline import Outline
from pdffleet.model.content.plain_text import spellings
from pdffleet.options.parts import ConvertOptions

_STYLE = """
:root {{ color-scheme: light dark }}
body {{ margin: 0; background: #8883; font: .875rem/2 system-ui, sans-serif; text-align: center }}
section {{ margin-bottom: 1rem }}
section[aria-label]::before {{ content: attr(aria-label) }}
.sheet {{ position: relative; max-width: 100%; margin: auto; background: #fff; box-shadow: 0 1px 4px #0006 }}
img, svg {{ position: absolute; inset: 0; width: 100%; height: 100% }}
img {{ pointer-events: none; user-select: none }}
svg {{ font-family: "Courier New", "Liberation Mono", "DejaVu Sans Mono", monospace; fill: transparent; \
text-rendering: geometricPrecision; font-variant-ligatures: none }}
text {{ white-space: pre; letter-spacing: -.3em; cursor: text }}
.bidi tspan {{ unicode-bidi: embed }}
.cursive {{ font-family: serif; letter-spacing: 0 }}
.watermark, svg:active a:not(:active) {{ pointer-events: none }}
svg ::selection {{ color: transparent; background: #06f5 }}
:target {{ scroll-margin-top: 3rem }}
a:hover {{ fill: #06f2 }}
@media screen {{ section:nth-child(n + {first_deferred}) .sheet {{ content-visibility: auto }} }}
@page {{ size: {paper}; margin: 0 }}
@media print {{
body {{ background: none }}
section {{ margin: 0 }}
section + section {{ break-before: page }}
section[aria-label]::before {{ content: none }}
.sheet {{ width: 100% !important; height: 100vh; box-shadow: none; break-inside: avoid }}
img {{ object-fit: contain }}
}}
"""
_FIRST_DEFERRED_PAGE = 9  # later pages are laid out only when seen or searched, so a long file opens quickly
_UNITS_A_POINT = 10  # SVG units per point, so that integers are precise enough
# The text is set in a fixed-width font, because its widths are known whichever one the reader has.
_CHARACTER_WIDTH = 0.6  # ems
_FONT_SCALE = 0.85  # of the printed size, which makes a highlight about as tall as the print
_LAST_COMMON_CHARACTER = "ÿ"  # every fixed-width font has the characters up to this one
_CURSIVE = re.compile("[\u0620-\u064a\u066e-\u06d3]")  # Arabic letters join, so they cannot be spaced


class Writer(WriterWithHeader):
    ending = ENDING

    def __init__(self, file: TextIO, title: str, language: str, options: ConvertOptions) -> None:
        super().__init__(file, title, language)
        self._targets = Targets()
        self._labelled = False

    def preview(self, page: model.Page) -> None:
        super().preview(page)
        self._targets.preview(page)

    def set_outline(self, outline: Outline) -> None:
        self._targets.set_outline(outline)
        self._labelled = outline.page_count > 1

    def _write_opening(self, info: DocumentInfo, first: model.Page | None) -> None:
        facsimile = first.facsimile if first else None
        paper = f"{facsimile.width}px {facsimile.height}px" if facsimile else "auto"
        self._file.write(head(info, _STYLE.format(paper=paper, first_deferred=_FIRST_DEFERRED_PAGE)))

    def _write_page(self, page: model.Page) -> None:
        label = f' aria-label="Page {page.number}"' if self._labelled else ""
        self._targets.enter(page)
        sheet = self._sheet(page)
        self._file.write(
            f'<section id="page-{page.number}"{label}>\n{self._targets.remaining_anchors()}{sheet}\n</section>\n'
        )

    def _sheet(self, page: model.Page) -> str:
        if not (image := page.facsimile):
            return "".join(f"<p>{escape(paragraph.text)}</p>" for paragraph in page.paragraphs())
        pictures = [block.alt for block in page.blocks if isinstance(block, model.Picture) and block.alt]
        alt = escape(". ".join([f"Picture of page {page.number}", *pictures]))
        return "\n".join(
            [
                f'<div class="sheet" style="width: {image.width}px; aspect-ratio: {image.width} / {image.height}">',
                f'<img alt="{alt}" src="data:image/webp;base64,{b64encode(image.webp).decode()}">',
                f'<svg viewBox="0 0 {_units(page.width)} {_units(page.height)}" role="none">',
                *filter(None, self._texts(page.blocks)),
                *filter(None, map(self._own_link, image.links)),
                *filter(None, [link for paragraph in page.paragraphs() for link in self._added_links(paragraph)]),
                "</svg></div>",
            ]
        )

    def _texts(self, blocks: list[model.Block]) -> Iterator[str]:
        for block in blocks:
            if isinstance(block, model.Table):
                for row in block.rows:
                    paragraphs = model.paragraphs_in([inner for cell in row for inner in cell.blocks])
                    names = [name for paragraph in paragraphs for name in self._targets.take_names(paragraph)]
                    yield with_ids("\n".join(_row(row)), names, "g")
                continue
            for paragraph in model.paragraphs_in([block]):
                attributes = f' role="heading" aria-level="{paragraph.level}"' if paragraph.kind == "heading" else ""
                texts = _passage(paragraph.words, attributes, in_margin=paragraph.role == "margin")
                yield with_ids("\n".join(texts), self._targets.take_names(paragraph), "g")

    def _own_link(self, link: model.Link) -> str:
        target = link.target if isinstance(link.target, str) else f"#page-{link.target}"
        name = f"Page {target.split('-')[1]}" if target.startswith("#") else target
        return _link(link.box, self._targets.attributes(target), name)

    def _added_links(self, paragraph: model.Paragraph) -> Iterator[str]:
        """Yields the links that the PDF lacks: from a contents entry to its heading, and between footnote and mark."""
        if (heading := self._targets.entries.get(id(paragraph))) and not paragraph.lines[0][0].link:
            yield _link(paragraph.box, self._targets.attributes(heading), paragraph.text)
        for word, note in _marks_in(paragraph):
            yield _link(_box_of(word), self._targets.attributes(note), f"Footnote {word.text.strip()}")
        if paragraph.label and paragraph.words:
            yield _link(_box_of(paragraph.words[0]), self._targets.backlink_attributes(paragraph), "Back to the text")


def _marks_in(paragraph: model.Paragraph) -> list[tuple[model.Word, str]]:
    """Returns each horizontal word that is a footnote mark, with its link."""
    if not any(run.link and run.link.startswith("#note-") for line in paragraph.lines for run in line):
        return []
    runs = [pair for line in paragraph.lines for pair in zip(line, spellings(line), strict=True)]
    links = [run.link or "" for run, spelled in runs for _ in "".join(spelled.split())]
    words = [word for word in paragraph.words for _ in "".join(word.text.split())]
    # Aligned from the end, since the words may start with a label that the runs lack.
    marks = {(id(word), link): word for word, link in zip(words[-len(links) :], links, strict=False)}
    return [(word, link) for (_, link), word in marks.items() if link.startswith("#note-") and not word.angle]


def _box_of(word: model.Word) -> model.Box:
    """Returns the word's bounding box with a margin, since a footnote mark is too small to click on."""
    margin = word.size / 4
    return model.Box(word.left - margin, word.baseline - word.size, word.right + margin, word.baseline + margin)


def _row(cells: list[model.Cell]) -> Iterator[str]:
    """Yields a table row as one line, with tabs between its cells."""
    words = []
    for cell in cells:
        paragraphs = model.paragraphs_in(cell.blocks)
        if inside := [replace(word, text=word.text.replace("\n", " ")) for each in paragraphs for word in each.words]:
            inside[-1].text = inside[-1].text.rstrip() + "\t"
            words += inside
    return _passage(words)


def _passage(words: list[model.Word], attributes: str = "", in_margin: bool = False) -> Iterator[str]:
    """Yields a <text> for each line that the author broke, since only the end of one is copied as a line break."""
    for _, group in itertools.groupby([word for word in words if word.text.strip()], attrgetter("angle")):
        line: list[model.Word] = []
        for word in group:
            line.append(word)
            if word.text.endswith("\n"):
                yield _text(line, attributes, in_margin)
                line = []
        if line:
            yield _text(line, attributes, in_margin)


def _text(words: list[model.Word], attributes: str, in_margin: bool) -> str:
    angle, size = words[0].angle, _font_size(words[0])
    if angle:
        attributes += f' transform="rotate({-angle})"'
    if in_margin and angle % 90:  # a diagonal watermark would otherwise take the clicks meant for the text
        attributes += ' class="watermark"'
    elif any(RIGHT_TO_LEFT.search(word.text) for word in words):
        attributes += ' class="bidi"'
    spans, baseline = [], None
    for word in words:
        moves = f' y="{_units(word.baseline)}"' if word.baseline != baseline else ""
        resizes = f' font-size="{_font_size(word)}"' if _font_size(word) != size else ""
        text = word.text.rstrip()
        spans.append(f'<tspan x="{_units(word.left)}"{moves}{resizes}{_fit(text, word)}>{escape(text, False)}</tspan>')
        spans.append(word.text[len(text) :][:1])
        baseline = word.baseline
    return f'<text font-size="{size}"{attributes}>{"".join(spans).rstrip()}</text>'


def _fit(text: str, word: model.Word) -> str:
    """Returns the attributes that stretch a word to its printed width.

    Letter spacing works everywhere, but is only an estimate for a character from a fallback font. textLength is exact,
    but Firefox ignores it here.
    """
    width = max(word.right - word.left, 0) * _UNITS_A_POINT
    stretch = f' textLength="{max(1, round(width))}" lengthAdjust="spacingAndGlyphs"'
    if _CURSIVE.search(text):
        return ' class="cursive"' + stretch
    kinds = [unicodedata.east_asian_width(character) for character in text if not unicodedata.combining(character)]
    ems = [1 if kind in "WF" else _CHARACTER_WIDTH for kind in kinds] or [0]
    spacing = f' letter-spacing="{round((width - sum(ems) * _font_size(word)) / len(ems), 1):g}"'
    return spacing if max(text) <= _LAST_COMMON_CHARACTER else spacing + stretch


def _link(box: model.Box, attributes: str, name: str) -> str:
    area = f'x="{_units(box.left)}" y="{_units(box.top)}" '
    area += f'width="{_units(box.right - box.left)}" height="{_units(box.bottom - box.top)}"'
    return attributes and f'<a{attributes} aria-label="{escape(name)}"><rect {area}/></a>'


def _font_size(word: model.Word) -> int:
    return max(1, _units(word.size * _FONT_SCALE))


def _units(points: float) -> int:
    return round(points * _UNITS_A_POINT)
