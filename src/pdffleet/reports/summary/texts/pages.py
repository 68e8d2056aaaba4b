"""Extracts the plain text of an output, page by page. scripts/formats.js finds the same pages for the viewer.

Footnote marks and the numbers of HTML lists are left out. Running lines stay, so a phrase is not found across one
unless the job has --drop-running.
"""

import html
import itertools
import re
import unicodedata
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from pdffleet.model.formats import Operation
from pdffleet.model.outcome import PageStarts

Page = tuple[str, bytes]  # its number (a range for a chunk that runs on, and empty where unknown), and its text

_PAGE_MARK = re.compile(r"<!-- page (\d+) -->\n")
# An escaped character, code, or a formula.
_LITERAL = re.compile(r"(\\[!-/:-@\[-`{-~]|```(?s:.*?)```|`[^`\n]+`|\$(?:\$[^$]+\$|[^$\n]+)\$)")
_COMMAND = re.compile(r"\\(?:begin|end)\{\w+\}|\\[A-Za-z]+")
_GREEK = {unicodedata.name(letter).split()[-1].lower(): letter for letter in map(chr, range(ord("α"), ord("ω") + 1))}
_EMPHASIS = re.compile(r"\*\*{0,2}(\w[^*\n]*)\*{1,3}")
_FOOTNOTE_MARK = r"\[\^[^\]\s]+\]|<sup>(?:<a [^<>]*>)?\d+(?:</a>)?</sup>"
_MARKDOWN_GAP = re.compile(rf"{_FOOTNOTE_MARK}|<!--[^>]*>|</?(?:br|table|tr|td|th)\b[^<>]*>|\]\([^)\s]*\)?")
_INLINE_TAG = re.compile(r"</?(?:a|b|i|s|em|strong|del|code|sub|sup|bdi|bdo|span|tspan)(?: [^<>]*)?>")
_SECTION = re.compile(r'<section id="page-(\d+)"[^>]*>')
_HTML_GAP = re.compile(rf"{_FOOTNOTE_MARK}|</?(?:m[a-z]+|td|th)\b[^<>]*>")
_TAG = re.compile(r"<[^>]*>")


class _Block(Struct, gc=False):
    text: str


class _JsonPage(Struct, gc=False):
    number: int
    blocks: list[_Block]


class _Json(Struct):
    pages: list[_JsonPage]


class _Place(Struct, gc=False):
    page: int


class _Chunk(Struct, gc=False):
    text: str
    places: list[_Place]


def of(operation: Operation, content: bytes, starts: PageStarts) -> Iterator[Page]:
    """Yields an output's pages. Raises ValueError if the file has been edited and no longer parses."""
    if operation == "ToText":
        for (number, start), (_, end) in itertools.pairwise([*(starts or [(0, 0)]), (0, len(content))]):
            yield str(number or ""), content[start:end]
    elif operation == "ToJSON":
        for page in msgspec.json.decode(content, type=_Json).pages:
            yield str(page.number), "\n".join([block.text for block in page.blocks]).encode()
    elif operation == "ToChunks":
        for chunk in msgspec.json.Decoder(_Chunk).decode_lines(content):
            numbers = [place.page for place in chunk.places]
            yield "–".join(map(str, sorted({min(numbers), max(numbers)} if numbers else ()))), _of_markdown(chunk.text)
    elif operation == "ToMarkdown":
        unmarked, *marked = _PAGE_MARK.split(content.decode())
        for label, text in [(str(starts[0][0]) if starts else "", unmarked), *_in_pairs(marked)]:
            yield label, _of_markdown(text)
    elif operation == "ToHTML":
        for label, markup in _in_pairs(_SECTION.split(content.decode())[1:]):
            yield label, _of_html(markup.partition("</section>")[0])


def _in_pairs(items: list[str]) -> Iterator[tuple[str, str]]:
    return zip(items[::2], items[1::2], strict=True)


def _of_markdown(text: str) -> bytes:
    """Returns the text without the markup that would add or split a word. The index ignores other punctuation."""
    parts = _LITERAL.split(text)
    parts[::2] = map(_without_markup, parts[::2])
    parts[1::2] = [_COMMAND.sub(_letter_of, part) if part.startswith("$") else part for part in parts[1::2]]
    return "".join(parts).encode()


def _letter_of(command: re.Match[str]) -> str:
    """Returns the Greek letter for a LaTeX command, or only spaces, since no other command is a word."""
    return f" {_GREEK.get(command[0][1:].lower().removeprefix('var').replace('mbda', 'mda'), '')} "


def _without_markup(text: str) -> str:
    text = _EMPHASIS.sub(lambda emphasis: emphasis[1], _MARKDOWN_GAP.sub(" ", text))
    return html.unescape(_INLINE_TAG.sub("", text))


def _of_html(markup: str) -> bytes:
    return html.unescape(_TAG.sub("\n", _INLINE_TAG.sub("", _HTML_GAP.sub(" ", markup)))).encode()
