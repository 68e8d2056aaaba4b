"""Escapes a PDF's text so that it is not read as Markdown, with as few backslashes as possible.

Whether a character is special depends on its neighbours, so a whole paragraph is checked at once. During the check,
each fragment of our own markup is replaced by one control character, which a PDF's text never holds.
"""

import itertools
import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

Place = Literal["paragraph", "heading", "cell"]

STARS = "\x01"  # the delimiter of emphasis
TAG = "\x02"  # an HTML tag or a link's end, at which a bare address ends too
OTHER = "\x03"  # a code span, a formula, a link's start, or an escaped character
NOTE = "\x04"  # a footnote's mark


class Markup(Struct, frozen=True, gc=False):
    """A fragment of our own markup, with the control character that replaces it during escaping."""

    source: str
    stand_in: str


Fragment = str | Markup

_STAND_IN = re.compile("[\x01-\x04]")
_MAY_BE_SPECIAL = re.compile(r"[\\<&\]^$*_~`|#/]")  # all but the start of a block, and "www.", needs one of these
# Each alternative starts with a literal character and only then looks behind, since `re` skips quickly to a literal.
_ALWAYS = re.compile(
    r"""
      \\(?=[!-/:-@\[-`{-~\x01-\x04]|$)            # an escape, or a line break
    | <(?=[A-Za-z/!?]|[^\s<]*[@\x03\x04])         # a tag, or an address in angle brackets
    | &(?=\#?\w+;)                                # an entity
    | \((?<=[\]\x04].)                            # a link
    | \[(?=\^) | \[(?<=\^.)                       # a footnote
    | !(?=\x03) | \^(?=\x03) | \^(?<=\x03.)       # each makes an image or a footnote of our own link
    | !(?=\x04) | \^(?=\x04) | \[(?<=\x04.)       # or of our own footnote's mark
    | \$(?=\$) | \$(?<=\$.)                       # display math
    """,
    re.VERBOSE | re.MULTILINE,
)
# For a text with a newline before each line, the first too. The backslash goes where the match ends.
_OPENS_A_BLOCK = re.compile(
    r"""
    \n(?:
        (?=\#{1,6}(?:\s|$) | > | [-+*](?:\s|$) | ~~~ | ```)
      | (?=[-|:\ \t]+$)(?=.*-) | (?==+$)          # a table's second row, or a heading's underline
      | (?=(?:[*_][\ \t]*){3,}$)                  # a rule
      | (?=\[[\ \txX]\](?:\s|$))                  # a task's box
      | (?<=\A\n)(?=\[(?s:.*)\]:)                 # a link's definition
      | \x04(?=:)                                 # a footnote's
      | [0-9]{1,9}(?=[.)](?:\s|$))
    )""",
    re.VERBOSE | re.MULTILINE,
)
_CLOSES_A_HEADING = re.compile(r"(?<!\S)(?=#+$)")
# Delimiters that act only in pairs: a run of them that may open, and one that may close.
_PAIRED = {
    "*": (re.compile(r"(?<!\*)\*++(?=\S)"), re.compile(r"(?<=[^\s*])\*")),
    "_": (re.compile(r"(?<!\w)_++(?=\S)"), re.compile(r"(?<=[^\s_])_++(?!\w)")),
    "~": (re.compile(r"(?<!~)~++(?=\S)"), re.compile(r"(?<=[^\s~])~")),
    "$": (re.compile(r"\$(?=\S)"), re.compile(r"(?<=\S)\$(?![0-9])")),
    "`": (re.compile(r"`+"), re.compile(r"`+")),
}
_RUN = {delimiter: re.compile(re.escape(delimiter) + "+") for delimiter in _PAIRED}
_BARE_ADDRESS = re.compile(r"(?i)(?:://|www\.)[^ \t\n\x02]*")
_WHOLE_ADDRESS = re.compile(r"[^\\\x01\x03\x04]*(?:\x01[.,:!?]*)?")
_STARTS_AN_ADDRESS = re.compile(r"(?i)(?=://)|(?<=www)(?=\.)")


def is_ordinary(line: str, place: Place) -> bool:
    """Returns whether a one-line text certainly needs no escaping. This is a fast path for `source_of`."""
    if _MAY_BE_SPECIAL.search(line) or "www." in line.lower():
        return False
    return place != "paragraph" or not opens_a_block(line)


def opens_a_block(line: str) -> bool:
    return _OPENS_A_BLOCK.match("\n" + line) is not None


def source_of(fragments: Sequence[Fragment], place: Place) -> str:
    """Returns the fragments as Markdown source, with the plain text escaped.

    The text must have no control characters except tabs and newlines, and no line may start or end with a space.
    """
    markup = [fragment.source for fragment in fragments if isinstance(fragment, Markup)]
    text = "".join([fragment.stand_in if isinstance(fragment, Markup) else fragment for fragment in fragments])
    if special := _special_places(text, "".join(markup), place):
        text = "\\".join([text[start:end] for start, end in itertools.pairwise([0, *sorted(special), len(text)])])
    if "://" in text or "www." in text.lower():
        text = _BARE_ADDRESS.sub(_unlinked_if_garbled, text)
    if not markup:
        return text
    return "".join(itertools.chain(*zip(_STAND_IN.split(text), [*markup, ""], strict=True)))


def _special_places(text: str, markup: str, place: Place) -> set[int]:
    places = set(map(re.Match.start, _ALWAYS.finditer(text)))
    if place == "paragraph":
        places.update([found.end() - 1 for found in _OPENS_A_BLOCK.finditer("\n" + text)])
    elif place == "heading" and text.endswith("#"):
        places.update([found.end() for found in _CLOSES_A_HEADING.finditer(text)])
    elif place == "cell" and "|" in text:
        places.update([found.start() for found in re.finditer(r"\|", text)])
    for delimiter in _PAIRED:
        if delimiter in text:
            places |= _pairing_places(text, delimiter, delimiter in markup, places)
    return places


def _pairing_places(text: str, delimiter: str, is_in_markup: bool, escaped: set[int]) -> set[int]:
    opening, closing = _PAIRED[delimiter]
    last_closer = len(text) if is_in_markup else max((found.start() for found in closing.finditer(text)), default=-1)
    openers = {found.start() for found in opening.finditer(text) if found.end() <= last_closer}
    places: set[int] = set()
    for run in _RUN[delimiter].finditer(text):
        start, end = run.span()
        closes_ours = delimiter in "*~$" and is_in_markup and closing.match(text, start)
        if start in openers or start in escaped or closes_ours or (delimiter == "`" and openers):
            places.update(range(start, end))
    return places


def _unlinked_if_garbled(address: re.Match[str]) -> str:
    """Returns a bare URL, escaped so that GitHub does not link it if the link would swallow escapes or markup."""
    return address[0] if _WHOLE_ADDRESS.fullmatch(address[0]) else _STARTS_AN_ADDRESS.sub(r"\\", address[0])
