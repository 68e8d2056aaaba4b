"""The text of the page model's blocks, as ToText writes it."""

import itertools
import re
from operator import attrgetter

from pdffleet.model.content.formula_text import LOWERED, RAISED, text_of_formula
from pdffleet.model.content.page import Block, Cell, Listing, Paragraph, Run, Table

_FIGURES = re.compile(r"(?!.*\d\.\d)(?=.*\d)[-−–+=()0-9,.*∗†‡§ ]+")
# Matches "before^script" for superscripts that read well unraised: ordinals, abbreviations and footnote letters.
_SPELLS_A_WORD = re.compile(
    r"(?i)\d\^(?:st|nd|rd|th|[aeo]s?|e?re?|[eè]me|nde|[dt]e)$|(?:[^\W\d].|[.,;:]|\b[mn])\^[^\W\d]+$|L\^A$|\^\[|^\s*\^"
)
_SHIFT = attrgetter("style.shift")


def text_of_blocks(blocks: list[Block], separator: str) -> str:
    return separator.join(filter(None, map(text_of_block, blocks)))


def text_of_block(block: Block) -> str:
    if isinstance(block, Paragraph):
        text = block.text if block.purpose == "code" else _text_of_lines(block.lines)
        return f"{block.label} {text}" if block.label else text
    if isinstance(block, Listing):
        items = (f"{item.label} {text_of_blocks(item.blocks, chr(10))}".strip() for item in block.items)
        return "\n".join(item.replace("\n", "\n  ") for item in items)
    if isinstance(block, Table):
        return "\n".join(filter(None, ("\t".join(map(_cell, row)).rstrip() for row in block.rows)))
    return "\n".join(filter(None, map(text_of_block, block.labels)))


def spellings(line: list[Run]) -> list[str]:
    """Returns the plain text of each run: "" for struck text, and 10⁶ or 2^k for a power."""
    texts: list[str] = []
    for shift, group in itertools.groupby(line, _SHIFT):
        own = ["" if run.style.struck else _spelled(run) for run in group]
        texts += _as_script(own, shift, "".join(texts[-2:])[-2:]) if shift else own
    return texts


def _spelled(run: Run) -> str:
    return (
        run.text.replace(run.text.strip(), text_of_formula(run.style.formula.tree)) if run.style.formula else run.text
    )


def _text_of_lines(lines: list[list[Run]]) -> str:
    texts = [
        _spelled(line[0]) if len(line) == 1 and not line[0].style.struck else _text_of_line(line) for line in lines
    ]
    return (
        texts[0]
        if len(texts) == 1
        else "\n".join([text for text, line in zip(texts, lines, strict=True) if text or not line])
    )


def _text_of_line(line: list[Run]) -> str:
    if not any(run.style.shift or run.style.struck or run.style.formula for run in line):
        return "".join([run.text for run in line])
    text, gap = "", None
    for run, spelled in zip(line, spellings(line), strict=True):
        if run.style.struck:  # its spaces collapse into one, so that its neighbours stay apart
            gap = gap or run.text[0].isspace() or run.text[-1].isspace()
        elif gap is None:
            text += spelled
        else:
            is_apart = (gap or text[-1:].isspace() or spelled[:1].isspace()) and spelled.strip()[:1] not in ".,;:!?)"
            space = "\t" if spelled.startswith("\t") else " " * is_apart
            text, gap = text.rstrip(" ") + (space if text else "") + spelled.lstrip(), None
    return text if gap is None else text.rstrip()


def _as_script(texts: list[str], shift: int, before: str) -> list[str]:
    """Returns a superscript or subscript as plain text.

    A subscript stays plain, as in CO2, unless digits would merge.
    """
    script = "".join(texts).strip()
    if _FIGURES.fullmatch(script) and (shift > 0 or before[-1:].isdigit() or before.endswith(("/", "⁄"))):
        return [text.translate(RAISED if shift > 0 else LOWERED) for text in texts]
    if shift < 0 or texts[0][:1].isspace() or not any(map(str.isalnum, script)):
        return texts
    if _SPELLS_A_WORD.search(f"{before}^{script}"):
        return texts
    if not script.replace(".", "").lstrip("-−").isalnum():
        texts = [f"({texts[0]}", *texts[1:]]
        texts[-1] = f"{texts[-1].rstrip()}){texts[-1][len(texts[-1].rstrip()) :]}"
    return [f"^{texts[0]}", *texts[1:]]


def _cell(cell: Cell) -> str:
    blocks = cell.blocks
    text = text_of_block(blocks[0]) if len(blocks) == 1 else " ".join(map(text_of_block, blocks))
    return " ".join(text.split()) + "\t" * (cell.columns - 1)
