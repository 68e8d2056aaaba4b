"""Finds figures from their captions: a figure is all that is drawn or printed between a caption and the body text."""

from msgspec import Struct
from msgspec.structs import replace

from pdffleet.convert.layout.blocks import captions
from pdffleet.convert.layout.lines import Segment
from pdffleet.convert.layout.regions.figures.cores import Core, clusters
from pdffleet.convert.layout.regions.figures.prose import Kind, PageText
from pdffleet.convert.layout.regions.figures.regions import Figure
from pdffleet.convert.layout.regions.margins import is_in_margin
from pdffleet.convert.marks import Box, Drawing

# In ems of the body text.
_FURTHEST_INK = 14  # from the caption to the nearest shape; a plot's labels and margins lie between them
_REACHES = (0.5, 1, 1.5, 2, 3, 4.5, 7)  # all figures grow by each in turn, so a part joins the nearest figure
_LABEL_REACH = 3
_WIDEST_LABEL = 18
_SMALLEST_FIGURE = 2
# In points.
_TOUCHING, _THICKEST_RULE = 4, 3.5
_SHORTEST_SIDE = 50  # the smallest frame that can hold both a figure and its caption
# Shares of a figure's area that its labels may cover. With more text it is a table, a listing or boxed prose.
_MOST_TEXT, _MOST_TEXT_AMONG_RULES = 0.3, 0.08

_MOST_CAPTIONS, _MOST_PARTS, _MOST_ROUNDS = 16, 4000, 12


class _Claim(Struct, eq=False):
    caption: Box
    box: Box
    ink: list[Core]
    is_figure: bool  # a table's caption claims its rules and cells too, but only so that no figure takes them


def captioned_figures(drawing: Drawing, text: PageText, code: list[Box], page: Box) -> list[Figure]:
    if not (drawing.rules or drawing.artwork or drawing.panels or drawing.images):
        return []
    named = text.captions()
    if len(named) > _MOST_CAPTIONS or not any(captions.names_figure(first.text) for first in named):
        return []
    unclaimed = _Unclaimed(drawing, text, page, list(named.values()), code)
    if len(unclaimed.ink) + len(unclaimed.labels) > _MOST_PARTS:
        return []
    for is_first_try in (True, False):
        unclaimed.claim({box: captions.names_figure(first.text) for first, box in named.items()}, is_first_try)
    return [figure for claim in unclaimed.claims if claim.is_figure for figure in unclaimed.figures_of(claim)]


def without_ink_in(box: Box, drawing: Drawing) -> Drawing:
    return replace(
        drawing,
        panels=[panel for panel in drawing.panels if not box.holds(panel.box)],
        artwork=[shape for shape in drawing.artwork if not box.holds(shape)],
        images=[image for image in drawing.images if not box.holds(image.box)],
    )


def _gap(one: Box, other: Box | Segment) -> float:
    return max(one.x0 - other.x1, other.x0 - one.x1, one.top - other.bottom, other.top - one.bottom)


