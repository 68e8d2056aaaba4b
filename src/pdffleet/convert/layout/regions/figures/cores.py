"""Finds the core of each figure: the curves, bars and images that are close together."""

from collections import defaultdict
from collections.abc import Callable
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from pdffleet.convert.layout.lines import Segment
from pdffleet.convert.layout.regions.figures.prose import PageText
from pdffleet.convert.marks import INVISIBLE, Box, Drawing, Image, Panel
from pdffleet.convert.sequences import runs_of
from pdffleet.convert.spatial_index import SpatialIndex

# In points.
_REACH_ACROSS, _REACH_DOWN = 9, 4  # between the parts of a drawing: about a space, and the gap between two lines
_LARGEST_SIGN = 16  # an outlined "=" or "l", which is all straight lines
_TALLEST_FORMULA = 45  # the height of a fraction in brackets
_WIDEST_SPACE, _WIDEST_LEADING = 32, 9  # in outlined text: up to an equation number, and to the next line
_LOWEST_CARD = 30  # tall enough for two lines
_SHADOW = 15  # around a card
_SEAM = 0.5  # between the tiles of an image
_SAME = 0.6  # by which the edges of two bars may differ

_LEAST_CARD_TEXT = 0.15  # share of a card's area
_FEWEST_BARS = 3
_WIDEST_BAR_GAP = 9  # in bar thicknesses
_MOST_TEXT_ON_BARS = 0.3  # share of the bars' area; with more text they are shaded cells or highlights
_MOST_STAMPED = 0.2  # share of a scan's lines that may be visible text
_BACKDROP_WORDS = 30  # a large image with this many words on it is a scan or a backdrop
_BACKGROUND_AREA = 0.85  # share of the page: a shape this large is the page's background colour
_BACKDROP_AREA = 0.5  # share of the page


class Core(Struct, eq=False):
    box: Box
    images: list[Image]
    shapes: int  # the number of parts that are not images


def cores_of(drawing: Drawing, text: PageText, page: Box) -> list[Core]:
    largest = _BACKGROUND_AREA * page.area
    shapes = [box for box in drawing.artwork if box.area < largest and not text.is_backdrop(box)]
    shapes += _bar_charts(drawing.panels, text)
    drawn = _drawings(shapes, drawing, text) if shapes else []
    pictures, behind_text = [], []
    for core in clusters([Core(image.box, [image], 0) for image in drawing.images], _SEAM, _SEAM):
        if core.box.area < _BACKDROP_AREA * page.area and not text.is_backdrop(core.box):
            pictures.append(core)
        elif sum(segment.word_count for segment in text.inside(core.box)) < _BACKDROP_WORDS:
            behind_text.append(core)
        else:  # what lies on a backdrop may still be a picture
            images = [image for image in core.images if not text.is_backdrop(image.box)]
            images = [image for image in images if image.box.width < core.box.width - _SEAM]
            pictures += clusters([Core(image.box, [image], 0) for image in images], _SEAM, _SEAM)
    return clusters(drawn + pictures, 0, 0) + behind_text


def without_cards(drawing: Drawing, text: PageText) -> tuple[Drawing, list[Box]]:
    """Returns the drawing without its cards, and those cards. A card is a shape that only frames some text."""
    cards = [box for box in drawing.artwork if box.height > _LOWEST_CARD and _is_card(box, text.inside(box))]
    if not cards:
        return drawing, []
    around = SpatialIndex([card.grown(_SHADOW, _SHADOW) for card in cards])

    def is_part(box: Box) -> bool:
        return any(card.holds(box) and box.area > card.area / 2 for card in around.meeting(box))

    artwork = [box for box in drawing.artwork if not is_part(box)]
    images = [image for image in drawing.images if not is_part(image.box)]
    return replace(drawing, artwork=artwork, images=images), cards


def _is_card(box: Box, lines: list[Segment]) -> bool:
    if len(lines) < 2 or max([line.x0 for line in lines]) >= min([line.x1 for line in lines]):  # not one column
        return False
    return box.holds(whole := Box.around(lines)) and whole.area > _LEAST_CARD_TEXT * box.area


