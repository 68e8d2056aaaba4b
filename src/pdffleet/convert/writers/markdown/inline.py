"""Renders runs as Markdown. Markup nests in this order: strikethrough, links, formulas, emphasis, scripts, code."""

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
    Fragment,
    Markup,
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
_LINE_BREAKS: dict[Place, Fragment] = {"paragraph": "\n", "heading": " ", "cell": Markup("<br>", TAG)}


class Footnotes:
    """Gives each footnote a name that is unique in the file: its printed label, or else its page and position."""

    def __init__(self) -> None:
        self._owners: dict[str, str] = {}  # for each printed label, the anchor of the first note that had it
        self._awaited: dict[str, str] = {}  # by anchor: the names of footnotes whose marks have been written

    def mark(self, printed: str, anchor: str) -> Markup:
        plain = unicodedata.normalize("NFKC", printed).replace("*", "∗")  # a star could pair with one of emphasis
        label = _NOT_IN_A_NAME.sub("", plain)
        is_free = label and self._owners.setdefault(label.casefold(), anchor) == anchor
        name = self._awaited.setdefault(anchor, label if is_free else anchor.removeprefix("note-"))
        return Markup(f"[^{name}]", NOTE)

    def take_name(self, anchor: str) -> str | None:
        """Removes and returns the footnote's name, or None if no mark has been written for it."""
        return self._awaited.pop(anchor, None)


def inline(lines: list[list[Run]], place: Place, notes: Footnotes) -> str:
    fragments: list[Fragment] = []
    for line in lines:
        if written := _line(line, notes):
            fragments += [_LINE_BREAKS[place], *written] if fragments else written
    if not fragments:
        return ""
    if len(fragments) == 1 and isinstance(text := fragments[0], str) and is_ordinary(text, place):
        return text
    # Two trailing spaces make a line break, and unlike a backslash they do not clutter the source.
    return source_of(fragments, place).replace("\n", "  \n")


def display(formula: Node) -> str:
    """Returns a display formula. "{}" goes before LaTeX that Markdown would read as a list item or a quotation."""
    latex = latex_of(formula)
    return f"$$\n{'{}' * opens_a_block(latex)}{latex}\n$$"


def _dollars(formula: Node) -> Markup:
    """Returns an inline formula, with no double backslash or underscore that GitHub would first read as Markdown."""
    latex = _MAY_EMPHASISE.sub("_ ", latex_of(formula).replace(r" \\ ", r" \cr "))
    return Markup(f"${latex}$", OTHER)


def without_controls(text: str) -> str:
    return text if text.isprintable() else _CONTROLS.sub(" ", text)


def _line(line: list[Run], notes: Footnotes) -> list[Fragment]:
    if len(line) == 1 and line[0].style == PLAIN and not line[0].link:
        text = without_controls(line[0].text).strip()
        return [text] if text else []
    if not _text_of(line).isprintable():
        line = [Run(without_controls(run.text), run.style, run.link) for run in line]
    runs = _trimmed(line)
    if not any(map(_STRUCK, runs)):
        return _with_delimiters(_linked(runs, notes))
    fragments: list[Fragment] = []
    for is_struck, group in _groups(runs, _STRUCK):
        fragments += [_STRIKE[1], *_linked(group, notes), _STRIKE[2]] if is_struck else _linked(group, notes)
    return _with_delimiters(fragments)


def _linked(runs: list[Run], notes: Footnotes) -> list[Fragment]:
    if not any(map(_LINK, runs)):
        return _with_formulas(runs)
    fragments: list[Fragment] = []
    for target, group in _groups(runs, _target):
        if not target:
            fragments += _with_formulas(group)
        elif target.startswith("#"):
            fragments.append(notes.mark(_text_of(group), target[1:]))
        else:
            fragments += _link(group, target)
    return fragments


def _target(run: Run) -> str | None:
    """Returns the run's link, or None for an internal link other than to a footnote, since Markdown has no anchors."""
    return None if run.link and run.link.startswith("#") and not run.link.startswith("#note-") else run.link


def _link(runs: list[Run], target: str) -> list[Fragment]:
    address = quote(target, "%/:?#@!$&'()*+,;=[]~")
    if _text_of(runs) == address and ":" in address and not _ENTITY_START.search(address):
        return [Markup(f"<{address}>", TAG)]
    destination = re.sub(r"(?=[()])", r"\\", _ENTITY_START.sub("&amp;", address))
    inside = [part for fragment in _with_formulas(runs) for part in _without_brackets(fragment)]
    return [Markup("[", OTHER), *inside, Markup(f"]({destination})", TAG)]


