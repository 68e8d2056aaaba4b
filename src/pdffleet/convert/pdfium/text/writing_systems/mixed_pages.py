"""Reads a page on which PDFium's words are unreliable in some lines, which are then read glyph by glyph.

Those are the lines that run from right to left or downwards, and those whose letters are drawn in clusters.
"""

import itertools
import re
from collections.abc import Iterator

from pdffleet.convert.characters import CLUSTERED, RIGHT_TO_LEFT, UNSPACED
from pdffleet.convert.marks import Span, SpanSource
from pdffleet.convert.pdfium.text.actual_text import DrawnText, Glyph
from pdffleet.convert.pdfium.text.glyphs import BREAK
from pdffleet.convert.pdfium.text.spans import SpanReader
from pdffleet.convert.pdfium.text.words import WordMaker
from pdffleet.convert.pdfium.text.writing_systems import glyph_rows, vertical
from pdffleet.convert.pdfium.text.writing_systems.ruby import without_ruby

_LINE = re.compile(rf"[^\n{BREAK}]+[\n{BREAK}]?|{BREAK}")
_SHAPED = re.compile(f"{RIGHT_TO_LEFT.pattern[:-1]}{CLUSTERED.pattern[1:]}")


def read_spans(maker: WordMaker, is_fragmented: bool) -> list[Span]:
    if UNSPACED.search(maker.text):
        return without_ruby(_by_columns(maker) or _by_lines(maker, is_fragmented))
    if is_fragmented or _SHAPED.search(maker.text):
        return _by_lines(maker, is_fragmented)
    return SpanReader(maker, maker.text).spans()


def _by_columns(maker: WordMaker) -> list[Span]:
    """Returns the spans of a page with vertical writing, or an empty list if it has none."""
    if not vertical.may_be_vertical(maker.text, maker.glyphs):
        return []
    drawn = DrawnText(maker.glyphs)
    columns, rest = vertical.columns_and_rest(_glyphs(maker, drawn, range(len(maker.text)), SpanReader(maker, "")))
    return columns and columns + glyph_rows.words_of(rest, bool(RIGHT_TO_LEFT.search(maker.text)))


def _by_lines(maker: WordMaker, is_fragmented: bool) -> list[Span]:
    drawn, has_right_to_left = DrawnText(maker.glyphs), bool(RIGHT_TO_LEFT.search(maker.text))

    def needs_glyphs(line: str) -> bool:
        if is_fragmented or _SHAPED.search(line) or (drawn.has_replacements and UNSPACED.search(line)):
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
    for each in doubted:
        parts.append((each.start, glyph_rows.words_of(_glyphs(maker, drawn, each, reader), has_right_to_left)))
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
