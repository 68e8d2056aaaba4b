"""Finds the ruled lines of a deskewed scan. Layout needs them for tables, and Tesseract reads better without them."""

from collections import defaultdict

from PIL import Image, ImageChops

from pdffleet.convert.marks import Box
from pdffleet.convert.ocr.runs import pixels_of, runs_in

_INK = 200  # darker than this, of 255. A hairline is only grey
_BLACK, _MOST_BESIDE = 100, 0.4  # a level, and a share of a short rule's length
_FAINTEST = 24  # levels darker than the paper on both its sides

# Inches.
_SHORTEST_HORIZONTAL, _SHORTEST_VERTICAL = 0.35, 0.3  # longer than a dash, or the stem of a heading's letter
_SHORTEST_BETWEEN_RULES = 0.13  # the side of one low cell
_THICKEST = 0.035
_BESIDE = 0.02  # from the middle of a hairline to clear paper
_BREAK = 0.02  # where a faint rule drops out
_TO_A_PANEL = 0.04  # between a rule and a panel, which is cleared with a margin
_LEAST_ELONGATION = 25  # length to thickness, for a rule that stands alone; the strokes of large letters are thicker
_MOST_RULES = 2000  # with more, it is hatching or a map


def rules_in(image: Image.Image, dpi: float) -> list[Box]:
    runs = _thin_runs(image, dpi, _SHORTEST_HORIZONTAL)
    horizontal = [box for box in runs if box.width > _LEAST_ELONGATION * box.height or box.width > dpi][:_MOST_RULES]
    shortest = _SHORTEST_BETWEEN_RULES if len(horizontal) > 1 else _SHORTEST_VERTICAL
    across = _thin_runs(image.transpose(Image.Transpose.TRANSPOSE), dpi, shortest)
    vertical = [Box(box.top, box.x0, box.bottom, box.x1) for box in across]

    reach = _BREAK * dpi
    by_row = defaultdict(list)
    for box in horizontal:
        for row in range(round(box.top - reach), round(box.bottom + reach) + 1):
            by_row[row].append(box)

    def ends_on_a_rule(box: Box, y: float) -> bool:
        return any(rule.x0 - reach <= box.x1 and box.x0 <= rule.x1 + reach for rule in by_row.get(round(y), ()))

    def is_rule(box: Box) -> bool:
        is_long = box.height > max(_SHORTEST_VERTICAL * dpi, min(dpi, _LEAST_ELONGATION * box.width))
        return is_long or (ends_on_a_rule(box, box.top) and ends_on_a_rule(box, box.bottom))

    return horizontal + list(filter(is_rule, vertical))[:_MOST_RULES]


def edges_in_grids(panels: list[Box], rules: list[Box], dpi: float) -> list[Box]:
    """Returns the four edges of each dark panel that a vertical rule meets, since the panel hides the rules there."""
    reach, vertical = _TO_A_PANEL * dpi, [box for box in rules if box.height > box.width]

    def meets(rule: Box, panel: Box) -> bool:
        is_beside = panel.x0 - reach <= rule.x1 and rule.x0 <= panel.x1 + reach
        return is_beside and min(abs(rule.top - panel.bottom), abs(rule.bottom - panel.top)) <= reach

    in_grids = [panel for panel in panels if any(meets(rule, panel) for rule in vertical)]
    horizontal = [Box(panel.x0, y - 1, panel.x1, y + 1) for panel in in_grids for y in (panel.top, panel.bottom)]
    return horizontal + [Box(x - 1, panel.top, x + 1, panel.bottom) for panel in in_grids for x in (panel.x0, panel.x1)]


def without(image: Image.Image, rules: list[Box]) -> Image.Image:
    erased = image.copy()
    for box in rules:
        erased.paste(255, pixels_of(box.grown(1, 1)))
    return erased


def _thin_runs(image: Image.Image, dpi: float, shortest: float) -> list[Box]:
    sides = ImageChops.darker(*(ImageChops.offset(image, 0, round(way * _BESIDE * dpi)) for way in (-1, 1)))
    faint = ImageChops.subtract(sides, image).point(lambda depth: 255 * (depth < _FAINTEST))
    runs = runs_in(ImageChops.darker(image, faint), _INK, shortest * dpi, _BREAK * dpi)
    return [box for box in runs if box.height <= _THICKEST * dpi and (box.width > dpi or _stands_free(box, image))]


def _stands_free(run: Box, image: Image.Image) -> bool:
    """Returns whether a run has little ink above and below it, unlike the runs that touching large letters make."""
    sides = [Box(run.x0, y, run.x1, y + 1) for y in (run.top - 3, run.bottom + 2)]
    return all(sum(image.crop(pixels_of(side)).histogram()[:_BLACK]) < _MOST_BESIDE * run.width for side in sides)
