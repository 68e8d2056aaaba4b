"""From the order in which a mixed-direction line is seen to the order in which it is read."""

import re

from pdffleet.convert.content import RIGHT_TO_LEFT, Run
from pdffleet.convert.marks import Word

_OPENING, _CLOSING = "([{", ")]}"
_MIRRORED = str.maketrans(_OPENING + _CLOSING, _CLOSING + _OPENING)
# Over a line's outline: R and L are words by direction, 1 is a number, % its unit, and . any other sign.
_NUMBER = re.compile(r"1(?:\.1)*%?")
_LEFT_TO_RIGHT_STRETCH = re.compile(rf"L(?:[L1.% ]*[L1])?|{_NUMBER.pattern}")
_RIGHT_TO_LEFT_STRETCH = re.compile(r"R[R1.% ]*R")


def logical_order(words: list[Word], spaces: list[str], right_to_left: bool) -> tuple[list[Word], list[str]]:
    """Undoes the bidirectional algorithm. `spaces` has what stands before each word."""
    tokens = [token for pair in zip(spaces, words, strict=True) for token in pair if token]
    outline = "".join(map(_kind, tokens))
    if right_to_left:
        spans = [found.span() for found in _LEFT_TO_RIGHT_STRETCH.finditer(outline)] + [(0, len(tokens))]
    else:
        outer = [found.span() for found in _RIGHT_TO_LEFT_STRETCH.finditer(outline)]
        spans = [found.span() for span in outer for found in _NUMBER.finditer(outline, *span)] + outer
    for start, end in spans:
        tokens[start:end] = tokens[start:end][::-1]
    places = [index for index, token in enumerate(tokens) if isinstance(token, Word)]
    before = [tokens[index - 1] if index else "" for index in places]
    return [token for token in tokens if isinstance(token, Word)], [s if isinstance(s, str) else "" for s in before]


def face_brackets_inwards(runs: list[Run]) -> None:
    """Producers disagree on whether a bracket is stored as drawn or as meant; a pair that faces outwards tells."""
    brackets = [character for run in runs for character in run.text if character in _OPENING + _CLOSING]
    if brackets and brackets[0] in _CLOSING and brackets[-1] in _OPENING:
        for run in runs:
            run.text = run.text.translate(_MIRRORED)


def _kind(token: Word | str) -> str:
    if isinstance(token, str):
        return " "
    if RIGHT_TO_LEFT.search(token.text):
        return "R"
    if any(map(str.isalpha, token.text)):
        return "L"
    return "1" if token.text[0].isdigit() else "%" if token.text == "%" else "."
