"""Grows each core into a whole figure: its axes, its frame and its labels."""

from operator import attrgetter

from msgspec import Struct

from pdffleet.convert.layout.lines import Segment
from pdffleet.convert.layout.regions.figures.cores import Core
from pdffleet.convert.layout.regions.figures.prose import Kind, PageText
from pdffleet.convert.marks import Box, Image, Marks
from pdffleet.convert.spatial_index import SpatialIndex

# In points.
_SMALLEST_IMAGE = 12  # anything smaller is a bullet or a rule
_SMALLEST_DRAWING = 24  # anything smaller is an icon, an arrowhead or a letter
_SMALLEST_CHART = 48  # smaller figures have no labels around them
_TOUCHING = 4
_LONGEST_CONNECTOR = 200
_WORD_REACH = 60  # from outlined text to real text on the same line
# Distances from a figure to a label, in ems of the label.
_LABEL_ACROSS, _LABEL_DOWN = 3.5, 1.5

_EDGE = 0.08  # share of the page's height
_FEWEST_LETTERS = 3  # shapes, for a line of outlined text
_THINNEST_IMAGE = 20  # ratio of length to thickness: a thinner image is a border
_LARGEST_FRAME = 5  # times the area of a lone core; a larger box is a card with an icon on it
_LONGEST_AXIS = 1.5  # times the size of what is plotted on the axis
_CORES_OF_A_DIAGRAM = 3
_MOST_LABEL_WORDS = 3  # for a label in the body's font size
_ROUNDS = 6  # rounds of growth; each reaches one connector or one line of labels further
_MOST_FIGURES = 100
_MOST_CORES, _MOST_NODES = 300, 50


class Figure(Struct):
    box: Box
    images: list[Image]
    is_drawn: bool  # the figure is more than a single image, so it must be rendered
    takes_labels: bool = False
    labels: list[Segment] = []


def figures_of(cores: list[Core], text: PageText, marks: Marks, frames: list[Box], tables: list[Box]) -> list[Figure]:
    cores = sorted(cores, key=attrgetter("box.area"), reverse=True)[:_MOST_CORES]
    grower = _Grower(cores, text, marks, frames, tables)
    found: SpatialIndex[Figure] = SpatialIndex([], attrgetter("box"))
    for core in cores:
        if any(figure.is_drawn and figure.box.holds(core.box) for figure in found.meeting(core.box)):
            continue
        if figure := grower.figure_of(core):
            for other in [other for other in found.meeting(figure.box) if _belong_together(figure, other, text)]:
                found.remove(other)
                box = Box.around([figure.box, other.box])
                figure = Figure(box, figure.images + other.images, True, figure.takes_labels or other.takes_labels)
            found.add(figure)
    figures = list(found)[:_MOST_FIGURES]
    taken: set[Segment] = set()
    for figure in figures:
        if figure.takes_labels:
            free = [segment for segment in text.inside(figure.box) if segment not in taken]
            figure.labels = _labels(free, figure, text)
            taken.update(figure.labels)
    return figures


def _labels(inside: list[Segment], figure: Figure, text: PageText) -> list[Segment]:
    """Returns the figure's labels. Large text is a chart's title only if there are other labels too."""
    kinds = [text.kind_of(segment) for segment in inside]
    if kinds.count(None) <= kinds.count(Kind.HEADING):
        return []
    pairs = zip(inside, kinds, strict=True)
    return [
        segment for segment, kind in pairs if kind is None or (kind is not Kind.APART and figure.box.holds(segment))
    ]


def _belong_together(one: Figure, other: Figure, text: PageText) -> bool:
    if not (one.is_drawn or other.is_drawn) or not one.box.grown(-1, -1).meets(other.box):
        return False
    return not text.is_backdrop(Box.around([one.box, other.box]))


def _side(box: Box) -> float:
    """Returns the length of the box's shorter side."""
    return min(box.width, box.height)


