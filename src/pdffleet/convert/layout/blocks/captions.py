"""Finds captions and source notes by their first words, such as "Figure 2.1", "Tabelle 3" or "Source:"."""

import itertools
import re
from operator import attrgetter

from pdffleet.convert.layout.drafts import Block, Paragraph, Picture, Table
from pdffleet.convert.marks import Box
from pdffleet.convert.spatial_index import SpatialIndex

_TABLE = "table|tableau|tabelle|tabel|tabella|tabela|tabla|cuadro|tab\\.|таблица|جدول|表|표"
_FIGURE = (
    "figure|figura|figuur|figs?\\.?|abbildung|abb\\.|chart|graph|graphique|gráfico|diagram|exhibit|illustration|image|"
    "map|photo|plate|scheme|listing|рис\\.|рисунок|شكل|图|圖|図|그림"
)
_NUMBER = r"(?:[A-Z]{0,3}[-.]? ?\d+(?:[-.–]\d+)*[a-zA-Z]?(?:[-–][a-zA-Z])?|[IVX]+|[A-Z])(?![\w,)]|[-.–]\d)"
# "Table 2 shows" is a sentence.
_AFTER_NAME = rf"(?:\s*{_NUMBER}(?!\s*[a-z(]|\.\s*$)|\s*{_NUMBER}\.\s*$|\s*:|(?<=[A-Z]{2})\. )"
opens_caption = re.compile(rf"[<\[]?(?![a-z])(?i:{_TABLE}|{_FIGURE}){_AFTER_NAME}").match
opens_with_name = re.compile(rf"[<\[]?(?i:{_TABLE}|{_FIGURE})").match
_TABLE_NAME = re.compile(rf"[<\[]?(?i:{_TABLE}|exhibit)")
_NOTE = "(?:data )?(?:sources?|notes?|abbreviations?|quelle|fuente|fonte|注|资料来源)"
opens_note = re.compile(rf"(?i){_NOTE} ?[:：.]").match
_MOST_TITLE_LINES = 3
_SAME_SIZE = 0.3  # points
# In ems.
_REACH = 7  # the furthest that a caption is from what it describes
_ASIDE = 4  # added to the distance of a block that is neither above nor below the caption
_LINE_STEP, _TITLE_STEP = 1.35, 2  # the largest baseline steps: within a caption, and below a bare "Table 1"


def names_table(text: str) -> bool:
    return bool(_TABLE_NAME.match(text) and opens_caption(text))


def names_figure(caption: str) -> bool:
    return not (_TABLE_NAME.match(caption) or caption.lower().startswith("listing"))


def mark_captions(blocks: list[Block]) -> list[Block]:
    """Marks the captions, and returns the blocks with each caption moved next to the picture that it describes."""
    plain = {at: block for at, block in enumerate(blocks) if isinstance(block, Paragraph) and not block.heading}
    captions = {
        at: block for at, block in plain.items() if block.purpose != "code" and opens_caption(block.printed[0].text)
    }
    if not captions:
        return blocks
    instead: dict[Block, list[Block]] = {}  # the blocks that replace each block
    for at, caption in captions.items():
        caption.purpose = "caption"
        for index in range(at + 1, len(blocks)):
            if not isinstance(rest := blocks[index], Paragraph) or not _is_more_of(caption, rest):
                break
            caption.lines, caption.printed = caption.lines + rest.lines, caption.printed + rest.printed
            caption.box = Box.around([caption.box, rest.box])
            instead[rest] = []
    subjects = _subjects_of(list(captions.values()), blocks)
    for caption, subject in subjects.items():
        if isinstance(subject, Picture):
            is_over_it = caption.box.bottom <= subject.box.top + caption.size
            instead[subject], instead[caption] = [], [caption, subject] if is_over_it else [subject, caption]
    blocks = [each for block in blocks for each in instead.get(block, [block])]
    for one, other in itertools.pairwise(blocks):
        if isinstance(one, Paragraph) and subjects.get(one) is other:
            one.describes = "next"
        elif isinstance(other, Paragraph) and subjects.get(other) is one:
            other.describes = "previous"
    return blocks


def _is_more_of(caption: Paragraph, rest: Paragraph) -> bool:
    """Returns whether `rest` continues the caption: as the title below a bare number, or as lines in its style."""
    last, first = caption.printed[-1], rest.printed[0]
    if rest.purpose != "paragraph" or opens_caption(first.text) or not (first.x0 < last.x1 and last.x0 < first.x1):
        return False
    step = (first.y - last.y) / rest.size
    if caption.text.count(" ") <= 1:
        return len(rest.printed) <= _MOST_TITLE_LINES and 0 < step < _TITLE_STEP
    if opens_note(first.text) or abs(first.size - last.size) > _SAME_SIZE or not 0 < step < _LINE_STEP:
        return False
    is_centred = abs(first.x0 + first.x1 - last.x0 - last.x1) < rest.size and abs(first.x0 - last.x0) > 1
    return is_centred or (len(rest.printed) <= _MOST_TITLE_LINES and first.bold == last.bold and "\t" not in first.text)


def _subjects_of(captions: list[Paragraph], blocks: list[Block]) -> dict[Paragraph, Block]:
    """Returns the picture, table or code that each caption describes. Captions with fewer candidates choose first."""
    shown = [block for block in blocks if isinstance(block, Picture | Table) or getattr(block, "purpose", "") == "code"]
    index = SpatialIndex(shown, attrgetter("box"))
    choices = {}
    for caption in captions:
        near = index.meeting(caption.box.grown(_REACH * caption.size, _REACH * caption.size))
        costs = {each: _cost(caption, each) for each in near}
        choices[caption] = sorted([each for each in near if costs[each] < _REACH], key=costs.__getitem__)
    subjects: dict[Paragraph, Block] = {}
    taken: set[Block] = set()
    waiting = sorted(captions, key=lambda caption: len(choices[caption]))
    # A caption between two figures is matched only after its neighbours have been.
    for sweep, is_last in ((captions, False), (captions[::-1], False), (waiting, True)):
        for caption in sweep:
            free = [each for each in choices[caption] if each not in taken]
            free = [each for each in free if _is_named_by(caption, each)] or (free if is_last else [])
            if caption not in subjects and free and (is_last or len(free) == 1):
                subjects[caption] = free[0]
                taken.add(free[0])
    return subjects


def _is_named_by(caption: Paragraph, subject: Block) -> bool:
    if isinstance(subject, Paragraph):
        return not names_table(caption.printed[0].text)
    return names_figure(caption.text) if isinstance(subject, Picture) else names_table(caption.printed[0].text)


def _cost(caption: Paragraph, subject: Block) -> float:
    """Returns the distance from a caption to a block in ems, with a penalty for a block that is to one side."""
    one, other = caption.box, subject.box
    across, down = max(0, one.x0 - other.x1, other.x0 - one.x1), max(0, one.top - other.bottom, other.top - one.bottom)
    return (across + down) / caption.size + (_ASIDE if across else 0)
