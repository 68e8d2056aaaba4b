"""A paragraph's runs as Markdown. From the outside in: strikes, links, formulas, emphasis, and shifts and code."""

import itertools
import re
import string
import unicodedata
from collections.abc import Callable, Hashable, Iterator
from operator import attrgetter
from typing import TypeVar
from urllib.parse import quote

from pdffleet.convert.writers.latex import latex_of
from pdffleet.convert.writers.markdown.escapes import (
    NOTE,
    OTHER,
    STARS,
    TAG,
    Markup,
    Piece,
    Place,
    is_ordinary,
    opens_a_block,
    source_of,
)
from pdffleet.model.content.formula import Node
from pdffleet.model.content.page import PLAIN, Run

Key = TypeVar("Key", bound=Hashable)

_CONTROLS = re.compile("[\0-\x08\n-\x1f\x85\u2028\u2029]")
_UNFIT_FOR_BACKTICKS = re.compile(r"[`|]|\]:")  # these act even inside a code span
_NOT_IN_A_NAME = re.compile(r"[!-/:-@\[-`{-~\s]")
_ENTITY_START = re.compile(r"&(?=#?\w+;)")
_MAY_EMPHASISE = re.compile(r"(?<![A-Za-z0-9\\])_")
_EMPHASIS = {
    (True, False): (Markup("**", STARS), Markup("<strong>", TAG), Markup("</strong>", TAG)),
    (False, True): (Markup("*", STARS), Markup("<em>", TAG), Markup("</em>", TAG)),
    (True, True): (Markup("***", STARS), Markup("<strong><em>", TAG), Markup("</em></strong>", TAG)),
}
_STRIKE = Markup("~~", STARS), Markup("<del>", TAG), Markup("</del>", TAG)
_LINK, _STRUCK, _FORMULA = attrgetter("link"), attrgetter("style.struck"), attrgetter("style.formula")
_BOLD_AND_ITALIC = attrgetter("style.bold", "style.italic")
_SHIFT_AND_MONO = attrgetter("style.shift", "style.mono")
_LINE_BREAKS: dict[Place, Piece] = {"paragraph": "\n", "heading": " ", "cell": Markup("<br>", TAG)}


class Footnotes:
    """Names each footnote for the file: by its printed label, or by its page and place there if that is taken."""

    def __init__(self) -> None:
        self._owners: dict[str, str] = {}  # for each printed label, the anchor of the first note that had it
        self._awaited: dict[str, str] = {}  # by anchor, the names of those whose marks have been written

    def mark(self, printed: str, anchor: str) -> Markup:
        label = _NOT_IN_A_NAME.sub("", printed.replace("*", "∗"))  # a star could pair with one of emphasis
        is_free = label and self._owners.setdefault(label.casefold(), anchor) == anchor
        name = self._awaited.setdefault(anchor, label if is_free else anchor.removeprefix("note-"))
        return Markup(f"[^{name}]", NOTE)

    def take_name(self, anchor: str) -> str | None:
        """Returns None if no mark has been written for the note."""
        return self._awaited.pop(anchor, None)


def inline(lines: list[list[Run]], place: Place, notes: Footnotes) -> str:
    pieces: list[Piece] = []
    for line in lines:
        if written := _line(line, notes):
            pieces += [_LINE_BREAKS[place], *written] if pieces else written
    if not pieces:
        return ""
    if len(pieces) == 1 and isinstance(text := pieces[0], str) and is_ordinary(text, place):
        return text
    # Two spaces break a line, and unlike a backslash they are no noise to a reader of the source.
    return source_of(pieces, place).replace("\n", "  \n")


def display(formula: Node) -> str:
    """Its line must not pass for the start of a list or a quotation, where dollars mean nothing."""
    latex = latex_of(formula)
    return f"$$\n{'{}' * opens_a_block(latex)}{latex}\n$$"


def _dollars(formula: Node) -> Markup:
    """GitHub reads a line as Markdown first, so it gets no doubled backslash and no underscore that emphasises."""
    latex = _MAY_EMPHASISE.sub("_ ", latex_of(formula).replace(r" \\ ", r" \cr "))
    return Markup(f"${latex}$", OTHER)


def without_controls(text: str) -> str:
    return text if text.isprintable() else _CONTROLS.sub(" ", text)


def _line(line: list[Run], notes: Footnotes) -> list[Piece]:
    if len(line) == 1 and line[0].style == PLAIN and not line[0].link:
        text = without_controls(line[0].text).strip()
        return [text] if text else []
    if not _text_of(line).isprintable():
        line = [Run(without_controls(run.text), run.style, run.link) for run in line]
    runs = _trimmed(line)
    if not any(map(_STRUCK, runs)):
        return _with_delimiters(_linked(runs, notes))
    pieces: list[Piece] = []
    for is_struck, group in _groups(runs, _STRUCK):
        pieces += [_STRIKE[1], *_linked(group, notes), _STRIKE[2]] if is_struck else _linked(group, notes)
    return _with_delimiters(pieces)


def _linked(runs: list[Run], notes: Footnotes) -> list[Piece]:
    if not any(map(_LINK, runs)):
        return _with_formulas(runs)
    pieces: list[Piece] = []
    for target, group in _groups(runs, _target):
        if not target:
            pieces += _with_formulas(group)
        elif target.startswith("#"):
            pieces.append(notes.mark(_text_of(group), target[1:]))
        else:
            pieces += _link(group, target)
    return pieces


def _target(run: Run) -> str | None:
    """Markdown has no anchors, so of the places in the document only a footnote can be linked to."""
    return None if run.link and run.link.startswith("#") and not run.link.startswith("#note-") else run.link


