"""Finds garbled words, whose text is not what the page shows because their font's character map is wrong or missing."""

import re
from collections import defaultdict
from collections.abc import Callable

from pdffleet.convert.characters import DOUBTED, LOST, PRIVATE, UNNAMED
from pdffleet.convert.legibility import ligatures, plausibility
from pdffleet.convert.marks import Span, Word, words_in
from pdffleet.model.content.page import BULLET

_GAP = f"[{LOST}\ue000-\uf8ff]"
_LETTER = r"[\w\u0300-\u036f\u0591-\u17ff]"  # or a mark on one
# A glyph that is lost at a word's edge is more often a bullet or a footnote's mark. Three alike are a row of dots.
_DAMAGED = re.compile(rf"{_LETTER}{_GAP}+{_LETTER}|{_GAP}[.,]{_GAP}|{LOST}{{3}}|({_GAP})(?!\1){_GAP}{{2}}")
_AT_AN_EDGE = re.compile(rf"{_GAP}(?![A-Z\d]){_LETTER}{{2}}|{_LETTER}{_GAP}")
_SIGN_OF_FIGURE = re.compile(rf"{LOST}(?=\d)")  # the lost glyph may be a minus
# Adobe's private-use codes for small capitals and old-style digits.
_EXPERT_SET = {0xF700 + code: chr(code) for code in (*range(0x21, 0x40), *range(0x61, 0x7B), *range(0xE0, 0x100))}
_EXPERT_SET |= dict(enumerate("0123456789", 0xF643)) | {0xF6BE: "ȷ"}

_MOST_DAMAGED = 0.25  # of a font's words. With more, the others have probably lost a glyph too
_FEWEST_IN_PROSE = 8  # words in one font, of over two characters each
_FEWEST_GARBLED = 12  # characters. Fewer are an ornament or a formula's signs, unless they are much of the page
_MUCH = 0.1
_SAME_LINE, _NARROWEST_SPACE = 0.6, 0.1  # ems


def judge(spans: list[Span], is_unmapped: Callable[[list[Span]], bool]) -> tuple[list[Span], bool]:
    """Returns the spans, repaired where possible and otherwise marked, and whether the page counts as garbled.

    `is_unmapped` says whether the font of some spans maps its glyphs to no characters.
    """
    fonts: defaultdict[int, list[Span]] = defaultdict(list)
    for span in spans:
        fonts[span.font].append(span)
    doubted: set[int] = set()
    garbled, is_in_prose = 0, False
    for font, own in fonts.items():
        text = " ".join([span.text for span in own])
        has_gaps = not text.isascii() and bool(ligatures.MAY_LACK_ONE.search(text))
        if has_gaps or (not text.isascii() and PRIVATE.search(text)):
            doubted.add(font)
        if not own[0].style.pictorial and (found := _garbled_among(own, text, has_gaps, is_unmapped)):
            doubted.add(font)
            garbled += sum(len(word.text) for word in found if len(word.text) > 2)
            is_in_prose |= sum(len(word) > 2 for word in text.split()) >= _FEWEST_IN_PROSE
            for word in found:
                word.is_garbled = True
    if not doubted:
        return spans, False
    is_much = garbled > _MUCH * sum([len(span.text) - span.text.count(" ") for span in spans])
    spans = [part for span in spans for part in (span.words() if span.font in doubted else (span,))]
    for span, after in zip(spans, [*spans[1:], None], strict=False):
        if LOST in span.text:
            following = after.text[:1] if after and not after.spaced else ""
            span.text = _SIGN_OF_FIGURE.sub(UNNAMED, span.text + following)[: len(span.text)]
    is_garbled = _has_private_text(spans) or is_in_prose or is_much or garbled >= _FEWEST_GARBLED
    for span in spans:
        span.text = span.text.replace(LOST, "").replace(DOUBTED, "").replace(UNNAMED, LOST)
    return [span for span in spans if span.text], is_garbled


def _has_private_text(spans: list[Span]) -> bool:
    """Marks words with a private-use character as garbled, and returns whether there are any. Bullets are exempt."""
    openers: list[Span] = []
    private: list[Span] = []
    for before, span, after in zip([None, *spans], spans, [*spans[1:], None], strict=False):
        if PRIVATE.search(span.text):
            opens = len(span.text) == 1 and not _is_beside(before, span) and _is_beside(span, after)
            is_apart = after and max(after.x0 - span.x1, span.x0 - after.x1) > _NARROWEST_SPACE * span.size
            (openers if opens and is_apart else private).append(span)
    signs = {(span.font, span.text) for span in private}
    for span in openers:
        if (span.font, span.text) in signs:
            private.append(span)
        else:
            span.text = BULLET
    for span in private:
        span.is_garbled = True
    return bool(private)


def _is_beside(one: Span | None, other: Span | None) -> bool:
    return bool(one and other and abs(one.y - other.y) < max(one.size, other.size) * _SAME_LINE)


def _garbled_among(
    spans: list[Span], text: str, has_gaps: bool, is_unmapped: Callable[[list[Span]], bool]
) -> list[Word]:
    """Returns the garbled words among the spans of one font, after repairing in place those that can be repaired."""
    damaged: list[Word] = []
    if has_gaps:
        words = words_in(spans)
        texts = ligatures.restored([word.text.translate(_EXPERT_SET) for word in words])
        for word, restored in zip(words, texts, strict=True):
            word.text = restored
        if any(map(_DAMAGED.search, texts)):
            damaged = [word for word in words if _DAMAGED.search(word.text) or _AT_AN_EDGE.search(word.text)]
        if len(damaged) > _MOST_DAMAGED * len(words):
            return words
        text = " ".join(texts)
    if len(text) >= plausibility.SHORTEST_JUDGED and plausibility.is_garbled(text.split(), is_unmapped(spans)):
        return words_in(spans)
    return damaged
