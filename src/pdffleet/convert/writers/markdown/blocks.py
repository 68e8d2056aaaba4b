"""ToMarkdown: renders the page model's blocks as GitHub Flavored Markdown."""

import functools
import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple, TextIO

from msgspec.structs import replace

from pdffleet.convert.writers.html.inline import (
    cell_markup,
    directed,
    is_right_to_left,
    line_markup,
    with_direction_tags,
)
from pdffleet.convert.writers.latex import latex_of
from pdffleet.convert.writers.markdown.inline import Footnotes, display, inline, without_controls
from pdffleet.model.content.formula import members_of
from pdffleet.model.content.formula_text import text_of_formula
from pdffleet.model.content.outline import Outline
from pdffleet.model.content.page import (
    BULLET,
    Block,
    Box,
    Cell,
    Item,
    Listing,
    Page,
    Paragraph,
    Picture,
    Run,
    Style,
    Table,
    displayed_formula,
)
from pdffleet.options.parts import ConvertOptions

Lines = list[list[Run]]

NO_FIGURE = "<!-- picture -->"
_NOWHERE = Box(0, 0, 0, 0)
_MONOSPACED_SHARE = 0.6  # of a page's characters: if more are fixed-width, that is the page's ordinary font
_PLAIN_BULLETS = ("", BULLET, "-", "–", "*", "∗")
_NUMBER = re.compile(r"([1-9][0-9]{0,7}|0)([.)])")
_PUNCTUATION_THAT_ACTS = re.compile(r"[\\`*_\[\]<>&~$]")
_STARTS_NUMBERED = re.compile(r"[0-9]+[.)](\s|$)")
_MAY_FOLLOW_A_LINE = re.compile(r"(-|1[.)]) \S")  # any other list needs a blank line before it


class PageStyle(NamedTuple):
    """The page-wide properties that affect how a page's blocks are written."""

    is_monospaced: bool = False
    is_right_to_left: bool = False
    around: bool | None = False  # see `directed`; None once a right-to-left page has been seen

    def for_page(self, page: Page) -> "PageStyle":
        """Returns the style of `page`, which follows the page that has this style."""
        is_rtl = is_right_to_left(page)
        return PageStyle(_is_monospaced(page), is_rtl, None if is_rtl else self.around)


class Writer:
    def __init__(self, file: TextIO, title: str, language: str, options: ConvertOptions) -> None:
        self._file = file
        self._marks_pages = False
        self._started = False
        self.page_starts: list[tuple[int, int]] = []
        self._notes = Footnotes()
        self._page_style = PageStyle()

    def set_outline(self, outline: Outline) -> None:
        self._marks_pages = outline.page_count > 1

    def add(self, page: Page) -> None:
        self._page_style = self._page_style.for_page(page)
        self.page_starts = [] if self._marks_pages else [(page.number, 0)]
        mark = [f"<!-- page {page.number} -->"] if self._marks_pages else []
        if parts := mark + Renderer(self._page_style, self._notes).blocks(page.blocks):
            self._file.write(("\n" if self._started else "") + with_direction_tags("\n\n".join(parts)) + "\n")
            self._started = True

    def finish(self) -> None:
        pass