def _without_brackets(fragment: Fragment) -> list[Fragment]:
    if isinstance(fragment, Markup):
        return [fragment]
    return [Markup("\\" + part, OTHER) if part in "[]" else part for part in re.split(r"([\[\]])", fragment) if part]


def _with_formulas(runs: list[Run]) -> list[Fragment]:
    """Renders the runs with their formulas outside any emphasis, inside which GitHub would not recognise them."""
    if not any(map(_FORMULA, runs)):
        return _emphasised(runs)
    fragments: list[Fragment] = []
    for formula, group in _groups(runs, _FORMULA):
        if formula and fragments and _source(fragments[-1]).endswith(("$", "\\")):
            fragments.append(" ")
        elif fragments and _source(fragments[-1]).endswith("$") and _text_of(group)[0].isdigit():
            fragments.append(" ")  # before a digit, a dollar closes nothing
        fragments += [_dollars(formula.tree)] if formula else _emphasised(group)
    return fragments


def _emphasised(runs: list[Run]) -> list[Fragment]:
    """Renders bold and italic as unnested HTML tags, which `_with_delimiters` later turns into asterisks."""
    if not any(map(any, map(_BOLD_AND_ITALIC, runs))):
        return _shifted(runs, None)
    fragments: list[Fragment] = []
    for style, group in _groups(runs, _BOLD_AND_ITALIC):
        if style in _EMPHASIS and any(map(str.isalnum, _text_of(group))):
            _, opening, closing = _EMPHASIS[style]
            fragments += [opening, *_shifted(group, None), closing]
        else:
            fragments += _shifted(group, fragments[-1] if fragments else None)
    return fragments


def _shifted(runs: list[Run], previous: Fragment | None) -> list[Fragment]:
    if len(runs) == 1 and not (runs[0].style.shift or runs[0].style.mono):
        return [runs[0].text]
    fragments: list[Fragment] = []
    for style, group in _groups(runs, _SHIFT_AND_MONO):
        shift, mono = style or (0, False)
        text = _text_of(group)
        inside: list[Fragment] = [text]
        if mono:
            touches_code = not fragments and previous is not None and _source(previous).endswith("`")
            is_fit = not touches_code and not _UNFIT_FOR_BACKTICKS.search(text)
            inside = [Markup(f"`{text}`", OTHER)] if is_fit else _tagged("code", inside)
        fragments += _tagged("sup" if shift > 0 else "sub", inside) if shift else inside
    return fragments


def _tagged(name: str, inside: list[Fragment]) -> list[Fragment]:
    return [Markup(f"<{name}>", TAG), *inside, Markup(f"</{name}>", TAG)]


def _with_delimiters(fragments: list[Fragment]) -> list[Fragment]:
    """Replaces emphasis tags with asterisks and <del> with tildes, wherever every parser would accept them."""
    padded = [" ", *fragments, " "]
    for stars, opening, closing in (*_EMPHASIS.values(), _STRIKE):
        end = 0
        for _ in range(fragments.count(opening)):
            start = padded.index(opening, end)
            end = padded.index(closing, start)
            before, first, last, after = padded[start - 1], padded[start + 1], padded[end - 1], padded[end + 1]
            if _flanks(_source(before)[-1], _source(first)[0]) and _flanks(_source(after)[0], _source(last)[-1]):
                padded[start] = padded[end] = stars
    return padded[1:-1]


def _flanks(outer: str, inner: str) -> bool:
    """Returns whether a delimiter here meets CommonMark's flanking rule, avoiding cases on which parsers disagree."""
    if outer in "*~" or inner == "~":  # parsers also disagree on symbols, which the last line leaves out
        return False
    is_in_a_word = unicodedata.category(inner)[0] in "LMN"
    return is_in_a_word or outer.isspace() or outer in string.punctuation or unicodedata.category(outer)[0] == "P"


def _source(fragment: Fragment) -> str:
    return fragment.source if isinstance(fragment, Markup) else fragment


def _groups(runs: list[Run], key: Callable[[Run], Key]) -> Iterator[tuple[Key | None, list[Run]]]:
    """Yields consecutive runs that have the same key.

    Spaces at a group's ends are yielded separately, with key None.
    """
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
    """Returns the runs without leading and trailing spaces, and without empty runs."""
    runs = [run for run in runs if run.text]
    for at, strip in ((0, str.lstrip), (-1, str.rstrip)):
        while runs and runs[at].text[at].isspace():
            if text := strip(runs[at].text):
                runs[at] = Run(text, runs[at].style, runs[at].link)
            else:
                del runs[at]
    return runs
