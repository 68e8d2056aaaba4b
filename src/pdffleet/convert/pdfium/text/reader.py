"""Chooses how each line of a page is read: in spans, or glyph by glyph where PDFium's words cannot be trusted."""

import itertools
import re
from collections.abc import Iterator

from pdffleet.convert.characters import CLUSTERED, RIGHT_TO_LEFT, UNSPACED
from pdffleet.convert.marks import Span, SpanSource
from pdffleet.convert.pdfium.text import glyph_rows, vertical
from pdffleet.convert.pdfium.text.actual_text import DrawnText, Glyph
from pdffleet.convert.pdfium.text.glyphs import BREAK, Glyphs
from pdffleet.convert.pdfium.text.ruby import without_ruby
from pdffleet.convert.pdfium.text.spans import SpanReader
from pdffleet.convert.pdfium.text.words import WordMaker

_LINE = re.compile(rf"[^\n{BREAK}]+[\n{BREAK}]?|{BREAK}")
_SHAPED = re.compile(f"{RIGHT_TO_LEFT.pattern[:-1]}{CLUSTERED.pattern[1:]}")
_SHAPED_OR_UNSPACED = re.compile(f"{_SHAPED.pattern[:-1]}{UNSPACED.pattern[1:]}")
# Where a page has few and short lines, PDFium may take it for vertical, and end a line after each glyph.
_SHATTERED = re.compile(r"\n\w\r\n\w\r\n")
_TOUCHING = 0.1  # ems


def read_spans(glyphs: Glyphs) -> list[Span]:
    maker = WordMaker(glyphs)
    text, is_shattered = maker.text, _is_shattered(maker)
    if not is_shattered and (text.isascii() or not _SHAPED_OR_UNSPACED.search(text)):
        return SpanReader(maker, text).spans()
    if not UNSPACED.search(text):
        return _by_lines(maker, is_shattered)
    return without_ruby(_by_columns(maker) or _by_lines(maker, is_shattered))


def _by_columns(maker: WordMaker) -> list[Span]:
    """Returns nothing unless some of the text is written downwards."""
    if not vertical.may_be_vertical(maker.text, maker.glyphs):
        return []
    drawn = DrawnText(maker.glyphs.objects.texts)
    columns, rest = vertical.columns_and_rest(_glyphs(maker, drawn, range(len(maker.text)), SpanReader(maker, "")))
    return columns and columns + glyph_rows.words_of(rest, bool(RIGHT_TO_LEFT.search(maker.text)))


def _by_lines(maker: WordMaker, is_shattered: bool) -> list[Span]:
    drawn, has_right_to_left = DrawnText(maker.glyphs.objects.texts), bool(RIGHT_TO_LEFT.search(maker.text))

    def needs_glyphs(line: str) -> bool:
        if is_shattered or _SHAPED.search(line) or (drawn.has_replacements and UNSPACED.search(line)):
            return True
        return has_right_to_left and bool(glyph_rows.STOP_ON_THE_LEFT.match(line))

    lines = list(_lines_with_baselines(maker))
    doubted_baselines = {y for line, y in lines if needs_glyphs(line[0])}
    doubted: list[range] = []
    others = list(maker.text)
    for is_doubted, group in itertools.groupby(lines, lambda pair: pair[1] in doubted_baselines):
        if is_doubted:
            together = [line for line, _ in group]
            doubted.append(indexes := range(together[0].start(), together[-1].end()))
            others[indexes.start : indexes.stop] = " " * len(indexes)
    reader = SpanReader(maker, "".join(others))
    parts = [(span.start, [span]) for span in reader.spans()]
    parts += [
        (each.start, glyph_rows.words_of(_glyphs(maker, drawn, each, reader), has_right_to_left)) for each in doubted
    ]
    return [span for _, spans in sorted(parts, key=lambda part: part[0]) for span in spans]


def _lines_with_baselines(maker: WordMaker) -> Iterator[tuple[re.Match[str], int]]:
    for line in _LINE.finditer(maker.text):
        if not line[0].isspace() and (setting := maker.glyphs.setting(line.end() - len(line[0].lstrip()))):
            yield line, round(setting.y)


def _glyphs(maker: WordMaker, drawn: DrawnText, indexes: range, source: SpanSource) -> list[Glyph]:
    def glyph_at(index: int) -> Glyph | None:
        span = maker.glyph(index, source)
        return Glyph(index, span, maker.glyphs.origin(index)) if span else None

    return drawn.glyphs(zip(indexes, maker.glyphs.owners(indexes), strict=True), glyph_at)


def _is_shattered(maker: WordMaker) -> bool:
    """Tells whether two letters that PDFium gives a line each touch on one baseline."""
    glyphs = maker.glyphs
    for found in _SHATTERED.finditer(maker.text):
        first, second = found.start() + 1, found.start() + 4
        one, other = glyphs.setting(first), glyphs.setting(second)
        if one and other and not one.type.angle and one.y == other.y:
            if abs(glyphs.rect(second)[0] - glyphs.rect(first)[2]) < _TOUCHING * one.type.size:
                return True
    return False