class _Grower:
    def __init__(self, cores: list[Core], text: PageText, marks: Marks, frames: list[Box], tables: list[Box]) -> None:
        self._text, self._page = text, marks.box
        self._cores = SpatialIndex([core.box for core in cores])
        self._tables = SpatialIndex([table.grown(-_TOUCHING, -_TOUCHING) for table in tables])
        panels = sorted(frames, key=attrgetter("area"), reverse=True)
        self._panels = SpatialIndex(panels)
        self._shapes = SpatialIndex([*marks.drawing.rules, *panels, *[core.box for core in cores if core.shapes]])

    def figure_of(self, core: Core) -> Figure | None:
        box = core.box
        if self._text.is_backdrop(box) or self._tables.meeting(box):
            return self._unexpanded(core)
        if not core.shapes and not self._is_labelled_image(box):
            return self._unexpanded(core)
        if _side(box) < _SMALLEST_CHART:
            box = self._framed(box)
        if _side(box) < _SMALLEST_DRAWING and self._is_diagram(joined := self._with_shapes(box, _LONGEST_CONNECTOR)):
            return self._labelled(self._framed(joined), core)
        if core.shapes >= _FEWEST_LETTERS and _side(box) < _SMALLEST_CHART and self._is_outlined_text(box):
            return self._drawn(box, core)
        if _side(box) < _SMALLEST_DRAWING:
            return self._unexpanded(core)
        box = self._framed(self._with_shapes(box))
        if _side(box) > _SMALLEST_CHART:
            return self._labelled(box, core)
        return self._unexpanded(core) if self._text.prose_in(box) else self._drawn(box, core)  # may be a mere ornament

    def _unexpanded(self, core: Core) -> Figure | None:
        """Returns the core as a figure without growing it, or None if it is not worth showing."""
        box = core.box
        if core.images:
            is_shown = _side(box) >= _SMALLEST_IMAGE and max(box.width, box.height) < _THINNEST_IMAGE * _side(box)
        else:
            is_shown = _side(box) >= _SMALLEST_CHART and not self._text.is_backdrop(box)
        return Figure(box, core.images, is_drawn=core.shapes > 0 or len(core.images) > 1) if is_shown else None

    def _drawn(self, box: Box, core: Core, takes_labels: bool = False) -> Figure:
        return Figure(box.grown(1, 1).cut_to(self._page), core.images, is_drawn=True, takes_labels=takes_labels)

    def _labelled(self, box: Box, core: Core) -> Figure:
        if _side(box) > _SMALLEST_CHART:
            box = self._framed(self._with_labels(box))
        return self._drawn(box, core, takes_labels=True)

    def _is_labelled_image(self, box: Box) -> bool:
        """Returns whether an image has labels on it, as when a chart's bars are an image and its numbers are text."""
        if _side(box) < _SMALLEST_CHART or box.area > self._page.area / 2:
            return False
        labels = self._text.inside(self._framed(box).grown(_TOUCHING, _TOUCHING))
        return len(labels) > 1 and not any(map(self._text.kind_of, labels))

    def _is_outlined_text(self, box: Box) -> bool:
        """Returns whether the shapes are a line of text drawn as outlines.

        An outlined formula inside a line of real text is not, and is left out: it has no place in the order of blocks.
        """
        if box.width < max(_SMALLEST_DRAWING, box.height):
            return False
        if not self._page.grown(0, -_EDGE * self._page.height).meets(box):  # a slide's buttons, say
            return False
        beside = self._text.near(box.grown(_WORD_REACH, -box.height / 3))
        return not any(word[-1:].isalpha() for segment in beside for word in segment.text.split())

    def _is_diagram(self, box: Box) -> bool:
        """Returns whether the box holds the nodes of a diagram, as opposed to one icon in a frame."""
        inside = filter(box.holds, self._panels.meeting(box))
        nodes = [panel for panel in inside if panel.width > _SMALLEST_DRAWING][:_MOST_NODES]
        apart = [node for node in nodes if sum(map(node.grown(_TOUCHING, _TOUCHING).meets, nodes)) == 1]
        return len(apart) > 1 or (len(nodes) > 1 and _side(box) > _SMALLEST_CHART)

    def _grown_over(self, box: Box, part: Box | Segment) -> Box:
        """Returns the box extended over a part, or unchanged if it would then include prose or a table."""
        wider = Box.around([box, part])
        if self._tables.meeting(wider):
            return box
        prose = self._text.prose_in(wider)
        return box if prose and prose > self._text.prose_in(box) else wider

    def _with_shapes(self, box: Box, overhang: float = 0) -> Box:
        """Returns the box extended over the shapes that touch it. A rule far longer than the figure is the page's."""
        for _ in range(_ROUNDS):
            longest = max(overhang, _LONGEST_AXIS * box.width, _LONGEST_AXIS * box.height)
            before, reach, limit = box, box.grown(_TOUCHING, _TOUCHING), box.grown(longest, longest)
            for shape in filter(limit.holds, self._shapes.meeting(reach)):
                if not box.holds(shape) and not shape.holds(box):
                    box = self._grown_over(box, shape)
            if box is before:
                break
        return box

    def _framed(self, box: Box) -> Box:
        inner = box.grown(-_TOUCHING, -_TOUCHING)
        for frame in self._panels.meeting(box):
            if box.area < frame.area < self._page.area / 2 and frame.holds(inner) and self._is_frame(frame, box):
                return Box.around([box, frame])
        return box

    def _is_frame(self, frame: Box, box: Box) -> bool:
        if self._text.is_backdrop(frame) or self._tables.meeting(frame):
            return False
        is_diagram = sum(map(frame.holds, self._cores.meeting(frame))) >= _CORES_OF_A_DIAGRAM
        return frame.area < _LARGEST_FRAME * box.area or (is_diagram and not self._text.prose_in(frame))

    def _with_labels(self, box: Box) -> Box:
        size = self._text.body_size
        for _ in range(_ROUNDS):
            before = box
            for segment in self._text.near(box.grown(_LABEL_ACROSS * size, _LABEL_DOWN * size)):
                if not box.holds(segment) and self._is_label(segment, before):
                    box = self._grown_over(box, segment)
            if box is before:
                break
        return box

    def _is_label(self, segment: Segment, figure: Box) -> bool:
        if figure.holds_middle_of(segment):
            return True
        if not figure.grown(_LABEL_ACROSS * segment.size, _LABEL_DOWN * segment.size).meets(segment):
            return False
        if segment.size < self._text.body_size - 0.5:
            return segment.x1 - segment.x0 < figure.width
        if not any(word[0].isalpha() for word in segment.text.split()):
            return True
        stands_out = segment.size > self._text.body_size + 0.5 or segment.spans[0].style.bold
        may_be_heading = stands_out and (
            segment.y < figure.top or (segment.y > figure.bottom and segment.x0 < figure.x0 + 5)
        )
        return not may_be_heading and segment.word_count <= _MOST_LABEL_WORDS