class Renderer:
    """Turns the blocks of a page into Markdown."""

    def __init__(self, page_style: PageStyle, notes: Footnotes) -> None:
        self._is_monospaced, self._is_right_to_left, self._around = page_style
        self._notes = notes

    def blocks(self, blocks: Sequence[Block]) -> list[str]:
        return kept_apart([part for block in blocks for part in self._block(block) if part])

    def _block(self, block: Block) -> list[str]:
        if isinstance(block, Listing):
            return self._listing(block)
        if isinstance(block, Table):
            return [self._pipe_table(block) if _fits_pipes(block) else self._html_table(block, "\n")]
        if isinstance(block, Picture):
            labels = [inline(self._plainer(label.lines), "paragraph", self._notes) for label in block.labels]
            return [_image(block) if block.file else NO_FIGURE, *labels]
        if block.kind == "code":
            return [_fenced(block)]
        if formula := displayed_formula(block):
            return [display(formula)]
        if block.level:
            lines = _without(block.lines, "italic") if _is_all(block.lines, "italic") else block.lines
            text = inline(self._plainer(lines, is_heading=True), "heading", self._notes)
            return [text and f"{'#' * block.level} {text}"]
        lines = _without(block.lines, "mono") if self._is_monospaced else block.lines
        if block.purpose == "footnote":
            return [self._footnote(block, self._directed(lines))]
        return [inline(self._directed(lines), "paragraph", self._notes)]

    def _footnote(self, note: Paragraph, lines: Lines) -> str:
        """Returns a footnote's definition, or plain text if nothing refers to it, since GitHub would hide that."""
        runs = [run for line in lines for run in (Run(" "), *line)]
        if name := self._notes.take_name(note.anchor):
            return f"[^{name}]: {inline([runs], 'paragraph', self._notes)}"
        return inline([[Run(note.label, Style(shift=1)), *runs]], "paragraph", self._notes)

    def _directed(self, lines: Lines) -> Lines:
        return [directed(line, self._is_right_to_left, self._around) for line in lines]

    def _plainer(self, lines: Lines, is_heading: bool = False) -> Lines:
        """Returns the lines with direction marks, and without styles that are redundant in a heading, cell or label."""
        if self._is_monospaced or _is_all(lines, "mono"):
            lines = _without(lines, "mono")
        return self._directed(_without(lines, "bold") if is_heading else lines)

    def _listing(self, listing: Listing) -> list[str]:
        """Renders a list. Markdown only has plain numbering, so any other label stays as text after a bullet."""
        opening, items = _continuations_folded(listing)
        if _counts_like_markdown(items):
            written = [self._item(item.label, item.blocks) for item in items]
        else:
            written = [self._item("-", blocks) for item in items if (blocks := _with_label(item))]
        return [*self.blocks(opening), "\n".join(filter(None, written))]

    def _item(self, marker: str, blocks: list[Block]) -> str:
        if not (parts := self.blocks(blocks)):
            return "" if marker == "-" else marker
        text = parts[0]
        for previous, part in itertools.pairwise(parts):
            is_tight = _MAY_FOLLOW_A_LINE.match(part) and not previous.endswith((">", "|"))
            text += ("\n" if is_tight else "\n\n") + part
        return f"{marker} " + re.sub(r"\n(?=.)", "\n" + " " * (len(marker) + 1), text)

    def _pipe_table(self, table: Table) -> str:
        """Returns the table in pipe syntax. That syntax requires a header, so the first row becomes one."""
        rows = [
            [inline(self._plainer(_lines_of(cell.blocks), is_heading=index == 0), "cell", self._notes) for cell in row]
            for index, row in enumerate(filter(None, table.rows))
        ]
        if not any(map(any, rows)):
            return ""
        width = max(map(len, rows))
        rows.insert(1, ["---"] * width)
        return "\n".join(f"| {' | '.join(row + [''] * (width - len(row)))} |" for row in rows)

    def _html_table(self, table: Table, between_rows: str) -> str:
        rows = [f"<tr>{''.join(map(self._html_cell, row))}</tr>" for row in table.rows]
        return between_rows.join(["<table>", *rows, "</table>"])

    def _html_cell(self, cell: Cell) -> str:
        parts = []
        for block in cell.blocks:
            if isinstance(block, Table):
                parts.append(self._html_table(block, ""))
            else:
                lines = self._plainer(_lines_of([block]), is_heading=cell.header)
                parts += [line_markup(_for_html_cell(line)) for line in lines]
        return cell_markup(cell, without_controls("<br>".join(parts)))


def kept_apart(parts: list[str]) -> list[str]:
    """Puts a comment between two numbered lists, or the second would be numbered on from the first."""
    apart = parts[:1]
    for previous, part in itertools.pairwise(parts):
        apart += ["<!-- -->", part] if _STARTS_NUMBERED.match(previous) and _STARTS_NUMBERED.match(part) else [part]
    return apart


