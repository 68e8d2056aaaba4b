"""The indentation of a program, which is part of its meaning."""

import itertools
import re

from pdffleet.convert.layout.drafts import Block, Paragraph
from pdffleet.convert.marks import words_in

_CODE = re.compile(r"(?m)[{}=]|[:;]$|\w\(")
_CHARACTER_WIDTH = 0.6  # ems, in nearly every font of fixed width
_DEEPEST = 40  # characters


def indent_code(blocks: list[Block]) -> None:
    for is_verbatim, group in itertools.groupby(blocks, _is_verbatim):
        paragraphs = [block for block in group if isinstance(block, Paragraph)] if is_verbatim else []
        if not any(_CODE.search(paragraph.text) for paragraph in paragraphs):
            continue
        first = max(words_in(span for each in paragraphs for span in each.printed[0].spans), key=lambda w: len(w.text))
        width = (first.x1 - first.x0) / len(first.text) or _CHARACTER_WIDTH * first.size
        left = min([paragraph.box.x0 for paragraph in paragraphs])
        for paragraph in paragraphs:
            for runs, line in zip(paragraph.lines, paragraph.printed, strict=True):
                runs[0].text = " " * min(_DEEPEST, round((line.x0 - left) / width)) + runs[0].text


def _is_verbatim(block: Block) -> bool:
    if not isinstance(block, Paragraph) or block.heading or len(block.lines) != len(block.printed):
        return False
    return all(run.style.mono for line in block.lines for run in line)
