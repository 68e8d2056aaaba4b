"""Measures the face (font, size, weight and colour) of a paragraph and of a page's body text."""

import functools
import itertools
from collections import Counter, defaultdict
from operator import attrgetter
from typing import NamedTuple

from pdffleet.convert.layout.drafts import Block, Paragraph, paragraphs_in

_MOSTLY = 0.8  # share of a paragraph's characters
_COVER_CHARACTERS = 150  # a page with no more than this may have no body text at all
# In points.
_LARGEST_BODY, _USUAL_BODY = 15.0, 11.0
_SIZE_STEP = 0.5


class Face(NamedTuple):
    size: float
    bold: bool
    italic: bool
    font: int
    colour: int


def face_of(paragraph: Paragraph) -> Face:
    """Returns the face of most of the paragraph's characters."""
    if len(paragraph.printed) == 1 and len(spans := paragraph.printed[0].spans) == 1:
        only = spans[0]
        return _face(only.size, only.style.bold, only.style.italic, only.font, only.colour)
    fonts: defaultdict[int, int] = defaultdict(int)
    colours: defaultdict[int, int] = defaultdict(int)
    bold = italic = 0
    for span in itertools.chain(*[line.spans for line in paragraph.printed]):
        length = len(span.text) - span.text.count(" ")
        fonts[span.font] += length
        colours[span.colour] += length
        bold += length * span.style.bold
        italic += length * span.style.italic
    most = _MOSTLY * sum(fonts.values())
    font, colour = max(fonts, key=fonts.__getitem__), max(colours, key=colours.__getitem__)
    return _face(size_of(paragraph), bold > most, italic > most, font, colour)


def size_of(paragraph: Paragraph) -> float:
    """Returns the paragraph's font size. Small capitals count as the size of their large capitals."""
    if paragraph.text.isupper():
        return max([span.size for line in paragraph.printed for span in line.spans])
    return max([line.size for line in paragraph.printed])


def body_face(blocks: list[Block]) -> Face:
    """Returns the face of the page's body text.

    Tables and notes are smaller than the text around them, so prose is tried first, and the larger face wins.
    """
    prose = [
        each for each in blocks if isinstance(each, Paragraph) and len(each.printed) > 1 and each.purpose == "paragraph"
    ]
    if face := _largest_usual(*_faces_in(prose)):
        return face
    paragraphs = list(paragraphs_in(blocks))
    faces, most = _faces_in(paragraphs)
    if face := _largest_usual(faces, most):
        return face
    # With so little text, the largest face is not the body's, even if it has the most characters.
    by_use = [face for face, _ in faces.most_common()]
    if smaller := [face for face in by_use if face.size < max(faces).size]:
        return smaller[0]._replace(size=min(smaller[0].size, _LARGEST_BODY), bold=False)
    is_title_of_a_picture = len(paragraphs) < len(blocks)
    return by_use[0]._replace(size=min(by_use[0].size, _USUAL_BODY), bold=False) if is_title_of_a_picture else by_use[0]


def _largest_usual(faces: Counter[Face], most: int) -> Face | None:
    enough = max(_COVER_CHARACTERS, most / 2)
    return max([face for face, count in faces.most_common() if count > enough], key=attrgetter("size"), default=None)


def _faces_in(paragraphs: list[Paragraph]) -> tuple[Counter[Face], int]:
    """Returns the character count of each face, and the highest count of any face that is not monospaced.

    A whole line counts towards the face of its longest span.
    """
    faces: Counter[Face] = Counter()
    most = 0
    for line in itertools.chain(*[paragraph.printed for paragraph in paragraphs]):
        span = line.spans[0] if len(line.spans) == 1 else max(line.spans, key=lambda span: len(span.text))
        faces[face := _face(line.size, line.bold, span.style.italic, span.font, span.colour)] += len(line.text)
        most = most if span.style.mono else max(most, faces[face])
    return faces, most


@functools.lru_cache(256)
def _face(size: float, bold: bool, italic: bool, font: int, colour: int) -> Face:
    return Face(max(1, round(size / _SIZE_STEP)) * _SIZE_STEP, bold, italic, font, colour)
