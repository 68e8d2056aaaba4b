"""ToHTML: the page model as one self-contained page that can run no script and load nothing."""

import re
from base64 import b64encode
from html import escape
from typing import TextIO

from pdffleet.convert import content as model
from pdffleet.convert.layout import markers
from pdffleet.convert.reading.characters import clean

_HEAD = """<!DOCTYPE html>
<html lang="{language}" dir="{direction}">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; \
base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark }}
body {{ font: 1rem/1.55 system-ui, sans-serif; max-width: 50rem; margin: 2rem auto; padding: 0 1rem; \
overflow-wrap: break-word }}
h1, h2, h3, h4, h5, h6 {{ line-height: 1.25 }}
h1 {{ font-size: 1.75rem }} h2 {{ font-size: 1.35rem }} h3 {{ font-size: 1.15rem }} h4, h5, h6 {{ font-size: 1rem }}
img {{ max-width: 100%; height: auto; background: #fff }}
figure {{ margin: 1rem 0 }}
.table {{ overflow-x: auto; margin: 1rem 0 }}
table {{ border-collapse: collapse; font-size: .9rem }}
td, th {{ border: 1px solid #8888; padding: .25rem .5rem; text-align: start; vertical-align: top }}
td p, th p, li p {{ margin: .25rem 0 }}
section + section {{ border-top: 1px solid #8888; margin-top: 2rem; padding-top: 1rem }}
</style>
</head>
<body>
"""
_FILE_NAME_OR_PLACEHOLDER = re.compile(
    r"(?i)^(microsoft \w+ - |untitled|\(?(anonymous|unspecified)|about:)|\.\w{3,4}$|\\"
)
# Where the PDF names no language, some scripts all but give it away. Kana goes before Han.
_SCRIPTS = {
    "ja": "[ぁ-ヿ]",
    "ko": "[가-힣]",
    "zh": "[一-鿿]",
    "he": "[א-ת]",
    "fa": "[پچژگ]",
    "ar": "[ء-ي]",
    "th": "[ก-๛]",
}
_TITLE_LENGTH = 120
_PIXELS_A_POINT = 4 / 3


class Writer:
    def __init__(self, file: TextIO, title: str, language: str) -> None:
        self._file = file
        self._title = "" if _FILE_NAME_OR_PLACEHOLDER.search(title) else clean(" ".join(title.split()))
        self._language = language.replace("_", "-")
        self._right_to_left: bool | None = None

    def add(self, number: int, content: model.Content) -> None:
        if self._right_to_left is None:
            self._write_head(content)
        self._file.write(f'<section id="page-{number}">\n{self._blocks(content.blocks)}</section>\n')

    def finish(self) -> None:
        self._file.write("</body>\n</html>\n")

    def _write_head(self, content: model.Content) -> None:
        paragraphs = list(content.paragraphs())
        text = " ".join(paragraph.text for paragraph in paragraphs[:50])
        self._right_to_left = model.mostly_right_to_left(text)
        leading = min(paragraphs, key=lambda paragraph: paragraph.heading or 7, default=None)
        title = self._title.strip() or (" ".join(leading.text.split())[:_TITLE_LENGTH] if leading else "") or "PDF"
        direction = "rtl" if self._right_to_left else "ltr"
        self._file.write(_HEAD.format(language=self._language_of(text), direction=direction, title=escape(title)))

    def _language_of(self, text: str) -> str:
        named = re.fullmatch(r"[a-zA-Z]{2,3}(-[a-zA-Z0-9]{2,8})*", self._language)
        # Word processors write their own language, English, over any text.
        if not text.isascii() and (not named or self._language.lower().startswith("en")):
            for language, letters in _SCRIPTS.items():
                if len(re.findall(letters, text)) > len(text) * (0.01 if language == "fa" else 0.15):
                    return language
        return self._language if named else "und"

    def _blocks(self, blocks: list[model.Block]) -> str:
        return "".join([self._block(block) + "\n" for block in blocks])

    def _inside(self, blocks: list[model.Block]) -> str:
        """The opening text of an item or a cell needs no <p>."""
        if blocks and isinstance(first := blocks[0], model.Paragraph) and not first.heading:
            rest = self._blocks(blocks[1:])
            return _lines(first) + ("\n" + rest if rest else "")
        return self._blocks(blocks)

    def _block(self, block: model.Block) -> str:
        if isinstance(block, model.Paragraph):
            name = f"h{block.heading}" if block.heading else "p"
            return f"<{name}{self._direction(block.text)}>{_lines(block)}</{name}>"
        if isinstance(block, model.Listing):
            return self._listing(block)
        if isinstance(block, model.Table):
            rows = "".join("<tr>" + " ".join(map(self._cell, row)) + "</tr>\n" for row in block.rows)
            return f'<div class="table"><table>\n{rows}</table></div>'
        source = f"data:{block.media_type};base64,{b64encode(block.data).decode()}"
        width = max(1, round((block.box.x1 - block.box.x0) * _PIXELS_A_POINT))
        return f'<figure><img src="{source}" alt="{escape(block.alt)}" width="{width}"></figure>'

    def _direction(self, text: str) -> str:
        right_to_left = model.mostly_right_to_left(text)
        if right_to_left == self._right_to_left or not any(map(str.isalpha, text)):
            return ""
        return ' dir="rtl"' if right_to_left else ' dir="ltr"'

    def _listing(self, listing: model.Listing) -> str:
        numbering = markers.numbering([item.marker for item in listing.items])
        name = "ol" if numbering else "ul"
        parts = [f'<ol type="{numbering[0]}">' if numbering and numbering[0] != "1" else f"<{name}>"]
        counted = 0
        for index, item in enumerate(listing.items):
            attributes = ""
            if numbering:
                counted += 1
                if numbering[1][index] not in (counted, 0):
                    counted = numbering[1][index]
                    attributes = f' value="{counted}"'
            if not item.marker:
                attributes += ' style="list-style-type: none"'
            elif item.marker != markers.BULLET and not (numbering and re.fullmatch(r"\w+\.", item.marker)):
                attributes += f" style=\"list-style-type: '{escape(item.marker)} '\""  # as printed, such as (a)
            parts.append(f"<li{attributes}>{self._inside(item.blocks)}</li>")
        return "\n".join([*parts, f"</{name}>"])

    def _cell(self, cell: model.Cell) -> str:
        name = "th" if cell.header else "td"
        spans = f' colspan="{cell.columns}"' * (cell.columns > 1) + f' rowspan="{cell.rows}"' * (cell.rows > 1)
        return f"<{name}{spans}>{self._inside(cell.blocks)}</{name}>"


def _lines(paragraph: model.Paragraph) -> str:
    plain_bold = bool(paragraph.heading)
    lines = ["".join([_run(run, plain_bold) for run in line]) for line in paragraph.lines]
    return "<br>\n".join(lines).replace("\t", " &emsp;")


def _run(run: model.Run, plain_bold: bool) -> str:
    style, core = run.style, run.text.strip()
    if not core or not any(style):
        return escape(run.text, quote=False)
    markup = escape(core, quote=False)
    wrappers = {
        "code": style.mono,
        "sup": style.shift > 0,
        "sub": style.shift < 0,
        "em": style.italic,
        "strong": style.bold and not plain_bold,
    }
    for name, applies in wrappers.items():
        if applies:
            markup = f"<{name}>{markup}</{name}>"
    if style.link:
        markup = f'<a href="{escape(style.link)}" rel="noreferrer">{markup}</a>'
    before, _, after = run.text.partition(core)
    return before + markup + after
