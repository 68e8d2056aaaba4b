"""Recognises lines that are typed as characters: rules of dashes, and leader dots."""

import re

from msgspec.structs import replace

from pdffleet.convert.layout.lines import Segment
from pdffleet.convert.marks import Box, Word

_RULE = re.compile(r"[-=─━═+]+")
_FEWEST_DASHES = 8
_LEADER = re.compile(r"(?:[.·…] ?){4,}$|…{2,}$")
_DOTS = ".·…"


def without_typed_rules(segments: list[Segment]) -> tuple[list[Segment], list[Box]]:
    """Returns the segments that are not typed rules, and the boxes of those that are."""
    typed = [segment for segment in segments if segment.text[0] in "-=─━═+" and _is_rule(segment)]
    if not typed:
        return segments, []
    heights = {segment.y for segment in typed if len(segment.text.replace(" ", "")) >= _FEWEST_DASHES}
    heights -= {segment.y for segment in segments if not _is_rule(segment)}  # beside text, dashes are missing values
    words = [word for segment in typed if segment.y in heights for word in segment.words()]
    rules = [Box(word.x0, word.y - word.size / 3, word.x1, word.y - word.size / 3) for word in words]
    return [segment for segment in segments if segment.y not in heights], rules


def without_leader(words: list[Word]) -> list[Word]:
    """Returns a cell's words without trailing leader dots. A cell of dots alone may mean "no value", and keeps them."""
    if words[-1].text[-1] not in _DOTS or not _LEADER.search(" ".join([word.text for word in words[-4:]])):
        return words
    end = len(words)
    while end and not words[end - 1].text.strip(_DOTS):
        end -= 1
    if not end:
        return words
    last = words[end - 1]
    return [*words[: end - 1], replace(last, text=last.text.rstrip(_DOTS)) if _LEADER.search(last.text) else last]


def _is_rule(segment: Segment) -> bool:
    return all(_RULE.fullmatch(word) and len(word) > 2 for word in segment.text.split(" "))