def _link(runs: list[Run], target: str) -> list[Piece]:
    address = quote(target, "%/:?#@!$&'()*+,;=[]~")
    if _text_of(runs) == address and ":" in address and not _ENTITY_START.search(address):
        return [Markup(f"<{address}>", TAG)]
    destination = re.sub(r"(?=[()])", r"\\", _ENTITY_START.sub("&amp;", address))
    inside = [part for piece in _with_formulas(runs) for part in _without_brackets(piece)]
    return [Markup("[", OTHER), *inside, Markup(f"]({destination})", TAG)]


def _without_brackets(piece: Piece) -> list[Piece]:
    if isinstance(piece, Markup):
        return [piece]
    return [Markup("\\" + part, OTHER) if part in "[]" else part for part in re.split(r"([\[\]])", piece) if part]


def _with_formulas(runs: list[Run]) -> list[Piece]:
    """Formulas stand outside emphasis, in which GitHub would not see them."""
    if not any(map(_FORMULA, runs)):
        return _emphasised(runs)
    pieces: list[Piece] = []
    for formula, group in _groups(runs, _FORMULA):
        if formula and pieces and _source(pieces[-1]).endswith(("$", "\\")):
            pieces.append(" ")
        elif pieces and _source(pieces[-1]).endswith("$") and _text_of(group)[0].isdigit():
            pieces.append(" ")  # before a digit, a dollar closes nothing
        pieces += [_dollars(formula.tree)] if formula else _emphasised(group)
    return pieces


def _emphasised(runs: list[Run]) -> list[Piece]:
    """Emphasis is never nested, and for now it is in tags."""
    if not any(map(any, map(_BOLD_AND_ITALIC, runs))):
        return _shifted(runs, None)
    pieces: list[Piece] = []
    for style, group in _groups(runs, _BOLD_AND_ITALIC):
        if style in _EMPHASIS and any(map(str.isalnum, _text_of(group))):
            _, opening, closing = _EMPHASIS[style]
            pieces += [opening, *_shifted(group, None), closing]
        else:
            pieces += _shifted(group, pieces[-1] if pieces else None)
    return pieces


def _shifted(runs: list[Run], previous: Piece | None) -> list[Piece]:
    if len(runs) == 1 and not (runs[0].style.shift or runs[0].style.mono):
        return [runs[0].text]
    pieces: list[Piece] = []
    for style, group in _groups(runs, _SHIFT_AND_MONO):
        shift, mono = style or (0, False)
        text = _text_of(group)
        inside: list[Piece] = [text]
        if mono:
            touches_code = not pieces and previous is not None and _source(previous).endswith("`")
            is_fit = not touches_code and not _UNFIT_FOR_BACKTICKS.search(text)
            inside = [Markup(f"`{text}`", OTHER)] if is_fit else _tagged("code", inside)
        pieces += _tagged("sup" if shift > 0 else "sub", inside) if shift else inside
    return pieces


def _tagged(name: str, inside: list[Piece]) -> list[Piece]:
    return [Markup(f"<{name}>", TAG), *inside, Markup(f"</{name}>", TAG)]


def _with_delimiters(pieces: list[Piece]) -> list[Piece]:
    """Turns the tags of emphasis into stars, and those of a strike into tildes, wherever every parser heeds those."""
    padded = [" ", *pieces, " "]
    for stars, opening, closing in (*_EMPHASIS.values(), _STRIKE):
        end = 0
        for _ in range(pieces.count(opening)):
            start = padded.index(opening, end)
            end = padded.index(closing, start)
            before, first, last, after = padded[start - 1], padded[start + 1], padded[end - 1], padded[end + 1]
            if _flanks(_source(before)[-1], _source(first)[0]) and _flanks(_source(after)[0], _source(last)[-1]):
                padded[start] = padded[end] = stars
    return padded[1:-1]


def _flanks(outer: str, inner: str) -> bool:
    """CommonMark's rule, less what parsers disagree on: symbols, tildes, and stars that touch."""
    if outer in "*~" or inner == "~":
        return False
    is_in_a_word = unicodedata.category(inner)[0] in "LMN"
    return is_in_a_word or outer.isspace() or outer in string.punctuation or unicodedata.category(outer)[0] == "P"


def _source(piece: Piece) -> str:
    return piece.source if isinstance(piece, Markup) else piece


def _groups(runs: list[Run], key: Callable[[Run], Key]) -> Iterator[tuple[Key | None, list[Run]]]:
    """Yields neighbours that are alike. The spaces at a group's ends come apart from it, with no key."""
    for value, members in itertools.groupby(runs, key):
        group = list(members)
        if not (group[0].text[0].isspace() or group[-1].text[-1].isspace()):
            yield value, group
            continue
        text = _text_of(group)
        before, core, after = text.partition(core) if (core := text.strip()) else (text, "", "")
        if before:
            yield None, [Run(before)]
        if core:
            yield value, [Run(core, group[0].style, group[0].link)] if len(group) == 1 else _trimmed(group)
        if after:
            yield None, [Run(after)]


def _text_of(runs: list[Run]) -> str:
    return runs[0].text if len(runs) == 1 else "".join([run.text for run in runs])


def _trimmed(runs: list[Run]) -> list[Run]:
    """Returns them without the spaces at their two ends, and with none that is empty."""
    runs = [run for run in runs if run.text]
    for at, strip in ((0, str.lstrip), (-1, str.rstrip)):
        while runs and runs[at].text[at].isspace():
            if text := strip(runs[at].text):
                runs[at] = Run(text, runs[at].style, runs[at].link)
            else:
                del runs[at]
    return runs
