"""Gathers everything that is on one page."""

from collections import Counter

import pypdfium2.raw as pdfium

from pdffleet.convert.characters import UNSPACED
from pdffleet.convert.legibility import garbling
from pdffleet.convert.marks import Marks, TickBox, Word
from pdffleet.convert.pdfium import frame
from pdffleet.convert.pdfium.document import Page
from pdffleet.convert.pdfium.objects import Inventory
from pdffleet.convert.pdfium.reading import links
from pdffleet.convert.pdfium.reading.drawing import read_drawing
from pdffleet.convert.pdfium.reading.fields import read_list_boxes, read_tick_boxes, ticks_of_options
from pdffleet.convert.pdfium.reading.tag_readers import tags_of
from pdffleet.convert.pdfium.reading.visibility import Visibility
from pdffleet.convert.pdfium.text.spans import read_words
from pdffleet.convert.pdfium.text.vertical import DOWNWARDS


def read_marks(page: Page, with_links: bool) -> Marks:
    link_areas = links.read_links(page.document.handle, page.handle) if with_links else []
    fields = read_tick_boxes(page) if page.is_annotated else []
    list_boxes = read_list_boxes(page) if page.is_annotated else []
    page.flatten()
    visible, tags = page.visible_box(), tags_of(page)
    inventory = Inventory(page.handle)
    visibility = Visibility(page, inventory)
    words, is_garbled = garbling.judge(*read_words(page.handle, visibility, visible, tagged=bool(tags)))
    rotation = pdfium.FPDFPage_GetRotation(page.handle) * 90
    angle = main_angle(words) if words else rotation
    drawing = read_drawing(inventory, visible, angle, with_text=not words, hidden_images=visibility.hidden_images())
    if page.is_annotated and not words:  # a sketch or a stamp may be all that there is
        drawing.artwork.append(frame.upright(visible, angle))
    tick_boxes = [TickBox(frame.upright(rect, angle), is_ticked) for rect, is_ticked in fields]
    tick_boxes += [tick for list_box in list_boxes for tick in ticks_of_options(list_box, words, angle)]
    return Marks(
        box=frame.upright(visible, angle),
        angle=angle,
        shown=frame.upright(visible, rotation),
        rotation=rotation,
        words=words,
        is_vertical=is_vertical(words, angle, rotation),
        tags=tags,
        drawing=drawing,
        tick_boxes=tick_boxes,
        links=links.linked_words(link_areas, words, angle),
        is_garbled=is_garbled,
    )


def is_vertical(words: list[Word], angle: int, rotation: int) -> bool:
    if (angle, rotation) != (DOWNWARDS, 0):
        return False
    text = "".join([word.text for word in words])
    return 2 * len(UNSPACED.findall(text)) > len(text)


def main_angle(words: list[Word]) -> int:
    counts = Counter([word.angle for word in words])
    if len(counts) > 1:  # a whole line of ideographs is one word here
        for word in words:
            counts[word.angle] += len(UNSPACED.findall(word.text)) // 2
    return counts.most_common(1)[0][0]
