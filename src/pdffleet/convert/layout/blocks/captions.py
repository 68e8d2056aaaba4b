"""Captions and source notes, which are known by how they open."""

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
_TABLE_NAME = re.compile(rf"[<\[]?(?i:{_TABLE}|exhibit)")
_NOTE = "(?:data )?(?:sources?|notes?|abbreviations?|quelle|fuente|fonte|注|资料来源)"
opens_note = re.compile(rf"(?i){_NOTE} ?[:：.]").match
_MOST_TITLE_LINES = 3
_REACH = 4  # ems from a caption to what it is for


def names_table(text: str) -> bool:
    return bool(_TABLE_NAME.match(text) and opens_caption(text))


def mark_captions(blocks: list[Block]) -> list[Block]:
    """Each ends up next to its picture or table, though the order of reading may have parted them."""
    plain = {at: block for at, block in enumerate(blocks) if isinstance(block, Paragraph) and not block.heading}
    captions = {
        at: block for at, block in plain.items() if block.purpose != "code" and opens_caption(block.printed[0].text)
    }
    if not captions:
        return blocks
    subjects = SpatialIndex([block for block in blocks if isinstance(block, Picture | Table)], attrgetter("box"))
    instead: dict[Block, list[Block]] = {}  # what takes the place of a block
    for at, caption in captions.items():
        caption.purpose = "caption"
        later = (blocks[index] for index in range(at + 1, len(blocks)))
        title = next((block for block in later if block not in instead), None)
        if isinstance(title, Paragraph) and _is_its_title(title, caption):
            caption.lines, caption.printed = caption.lines + title.lines, caption.printed + title.printed
            caption.box = Box.around([caption.box, title.box])
            instead[title] = []
        if picture := _picture_for(caption, subjects):
            subjects.remove(picture)
            is_over_it = caption.box.bottom <= picture.box.top + caption.size
            instead[picture], instead[caption] = [], [caption, picture] if is_over_it else [picture, caption]
    return [each for block in blocks for each in instead.get(block, [block])]


def _is_its_title(title: Paragraph, caption: Paragraph) -> bool:
    """The number may stand on a line of its own, in other type than the title under it."""
    if caption.text.count(" ") > 1 or title.purpose == "code" or opens_caption(title.text):
        return False
    return len(title.printed) <= _MOST_TITLE_LINES and -1 < (title.box.top - caption.box.bottom) / title.size < 1


def _picture_for(caption: Paragraph, subjects: SpatialIndex[Picture | Table]) -> Picture | None:
    kind = Table if names_table(caption.printed[0].text) else Picture
    near = subjects.meeting(caption.box.grown(_REACH * caption.size, _REACH * caption.size))
    subject = min(near, key=lambda each: _distance(caption, each, kind), default=None)
    return subject if isinstance(subject, Picture) and _distance(caption, subject, kind) < _REACH else None


def _distance(caption: Paragraph, subject: Picture | Table, kind: type) -> float:
    """In ems."""
    one, other = caption.box, subject.box
    across, down = max(0, one.x0 - other.x1, other.x0 - one.x1), max(0, one.top - other.bottom, other.top - one.bottom)
    return (across + down) / caption.size + (not isinstance(subject, kind)) + (across > 0)