def shows_no_text(text: PageText) -> bool:
    """Returns whether nearly all the text is invisible, as in a scan's text layer with perhaps a stamped line."""
    shown = sum(segment.spans[0].colour != INVISIBLE for segment in text.segments)
    return shown <= _MOST_STAMPED * len(text.segments)


def all_ink(drawing: Drawing, page: Box) -> Core | None:
    shapes = [*drawing.artwork, *drawing.rules, *[panel.box for panel in drawing.panels]]
    ink = [box for box in [*shapes, *[image.box for image in drawing.images]] if page.meets(box)]
    return Core(Box.around(ink).cut_to(page), drawing.images, len(shapes)) if ink else None


def _drawings(shapes: list[Box], drawing: Drawing, text: PageText) -> list[Core]:
    """Returns the shapes in clusters. Outlined text is clustered across wider gaps, with its straight-sided glyphs."""
    straight = [*drawing.rules, *[panel.box for panel in drawing.panels]]
    signs = [Core(box, [], 0) for box in straight if box.x1 - box.x0 < _LARGEST_SIGN > box.bottom - box.top]
    near = clusters([Core(box, [], 1) for box in shapes] + signs, _REACH_ACROSS, _REACH_DOWN)
    words = [core for core in near if core.shapes and core.box.height < _TALLEST_FORMULA]
    others = [core for core in near if core.shapes and core.box.height >= _TALLEST_FORMULA]
    return others + clusters(words, _WIDEST_SPACE, _WIDEST_LEADING, lambda box: not text.inside(box))


def clusters(
    cores: list[Core], across: float, down: float, may_be_one: Callable[[Box], bool] = lambda box: True
) -> list[Core]:
    """Merges the cores that are within `across` and `down` points of each other, until none are."""
    while len(cores) > 1:
        done: list[Core] = []
        open_: list[Core] = []
        for core in sorted(cores, key=attrgetter("box.top")):
            left, top, right = core.box.x0 - across, core.box.top - down, core.box.x1 + across
            still_open = []
            for other in open_:
                box = other.box
                if box.bottom < top:
                    done.append(other)
                elif left <= box.x1 and box.x0 <= right and may_be_one(both := Box.around([box, core.box])):
                    other.box, other.shapes = both, other.shapes + core.shapes
                    other.images += core.images
                    core = other
                else:
                    still_open.append(other)
            open_ = [*still_open, core]
        if len(done) + len(open_) == len(cores):
            break
        cores = done + open_
    return cores


def _bar_charts(panels: list[Panel], text: PageText) -> list[Box]:
    """Returns the box of each bar chart: bars of equal thickness and different lengths that start from one line."""
    groups: defaultdict[tuple[bool, int, int], list[Box]] = defaultdict(list)
    for box in {panel.box for panel in panels if panel.colour is not None and panel.box.area}:
        groups[True, round(box.bottom / _SAME), round(box.width)].append(box)
        groups[False, round(box.x0 / _SAME), round(box.height)].append(box)
    charts = []
    for (is_vertical, _, _), bars in sorted([group for group in groups.items() if len(group[1]) >= _FEWEST_BARS]):
        runs = runs_of(sorted(bars, key=attrgetter("x0" if is_vertical else "top")), _is_next_bar)
        charts += [Box.around(run) for run in runs if _are_bars(run, is_vertical, text)]
    return charts


def _is_next_bar(bars: list[Box], bar: Box) -> bool:
    last = bars[-1]
    return -0.5 < max((bar.x0 - last.x1) / last.width, (bar.top - last.bottom) / last.height) < _WIDEST_BAR_GAP


def _are_bars(bars: list[Box], is_vertical: bool, text: PageText) -> bool:
    if len({round(bar.height if is_vertical else bar.width) for bar in bars}) < _FEWEST_BARS:
        return False
    whole = Box.around(bars)
    index = SpatialIndex(bars)
    on_bars = [
        segment for segment in text.inside(whole) if any(bar.holds_middle_of(segment) for bar in index.meeting(segment))
    ]
    if sum(segment.text[0].isalpha() for segment in on_bars) >= len(bars) or text.is_backdrop(whole):
        return False
    return sum(Box.around([segment]).area for segment in on_bars) < _MOST_TEXT_ON_BARS * sum(bar.area for bar in bars)
