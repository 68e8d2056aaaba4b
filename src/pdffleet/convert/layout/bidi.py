"""Converts a line of mixed-direction text from visual order to logical (reading) order."""

import itertools
import re
import unicodedata

from msgspec.structs import replace

from pdffleet.convert.characters import COMPARISONS
from pdffleet.convert.marks import Word
from pdffleet.model.content.page import Run

_OPENING, _CLOSING = "([{«", ")]}»"
_BRACKET = re.compile(f"[{re.escape(_OPENING + _CLOSING)}]")
_AS_OPENING, _AS_CLOSING = str.maketrans(_CLOSING, _OPENING), str.maketrans(_OPENING, _CLOSING)
_AFTER_A_PHRASE = " \t.,:;!?،؛؟"

# A line's outline has a character for each word and space, by its class in Unicode's bidirectional algorithm:
# L, R and A are Latin, Hebrew and Arabic words; 1 is a number, and 2 one that follows the Arabic rules; a comma joins
# any digits, a minus joins those of a 1, and % is its unit; ( is a bracket, and . any other sign.
_OUTLINE = {"L": "L", "R": "R", "AL": "A", "EN": "1", "AN": "2", "CS": ",", "ES": "-", "ET": "%"}
_NUMBER = re.compile(r"%*1(?:[-,]?1)*%*|2(?:,?2)*%?")
_LATIN = re.compile(r"L(?:[^RA2]*(?:L|1%*))?")
_LEFT_TO_RIGHT_STRETCH = re.compile(f"{_LATIN.pattern}|{_NUMBER.pattern}")
_RIGHT_TO_LEFT_STRETCH = re.compile(r"[RA](?:[^L]*[RA])?")
_WITH_A_SIGN = re.compile(r"[12,]*[-%]")
_BETWEEN_WORDS = re.compile(r"[^LRA]+")
# Numbers that are read from left to right as a whole, though the bidirectional algorithm would not draw them so.
_WHOLE_NUMBER = re.compile(
    r"""(?<!\S)(?:
        \+\d+(?:[ -]\d+)+  # a telephone number
        | (?<!\d[ ])[-−+]?\d{1,3}(?:[ ]\d{3})+(?:[.,]\d+)?(?![ ]\d)  # groups of thousands
        | [-−+]\d+(?:[.,]\d+)*[%٪]?(?=[ ])  # a sign; but at the line's right end, "-1" labels an item
        | \d+(?:[.,]\d+)*[ ][A-Za-z]+  # a unit
    )(?!\S)""",
    re.VERBOSE,
)


def logical_order(words: list[Word], spaces: list[str], right_to_left: bool) -> tuple[list[Word], list[str]]:
    """Returns the words and spaces in logical order, by reversing Unicode's bidirectional algorithm.

    `spaces` holds the whitespace before each word.
    """
    tokens: list[Word | str] = [token for pair in zip(spaces, words, strict=True) for token in pair if token]
    whole = _in_whole_numbers(tokens) if right_to_left else {}
    outline = _with_arabic_numbers("".join([whole.get(at) or _kind(token) for at, token in enumerate(tokens)]))
    if right_to_left:
        spans = [_with_its_bracket(found) for found in _LEFT_TO_RIGHT_STRETCH.finditer(outline)]
        has_arabic = "A" in outline or "2" in outline
        for start, end in spans:
            # After an Arabic word, a browser would reverse a range and put a percent sign on the left.
            if whole.keys() & range(start, end) or (has_arabic and _WITH_A_SIGN.match(outline[start:end])):
                tokens[start:end] = map(_kept_in_order, tokens[start:end])
        spans.append((0, len(tokens)))
    else:
        outer = [found.span() for found in _RIGHT_TO_LEFT_STRETCH.finditer(outline)]
        spans = [found.span() for span in outer for found in _NUMBER.finditer(outline, *span)] + outer
    for start, end in spans:
        tokens[start:end] = map(_mirrored, tokens[start:end][::-1])
    places = [index for index, token in enumerate(tokens) if isinstance(token, Word)]
    before = [tokens[index - 1] if index else "" for index in places]
    return [token for token in tokens if isinstance(token, Word)], [s if isinstance(s, str) else "" for s in before]


def face_brackets_inwards(runs: list[Run]) -> None:
    """Makes each bracket in a right-to-left line an opening or a closing one, according to its context.

    Producers disagree on whether to store a bracket as drawn or as meant, and PDFium mirrors some. A bracket therefore
    opens if it touches the text after it, and closes if it touches the text before it.
    """
    text = "".join([run.text for run in runs])
    letters, depth = list(text), 0
    for found in _BRACKET.finditer(text):
        at = found.start()
        is_free_before = not text[at - 1 : at].strip()
        is_free_after = text[at + 1 : at + 2] in _AFTER_A_PHRASE
        if is_free_before != is_free_after:
            opens = is_free_before
        elif at and _BRACKET.match(text[at - 1]) and depth and letters[at - 1] in _OPENING:
            opens = True
        else:
            opens = not depth and (found[0] in _OPENING or bool(_BRACKET.search(text, at + 1)))
        letters[at] = found[0].translate(_AS_OPENING if opens else _AS_CLOSING)
        depth = depth + 1 if opens else max(0, depth - 1)
    start = 0
    for run in runs:
        run.text, start = "".join(letters[start : start + len(run.text)]), start + len(run.text)


def _in_whole_numbers(tokens: list[Word | str]) -> dict[int, str]:
    """Returns the indexes of the tokens that match `_WHOLE_NUMBER`, each with a class that keeps the number whole."""
    texts = [token if isinstance(token, str) else token.text for token in tokens]
    indexes = [*itertools.chain(*[[index] * len(text) for index, text in enumerate(texts)])]
    numbers = _WHOLE_NUMBER.finditer("".join(texts))
    return {at: "L" if found[0][-1].isalpha() else "1" for found in numbers for at in indexes[slice(*found.span())]}


def _mirrored(token: Word | str) -> Word | str:
    """Returns the token with a sign such as < mirrored, since right-to-left text draws it the other way round."""
    if isinstance(token, str) or len(token.text) > 1 or ord(token.text) not in COMPARISONS:
        return token
    return replace(token, text=token.text.translate(COMPARISONS))


def _kept_in_order(token: Word | str) -> Word | str:
    return token if isinstance(token, str) else replace(token, style=replace(token.style, left_to_right=True))


def _with_arabic_numbers(outline: str) -> str:
    """Returns the outline with class 2 for each number that follows an Arabic word (and so is printed to its left)."""

    def resolved(found: re.Match[str]) -> str:
        follows_latin = outline[found.start() - 1 : found.start()] == "L"
        is_arabic = outline[found.end() : found.end() + 1] == "A" and not follows_latin
        return found[0].replace("1", "2") if is_arabic else found[0]

    return _BETWEEN_WORDS.sub(resolved, outline)


def _with_its_bracket(stretch: re.Match[str]) -> tuple[int, int]:
    """Returns the range of a left-to-right stretch, extended over the closing bracket of one that opens inside it."""
    start, end = stretch.span()
    is_unclosed = stretch[0].count("(") % 2 and stretch.string.startswith("(", end)
    return start, end + 1 if is_unclosed else end


def _kind(token: Word | str) -> str:
    if isinstance(token, str):
        return " "
    classes = set(map(unicodedata.bidirectional, token.text))
    for name in ("AL", "R", "L", "AN", "EN", "ET", "CS", "ES"):
        if name in classes:
            return _OUTLINE[name]
    return "(" if _BRACKET.match(token.text) else "."
