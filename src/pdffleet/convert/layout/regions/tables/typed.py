"""What a typist draws with characters: rules of dashes, and dots that lead to the next column."""

import re

from msgspec.structs import replace

from pdffleet.convert.layout.lines import Piece
from pdffleet.convert.marks import Box, Word

_RULE = re.compile(r"[-=─━═+]+")
_FEWEST_DASHES = 8
_LEADER = re.compile(r"(?:[.·…] ?){4,}$|…{2,}$")
_DOTS = ".·…"


def without_typed_rules(pieces: list[Piece]) -> tuple[list[Piece], list[Box]]:
    """The other pieces, and those rules."""
    typed = [piece for piece in pieces if piece.text[0] in "-=─━═+" and _is_rule(piece)]
    if not typed:
        return pieces, []
    heights = {piece.y for piece in typed if len(piece.text.replace(" ", "")) >= _FEWEST_DASHES}
    heights -= {piece.y for piece in pieces if not _is_rule(piece)}  # there they stand for missing figures
    words = [word for piece in typed if piece.y in heights for word in piece.words()]
    rules = [Box(word.x0, word.y - word.size / 3, word.x1, word.y - word.size / 3) for word in words]
    return [piece for piece in pieces if piece.y not in heights], rules


def without_leader(words: list[Word]) -> list[Word]:
    """Dots that stand alone may mean that there is no figure, and stay."""
    if words[-1].text[-1] not in _DOTS or not _LEADER.search(" ".join([word.text for word in words[-4:]])):
        return words
    end = len(words)
    while end and not words[end - 1].text.strip(_DOTS):
        end -= 1
    if not end:
        return words
    last = words[end - 1]
    return [*words[: end - 1], replace(last, text=last.text.rstrip(_DOTS)) if _LEADER.search(last.text) else last]


def _is_rule(piece: Piece) -> bool:
    return all(_RULE.fullmatch(word) and len(word) > 2 for word in piece.text.split(" "))
