"""Renders a paragraph's runs and a cell's tags as HTML. Markdown uses them too, for tables with spanning cells."""

import functools
import itertools
import re
from collections.abc import Callable
from html import escape
from operator import attrgetter

from msgspec.structs import replace

from pdffleet.convert.characters import RIGHT_TO_LEFT, mostly_right_to_left
from pdffleet.convert.writers.html.mathml import mathml_of
from pdffleet.model.content.page import PLAIN, Cell, Page, Run, Style, text_of

# Unicode direction controls stand for these tags until the text is escaped. A PDF's text never keeps such controls.
_LEFT_TO_RIGHT, _RIGHT_TO_LEFT = "\u202d\u202c", "\u2067\u2069"
_DIRECTION_TAGS = str.maketrans(
    dict(
        zip(_LEFT_TO_RIGHT + _RIGHT_TO_LEFT, ['<bdo dir="ltr">', "</bdo>", '<span dir="rtl">', "</span>"], strict=True)
    )
)
_ARABIC_DIGIT = re.compile("[\u0660-\u0669]")
_ONE_NUMBER = r"\d+(?:[.,:/\xa0٫٬]\d+)*"
# A browser draws the numbers of such lines in the same order, whichever way the text around them runs.
_STEADY_LEFT_TO_RIGHT = re.compile(rf"\D*|{_ONE_NUMBER}|[0-9.,]+%|[^\W\d][^\u0660-\u0669]*\w\.?")
_STEADY_RIGHT_TO_LEFT = re.compile(rf"\D*|{RIGHT_TO_LEFT.pattern}.*{RIGHT_TO_LEFT.pattern}(?: {_ONE_NUMBER})?[.:]?")


def is_right_to_left(page: Page) -> bool:
    return mostly_right_to_left("".join([paragraph.text for paragraph in page.paragraphs()]))


def directed(line: list[Run], on_right_to_left_page: bool, around: bool | None) -> list[Run]:
    """Returns the line with direction marks where a browser would otherwise order its numbers unlike the page.

    `around` says whether the surrounding text is right-to-left, and is None where the viewer decides that. A line with
    no right-to-left letter is in visual order, unless it was printed with a full stop on its left.
    """
    if (text := text_of([line]).strip()).isascii() and around is False:
        return line
    if RIGHT_TO_LEFT.search(text):
        is_reversed = on_right_to_left_page or mostly_right_to_left(text)
    else:
        is_reversed = on_right_to_left_page and text.endswith(".") and not any(map(str.isalpha, text))
    if is_reversed:
        marks = "" if around or _STEADY_RIGHT_TO_LEFT.fullmatch(text) else _RIGHT_TO_LEFT
    else:
        is_at_risk = (around is not False or _ARABIC_DIGIT.search(text)) and not RIGHT_TO_LEFT.search(text)
        marks = _LEFT_TO_RIGHT if is_at_risk and not _STEADY_LEFT_TO_RIGHT.fullmatch(text) else ""
    parts: list[Run] = []
    for is_number, group in itertools.groupby(line, lambda run: run.style.left_to_right):
        runs = list(group)
        parts += _between(_LEFT_TO_RIGHT, runs) if is_number else runs
    return _between(marks, parts) if marks else parts


def _between(marks: str, runs: list[Run]) -> list[Run]:
    """Returns the runs between two direction marks.

    Outer spaces stay outside, or they would render on the wrong side.
    """
    text, inside = text_of([runs]), [replace(runs[0], text=runs[0].text.lstrip()), *runs[1:]]
    inside[-1] = replace(inside[-1], text=inside[-1].text.rstrip())
    before, _, after = text.partition(text.strip() or text)
    return [Run(before + marks[0]), *inside, Run(marks[1] + after)]


def with_direction_tags(markup: str) -> str:
    """Turns the marks of `directed` into tags, which unlike control characters do not disturb copying or searching."""
    return markup.translate(_DIRECTION_TAGS) if _LEFT_TO_RIGHT[0] in markup or _RIGHT_TO_LEFT[0] in markup else markup


def link_attributes(address: str) -> str:
    return f' href="{escape(address)}"' + ("" if address.startswith("#") else ' rel="noreferrer"')


def line_markup(line: list[Run], is_bold_already: bool = False, link: Callable[[str], str] = link_attributes) -> str:
    """Returns a line as HTML. `link` returns the attributes for a link's address, or "" if it cannot be followed."""
    if len(line) == 1 and line[0].style == PLAIN and not line[0].link:
        return escape(line[0].text, quote=False)
    parts = []
    for address, runs in itertools.groupby(line, attrgetter("link")):
        markup = "".join([_run(run, is_bold_already) for run in runs])
        if address and (core := markup.strip()) and (attributes := link(address)):
            markup = markup.replace(core, f"<a{attributes}>{core}</a>", 1)
        parts.append(markup)
    return "".join(parts)


def cell_markup(cell: Cell, inside: str, attributes: str = "") -> str:
    name = "th" if cell.header else "td"
    spans = f' colspan="{cell.columns}"' if cell.columns > 1 else ""
    if cell.rows > 1:
        spans += f' rowspan="{cell.rows}"'
    return f"<{name}{spans}{attributes}>{inside}</{name}>"


def _run(run: Run, is_bold_already: bool) -> str:
    style, core = run.style, run.text.strip()
    if not core or style == PLAIN:
        return escape(run.text, quote=False)
    before, _, after = run.text.partition(core)
    if style.formula:
        return before + mathml_of(style.formula.tree) + after
    opening, closing = _tags(style, is_bold_already)
    return before + opening + escape(core, quote=False) + closing + after


@functools.cache
def _tags(style: Style, is_bold_already: bool) -> tuple[str, str]:
    wrappers = {
        "del": style.struck,
        "strong": style.bold and not is_bold_already,
        "em": style.italic,
        "sub": style.shift < 0,
        "sup": style.shift > 0,
        "code": style.mono,
    }
    names = [name for name, applies in wrappers.items() if applies]
    return "".join([f"<{name}>" for name in names]), "".join([f"</{name}>" for name in reversed(names)])
