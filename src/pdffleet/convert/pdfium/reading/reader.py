"""Gathers everything that is on one page."""

import functools
import operator
from collections import Counter

from pdffleet.convert.characters import UNSPACED
from pdffleet.convert.legibility import garbling
from pdffleet.convert.marks import Marks, Span, TickBox, words_in
from pdffleet.convert.pdfium import frame
from pdffleet.convert.pdfium.document import Page
from pdffleet.convert.pdfium.images import lost_letters
from pdffleet.convert.pdfium.images.close_up import close_up
from pdffleet.convert.pdfium.objects import switched
from pdffleet.convert.pdfium.reading import links
from pdffleet.convert.pdfium.reading.drawing import read_drawing
from pdffleet.convert.pdfium.reading.fields import read_list_boxes, read_tick_boxes, ticks_of_options
from pdffleet.convert.pdfium.reading.icon_fonts import name_icons
from pdffleet.convert.pdfium.reading.notes import read_notes, words_of_note
from pdffleet.convert.pdfium.reading.tag_readers import tags_of
from pdffleet.convert.pdfium.text.glyphs import Glyphs
from pdffleet.convert.pdfium.text.reader import read_spans
from pdffleet.convert.pdfium.text.unmapped import is_unmapped
from pdffleet.convert.pdfium.text.writing_systems.vertical import DOWNWARDS
from pdffleet.convert.pdfium.visibility.check import Attempt, VisibilityCheck
from pdffleet.convert.pdfium.visibility.layers import on_hidden_layers


def read_marks(
    page: Page, with_links: bool, attempt: Attempt = operator.call, with_destinations: bool = False
) -> Marks:
    bookmarks = page.document.bookmarks
    link_areas = links.read_links(page, with_destinations) if with_links else []
    fields = read_tick_boxes(page) if page.is_annotated else []
    list_boxes = read_list_boxes(page) if page.is_annotated else []
    notes = read_notes(page) if page.is_annotated else []
    visibility = VisibilityCheck(page, attempt)
    page.flatten()
    visible, tags, hidden = page.visible_box(), tags_of(page), on_hidden_layers(page)
    with switched(hidden, on=False):
        glyphs = Glyphs(lost_letters.open_text(page), page.objects, visible, is_tagged=bool(tags))
    visibility.remove_hidden(glyphs)
    spans, meter = read_spans(glyphs, page.document.may_have_maps)
    spans = name_icons(spans, functools.partial(close_up, page, attempt))
    spans, is_garbled = garbling.judge(spans, lambda own: is_unmapped(own, glyphs))
    rotation = page.rotation()
    angle = main_angle(spans) if spans else rotation
    spans += [word for note in notes for word in words_of_note(note, angle)]
    drawing = read_drawing(page.objects, visible, angle, set(hidden), with_text=not spans and not glyphs.hidden)
    drawing.pixels_in = functools.partial(close_up, page, attempt, angle)
    spans = visibility.marked(spans, drawing, angle)
    if page.is_annotated and not spans:  # a sketch or a stamp may be the page's only content
        drawing.artwork.append(frame.upright(visible, angle))
    links.put_on_words(visibility.visible_links(link_areas), spans, angle)
    tick_boxes = [TickBox(frame.upright(rect, angle), is_ticked) for rect, is_ticked in fields]
    tick_boxes += [tick for list_box in list_boxes for tick in ticks_of_options(list_box, words_in(spans), angle)]
    return Marks(
        box=frame.upright(visible, angle),
        angle=angle,
        shown=frame.upright(visible, rotation),
        rotation=rotation,
        spans=spans,
        is_vertical=is_vertical(spans, angle, rotation),
        tags=tags,
        drawing=drawing,
        tick_boxes=tick_boxes,
        is_garbled=is_garbled,
        warnings=visibility.warnings,
        glyphs=meter,
        bookmark_depth=functools.partial(bookmarks.depth_of, page.number) if bookmarks.exist else None,
    )


def is_vertical(spans: list[Span], angle: int, rotation: int) -> bool:
    if (angle, rotation) != (DOWNWARDS, 0):
        return False
    text = "".join([span.text for span in spans]).replace(" ", "")
    return 2 * len(UNSPACED.findall(text)) > len(text)


def main_angle(spans: list[Span]) -> int:
    """Returns the angle at which most of the words are set. Two ideographs count as a word."""
    if len({span.angle for span in spans}) == 1:
        return spans[0].angle
    counts: Counter[int] = Counter()
    for span in spans:
        counts[span.angle] += span.word_count + len(UNSPACED.findall(span.text)) // 2
    return counts.most_common(1)[0][0]