class _Unclaimed:
    """The shapes ("ink") and labels that no caption has claimed yet, and the text that no claim may cross."""

    def __init__(self, drawing: Drawing, text: PageText, page: Box, caption_boxes: list[Box], code: list[Box]) -> None:
        self._text, self._page, self._em = text, page, text.body_size
        self.claims: list[_Claim] = []
        prose = [segment for segment in text.segments if text.kind_of(segment) in (Kind.PROSE, Kind.APART)]
        wide = [segment for segment in prose if self._is_wide(segment)]
        self.ink = _ink(drawing, [*caption_boxes, *code, *[Box.around([segment]) for segment in wide]], caption_boxes)
        self._margins = {round(segment.x0) for segment in wide}
        self.labels: list[Segment] = []
        self._obstacles = [box.grown(-1, -2) for box in caption_boxes + code]
        for segment in text.segments:
            if any(box.holds_middle_of(segment) for box in caption_boxes):
                continue
            if self._is_label(segment):
                self.labels.append(segment)
            else:
                self._obstacles.append(Box.around([segment]).grown(-1, -2))
        self._all_labels = set(self.labels)

    def _is_wide(self, segment: Segment) -> bool:
        return (
            segment.x1 - segment.x0 > _WIDEST_LABEL * self._em
            and sum(map(str.isalpha, segment.text)) > len(segment.text) / 2
        )

    def _is_label(self, segment: Segment) -> bool:
        kind = self._text.kind_of(segment)
        if kind is Kind.APART:
            return False
        if any(core.box.holds_middle_of(segment) for core in self.ink[:_MOST_CAPTIONS]):
            return True
        if kind is Kind.PROSE or (segment.spans[0].style.mono and segment.word_count > 2):
            return False
        is_near_margin = any(0 <= segment.x0 - margin + 1 < _LABEL_REACH * self._em for margin in self._margins)
        if segment.size > self._em + 0.5 and segment.spans[0].style.bold and is_near_margin:
            return False  # a heading
        outermost = self._text.segments[0].y, self._text.segments[-1].y
        if is_in_margin(segment, self._page) and min(abs(segment.y - y) for y in outermost) < segment.size / 2:
            return False  # a running head or a footer
        is_sentence = segment.text.endswith((".", ":")) and segment.word_count > 2
        return segment.size < self._em - 0.5 or not (is_sentence or round(segment.x0) in self._margins)

    def claim(self, named: dict[Box, bool], is_first_try: bool) -> None:
        """Starts a claim for each caption and grows it. `named` maps each caption's box to whether it is a figure's.

        On the first try, all figures are sought on the same side of their captions: the side where more have ink.
        """
        done = {claim.caption for claim in self.claims}
        sides = {box: (self._seed(box, -1), self._seed(box, 1)) for box in named if box not in done}
        lead = sum(bool(over) - bool(under) for box, (over, under) in sides.items() if named[box])
        new = []
        for box, (over, under) in sides.items():
            if not is_first_try:
                seed = over or under
            elif named[box] and lead:
                seed = over if lead > 0 else under
            elif over and under:
                seed = under if self._space(box, under) + self._em * named[box] < self._space(box, over) else over
            else:
                seed = over or under
            if seed and seed in self.ink:
                self.ink.remove(seed)
                new.append(_Claim(box, seed.box, [seed], named[box]))
        self.claims += new
        for reach in _REACHES:
            for claim in new:
                self._grow(claim, reach * self._em)

    def _seed(self, caption: Box, direction: int) -> Core | None:
        """Returns the nearest ink directly above (-1) or below (1) a caption, if no text is between them."""
        lane = caption.grown(_LABEL_REACH * self._em, 0)
        in_lane = [core for core in self.ink if core.box.x0 < lane.x1 and lane.x0 < core.box.x1]
        beyond = [core for core in in_lane if direction * (core.box.top + core.box.bottom - 2 * caption.top) > 0]
        beyond = [core for core in beyond if not core.box.top < (caption.top + caption.bottom) / 2 < core.box.bottom]
        seed = min(beyond, key=lambda core: _gap(caption, core.box), default=None)
        if not seed or _gap(caption, seed.box) > _FURTHEST_INK * self._em:
            return None
        between = _between(caption, seed.box)
        return (
            None
            if any(between.meets(obstacle) and not caption.holds(obstacle) for obstacle in self._obstacles)
            else seed
        )

    def _space(self, caption: Box, seed: Core) -> float:
        """Returns the distance from a caption to the ink or to the ink's nearest label."""
        labels = filter(_between(caption, seed.box).meets, self.labels)
        return min([_gap(caption, seed.box), *[_gap(caption, label) for label in labels]])

    def _grow(self, claim: _Claim, reach: float) -> None:
        across = min(reach, _LABEL_REACH * self._em)
        down = 0 if claim.ink[0].images else across  # text above or below a photograph is seldom its label
        for _ in range(_MOST_ROUNDS):
            before = claim.box
            near = before.grown(reach, reach)
            for core in [core for core in self.ink if near.meets(core.box)]:
                if self._takes(claim, core.box):
                    self.ink.remove(core)
                    claim.ink.append(core)
            near, between = before.grown(across, down), _between(claim.caption, before)
            beside = [segment for segment in filter(near.meets, self.labels) if not self._is_wide(segment)]
            taken = {
                segment for segment in [*filter(between.meets, self.labels), *beside] if self._takes(claim, segment)
            }
            self.labels = [segment for segment in self.labels if segment not in taken]
            if claim.box == before:
                break

    def _takes(self, claim: _Claim, part: Box | Segment) -> bool:
        """Extends a claim over a part, unless it would then touch text or another claim. Returns whether it did."""
        if not claim.box.holds(part):
            wider = Box.around([claim.box, part])
            others = [other.box for other in self.claims if other is not claim]
            if any(not claim.box.meets(obstacle) for obstacle in filter(wider.meets, [*self._obstacles, *others])):
                return False
            claim.box = wider
        return True

    def figures_of(self, claim: _Claim) -> list[Figure]:
        """Returns a claim's figures: one drawing, its separate images if it has nothing else, or none if it is text."""
        box, images = claim.box, [image for core in claim.ink for image in core.images]
        labels, has_artwork = self._text.inside(box), any(core.shapes for core in claim.ink)
        if min(box.width, box.height) < _SMALLEST_FIGURE * self._em or not self._all_labels.issuperset(labels):
            return []
        if not labels and not has_artwork and all(len(core.images) == 1 for core in claim.ink):
            return [Figure(image.box, [image], is_drawn=False) for image in images]
        covered = sum(Box.around([segment]).area for segment in labels) / box.area
        if covered > (_MOST_TEXT if has_artwork or images else _MOST_TEXT_AMONG_RULES):
            return []
        return [Figure(box.grown(1, 1).cut_to(self._page), images, is_drawn=True, takes_labels=True, labels=labels)]


def _between(caption: Box, box: Box) -> Box:
    """Returns the space between a caption and a box above or below it, as wide as the caption."""
    return Box(caption.x0, min(caption.bottom, box.bottom), caption.x1, max(caption.top, box.top))


def _ink(drawing: Drawing, lines: list[Box], caption_boxes: list[Box]) -> list[Core]:
    """Returns the page's shapes in clusters, largest first, without lone rules or frames and backgrounds of text."""
    middles = [(box.top + box.bottom) / 2 for box in caption_boxes]
    rules = [
        rule
        for rule in drawing.rules
        if rule.height < _SHORTEST_SIDE or not any(rule.top < y < rule.bottom for y in middles)
    ]
    parts = [Core(box, [], 0) for box in [*rules, *[panel.box for panel in drawing.panels]]]
    parts += [Core(box, [], 1) for box in drawing.artwork] + [Core(each.box, [each], 0) for each in drawing.images]
    parts = [part for part in parts if part.box.width < _SHORTEST_SIDE or not any(map(part.box.holds_middle_of, lines))]
    ink = [core for core in clusters(parts, _TOUCHING, _TOUCHING) if core.box.height > _THICKEST_RULE or core.shapes]
    return sorted(ink, key=lambda core: -core.box.area)