def _image(picture: Picture) -> str:
    """Returns a Markdown image, with its description escaped so that it cannot act as markup or open a formula."""
    description = _PUNCTUATION_THAT_ACTS.sub(r"\\\g<0>", " ".join(without_controls(picture.alt).split()))
    return f"![{description}]({picture.file})"


def _for_html_cell(line: list[Run]) -> list[Run]:
    """Returns the runs for an HTML cell. Adjacent formulas get a space, since "$$" would open a display formula."""
    runs: list[Run] = []
    for run in map(_without_mathml, line):
        runs += [Run(" "), run] if runs and runs[-1].text.endswith("$") and run.text.startswith("$") else [run]
    return runs


def _without_mathml(run: Run) -> Run:
    """Returns the run without internal links, and with a formula as LaTeX or, if flat, as text.

    GitHub strips MathML.
    """
    if run.style.formula:
        tree = run.style.formula.tree
        is_flat = not any(member.parts for member in members_of(tree))
        return Run(run.text.replace(run.text.strip(), text_of_formula(tree) if is_flat else f"${latex_of(tree)}$"))
    return Run(run.text, run.style) if run.link and run.link.startswith("#") else run


def _is_monospaced(page: Page) -> bool:
    """Returns whether the page's prose is in a fixed-width font, as in a transcript, so that font is not code."""
    runs = [run for each in page.paragraphs() if each.purpose != "code" for line in each.lines for run in line]
    mono = sum([len(run.text) for run in runs if run.style.mono])
    return mono > 0 and mono > _MONOSPACED_SHARE * sum([len(run.text) for run in runs])


def _is_all(lines: Lines, style: str) -> bool:
    for line in lines:
        for run in line:
            if not getattr(run.style, style) and run.text.strip():
                return False
    return True


def _without(lines: Lines, style: str) -> Lines:
    return [[Run(run.text, _style_without(run.style, style), run.link) for run in line] for line in lines]


@functools.lru_cache(256)
def _style_without(style: Style, name: str) -> Style:
    return replace(style, **{name: False})


def _fenced(block: Paragraph) -> str:
    code = "\n".join(map(without_controls, block.text.split("\n")))
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", code))])
    return f"{fence}\n{code}\n{fence}" if code.strip() else ""


def _continuations_folded(listing: Listing) -> tuple[list[Block], list[Item]]:
    """Merges each unlabelled item of a numbered list into the one before. Returns any leading blocks, and the items."""
    if not listing.numbering:
        return [], listing.items
    items = [Item("", [])]
    for item in listing.items:
        if item.label:
            items.append(Item(item.label, list(item.blocks)))
        else:
            items[-1].blocks += item.blocks
    return items[0].blocks, items[1:]


def _counts_like_markdown(items: list[Item]) -> bool:
    if not (items and (first := _NUMBER.fullmatch(items[0].label))):
        return False
    return all(item.label == f"{number}{first[2]}" for number, item in enumerate(items, int(first[1])))


def _with_label(item: Item) -> list[Block]:
    if item.label in _PLAIN_BULLETS:
        return item.blocks
    label = Run(item.label + " ")
    if item.blocks and isinstance(first := item.blocks[0], Paragraph) and first.lines:
        return [replace(first, lines=[[label, *first.lines[0]], *first.lines[1:]]), *item.blocks[1:]]
    return [Paragraph(_NOWHERE, [[label]]), *item.blocks]


def _fits_pipes(table: Table) -> bool:
    cells = [cell for row in table.rows for cell in row]
    if any(cell.columns > 1 or cell.rows > 1 for cell in cells):
        return False
    return not any(isinstance(block, Table) for cell in cells for block in cell.blocks)


def _lines_of(blocks: Sequence[Block]) -> Lines:
    """Returns the blocks flattened into lines, which are all that a cell can hold."""
    lines: Lines = []
    for block in blocks:
        if isinstance(block, Paragraph):
            lines += block.lines
        elif isinstance(block, Listing):
            for item in block.items:
                first, *rest = _lines_of(item.blocks) or [[]]
                lines += [[Run(item.label + " "), *first] if item.label else first, *rest]
        elif isinstance(block, Table):
            lines += _lines_of([inner for row in block.rows for cell in row for inner in cell.blocks])
    return lines
