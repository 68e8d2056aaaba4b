"""Parses Tesseract's output, in the hOCR format. Lengths are in pixels."""

import itertools
import math
import re
from statistics import fmean, median
from typing import NamedTuple
from xml.etree import ElementTree

from pdffleet.convert.characters import RIGHT_TO_LEFT, UNSPACED, clean
from pdffleet.convert.marks import Box
from pdffleet.convert.sequences import runs_of

_WIDEST_SPACE = 1.5  # heights of its line
_NO_SPACE = re.compile("(?<![A-Za-z0-9,.]) | (?![A-Za-z0-9])")  # any space except between Latin words


class Word(NamedTuple):
    text: str
    box: Box  # around its ink, in its line's coordinates
    baseline: float
    confidence: float  # of 100


class Line(NamedTuple):
    words: list[Word]  # from left to right
    height: float  # from its ascenders to its descenders
    angle: int  # 270 where it runs down the image, and 90 where it runs up

    @property
    def box(self) -> Box:
        return Box.around([word.box for word in self.words])


def pages_of(markup: str) -> list[list[Line]]:
    """Returns each page's lines, split at wide gaps into phrases, since Tesseract's lines may cross table cells."""
    pages = ElementTree.fromstring(markup).iterfind("{*}body/{*}div")
    return [[part for span in page.iterfind(".//{*}p/{*}span") for part in _parts(_line(span))] for page in pages]


def _parts(line: Line) -> list[Line]:
    parts = runs_of(line.words, lambda part, word: word.box.x0 - part[-1].box.x1 <= _WIDEST_SPACE * line.height)
    return [line._replace(words=words) for words in parts]


def _line(span: ElementTree.Element) -> Line:
    properties = _properties(span)
    box, height = Box(*properties["bbox"]), properties["x_size"][0]
    slope, offset = properties.get("baseline", [math.inf, 0])
    is_horizontal = abs(slope) < 1 or (box.width >= box.height and "textangle" not in properties)
    angle = 0 if is_horizontal else round(properties.get("textangle", [270])[0])
    box = box.turned(-angle)
    if abs(slope) >= 1:  # Tesseract found no baseline
        slope, offset = 0, -properties["x_descenders"][0]
    words = []
    for inner in span:
        if text := clean("".join(inner.itertext()).strip()):
            own = _properties(inner)
            place = Box(*own["bbox"]).turned(-angle)
            baseline = box.bottom + offset + slope * ((place.x0 + place.x1) / 2 - box.x0)
            words.append(Word(text, place, baseline, own["x_wconf"][0]))
    text = "".join(word.text for word in words)
    if RIGHT_TO_LEFT.search(text):
        words.sort(key=lambda word: word.box.x0 + word.box.x1)
    elif 2 * len(UNSPACED.findall(text)) > len(text):
        words = _unspaced(words, height) if is_horizontal else [_as_one(words)._replace(box=box, baseline=box.bottom)]
    return Line(words, height, angle)


def _unspaced(words: list[Word], height: float) -> list[Word]:
    """Regroups ideographs into words at wide gaps only. Tesseract's words are arbitrary there, and overlap."""
    ends = list(itertools.accumulate([word.box.x1 for word in words], max))
    starts = list(itertools.accumulate([word.box.x0 for word in reversed(words)], min))[::-1]
    cuts = [at for at in range(1, len(words)) if starts[at] - ends[at - 1] > 2 * _WIDEST_SPACE * height]
    return [_as_one(words[start:end]) for start, end in itertools.pairwise([0, *cuts, len(words)])]


def _as_one(words: list[Word]) -> Word:
    text = _NO_SPACE.sub("", " ".join(word.text for word in words))
    box = Box.around([word.box for word in words])
    return Word(text, box, median(word.baseline for word in words), fmean(word.confidence for word in words))


def _properties(element: ElementTree.Element) -> dict[str, list[float]]:
    entries = (entry.split() for entry in element.attrib["title"].split(";"))
    return {name: list(map(float, values)) for name, *values in entries}
