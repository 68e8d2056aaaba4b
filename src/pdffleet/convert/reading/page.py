"""Gathers everything that is on one page."""

import ctypes
import functools
import itertools
from collections import Counter
from collections.abc import Iterator

import pypdfium2.raw as pdfium

from pdffleet.convert.document import Page
from pdffleet.convert.marks import Box, Figure, Marks, Word
from pdffleet.convert.reading import frame, links, pictures
from pdffleet.convert.reading.objects import bounds, page_objects
from pdffleet.convert.reading.rules import rules_in
from pdffleet.convert.reading.tags import read_tags
from pdffleet.convert.reading.words import read_words

_MOST_PATHS = 5000  # beyond this it is a map or a chart


def read_page(page: Page, with_media: bool) -> Marks:
    """Links and pictures are read only `with_media`. They never change the order of the text."""
    targets = links.read_links(page.document.handle, page.handle) if with_media else []
    page.flatten()
    visible, tags = page.visible_box(), read_tags(page.handle)
    words = read_words(page.handle, visible, tagged=bool(tags))
    angle = _main_angle(words) if words else pdfium.FPDFPage_GetRotation(page.handle) * 90
    links.attach(targets, words, angle)

    figures = list(_figures(page, angle)) if with_media else []
    return Marks(frame.upright(visible, angle), angle, words, functools.partial(_rules, page, angle), figures, tags)


def _rules(page: Page, angle: int) -> list[Box]:
    paths = itertools.islice(page_objects(page.handle, pdfium.FPDF_PAGEOBJ_PATH), _MOST_PATHS)
    return [frame.upright(rule, angle) for handle, matrix in paths for rule in rules_in(handle, matrix)]


def _figures(page: Page, angle: int) -> Iterator[Figure]:
    for handle, matrix in page_objects(page.handle, pdfium.FPDF_PAGEOBJ_IMAGE):
        tag = pdfium.FPDFPageObj_GetMarkedContentID(ctypes.cast(handle, pdfium.FPDF_PAGEOBJECT))
        encode = functools.partial(pictures.encode, page.document.handle, page.handle, handle, matrix, angle)
        yield Figure(frame.upright(bounds(handle, matrix), angle), tag, encode)


def _main_angle(words: list[Word]) -> int:
    return Counter([word.angle for word in words]).most_common(1)[0][0]
