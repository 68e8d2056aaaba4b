"""Removes a page's code, ruled tables and figures from its text, before the rest is put in reading order."""

import functools
from collections.abc import Callable, Iterator
from operator import attrgetter

from msgspec.structs import replace

from pdffleet.convert.characters import TICKED, UNTICKED
from pdffleet.convert.layout.blocks.paragraphs import Context, paragraph_of_lines
from pdffleet.convert.layout.drafts import Paragraph, Picture, Table
from pdffleet.convert.layout.lines import Segment, line_of, rows_down_the_page, segments_of, spans_in
from pdffleet.convert.layout.regions.code import code_among, without_frames
from pdffleet.convert.layout.regions.figures.captioned import captioned_figures, without_ink_in
from pdffleet.convert.layout.regions.figures.cores import Core, all_ink, cores_of, shows_no_text, without_cards
from pdffleet.convert.layout.regions.figures.prose import PageText
from pdffleet.convert.layout.regions.figures.regions import Figure, figures_of
from pdffleet.convert.layout.regions.line_numbers import line_numbers
from pdffleet.convert.layout.regions.remaining import RemainingText
from pdffleet.convert.layout.regions.tables import ruled, stacked
from pdffleet.convert.layout.regions.tables.cells import Plan, table_of
from pdffleet.convert.layout.regions.tables.grids import grids
from pdffleet.convert.layout.regions.tables.rules import NEAR, Ruling
from pdffleet.convert.layout.regions.tables.typed import without_typed_rules
from pdffleet.convert.layout.spans.bullets import drawn_bullets
from pdffleet.convert.marks import Box, Marks, Span, Tag, Word, words_in
from pdffleet.convert.sequences import runs_of
from pdffleet.convert.spatial_index import SpatialIndex

_MOST_DRAWN = 0.08  # share of a table's area: with more drawn on it, the grid belongs to a chart or to the page
_LOWEST_SIDEBAR, _MOST_SIDEBARS = 40, 50  # points, and panels
_TITLE_ZONE = 0.15  # share of the page's height
_MOST_STACKS = 60
_MOST_DRAWINGS = 2
_MOST_IMAGES = 0.6
_SMALLEST_CHART = 20  # points: a smaller drawing in a cell is an icon
_LARGEST_LABEL = 15  # points: larger slanted text is a stamp
_MOST_FIGURES_WITHOUT_TEXT = 12  # with more, and with fewer words, the page's text is in outlines
_AXIS_TITLE_REACH = 4.0  # ems


class Floats:
    """A page's code blocks, tables and figures, and the text that remains once they are taken."""

    def __init__(self, marks: Marks, spans: list[Span], context: Context) -> None:
        segments = segments_of(spans)
        found = code_among(segments, marks)
        self.code = [each.paragraph for each in found if each.is_sure]
        self._doubtful_code = [each for each in found if not each.is_sure]
        if self.code:
            taken = {segment for each in found if each.is_sure for segment in each.segments}
            segments = [segment for segment in segments if segment not in taken]
            marks = replace(marks, drawing=without_frames(marks.drawing, self.code))
        self.rules = marks.drawing.rules
        rotated = words_in([span for span in marks.spans if span.angle != marks.angle])
        self.remaining = RemainingText(segments, rotated, marks.angle)
        self.blocks: list[Table | Picture] = []
        self._marks, self._context = marks, context
        self._text = PageText(segments)  # the text before any table or figure is removed
        self._is_scan = marks.is_scan or (shows_no_text(self._text) and not self.code)
        self._drawing, cards = without_cards(marks.drawing, self._text)
        self.bullets = drawn_bullets(segments, marks.drawing)
        if dots := set(self.bullets.values()):  # several bullets would be mistaken for a drawing
            self._drawing = replace(self._drawing, artwork=[box for box in self._drawing.artwork if box not in dots])
        self._frames = [panel.box for panel in marks.drawing.panels] + cards
        self.panels = [box for box in self._frames if box.height > _LOWEST_SIDEBAR][-_MOST_SIDEBARS:]

    def take_typed_rules(self) -> list[Box]:
        segments, rules = without_typed_rules(self.remaining.segments())
        if rules:
            self.remaining = RemainingText(segments, self.remaining.rotated(), self._marks.angle)
            self._text = PageText(segments)
        return rules

    def take_tables_and_figures(self, ruling: Ruling) -> None:
        text = self._text
        if self._drawing.artwork and (title := _title_of_slide(text, self._marks.box)):
            text = PageText(text.segments, lambda segment: segment is title)
        text = self._without_captioned_figures(text)
        cores = cores_of(self._drawing, text, self._marks.box)
        if text.segments:
            large = [core for core in cores if max(core.box.width, core.box.height) > _SMALLEST_CHART]
            charts = SpatialIndex(large, attrgetter("box"))
            self._take_grids(ruling, charts)
            self._take_stacks(ruling.with_shading(self._marks.drawing.panels), charts)
        self._take_figures(cores, PageText(self.remaining.segments()) if self.blocks else text)
        self._take_doubtful_code()

    def take_figures(self, is_tagged_as_text: Callable[[Segment], bool]) -> None:
        text = self._without_captioned_figures(PageText(self.remaining.segments(), is_tagged_as_text))
        self._take_figures(cores_of(self._drawing, text, self._marks.box), text)
        self._take_doubtful_code()

    def take_line_numbers(self) -> list[Paragraph]:
        self.remaining.take(numbers := line_numbers(self.remaining.segments()))
        return [self._paragraph(column) for column in runs_of(numbers, lambda column, each: each.y > column[-1].y)]

    def _take_doubtful_code(self) -> None:
        left = set(self.remaining.segments() if self._doubtful_code else ())
        for code in self._doubtful_code:
            if left.issuperset(code.segments):
                self.code.append(code.paragraph)
                self.remaining.take(code.segments)

    def _without_captioned_figures(self, text: PageText) -> PageText:
        """Takes the captioned figures and returns the other text. This precedes tables, as axes look like rules."""
        code = [block.box for block in self.code]
        figures = [] if self._is_scan else captioned_figures(self._drawing, text, code, self._marks.box)
        for figure in figures:
            self._add_picture(figure, is_backdrop=False)
            self._drawing = without_ink_in(figure.box, self._drawing)
        return PageText(self.remaining.segments(), text.is_tagged_as_text) if figures else text

    def _take_grids(self, ruling: Ruling, charts: SpatialIndex[Core]) -> None:
        for grid in grids(ruling):
            self._frames.append(box := grid.box)
            if len(grid.ys) > 2 and not _is_mostly_pictures(box, charts):
                segments, rotated = self.remaining.segments_meeting(box), self.remaining.rotated_meeting(box)
                if found := ruled.plan_of_grid(grid, words_in(spans_in(segments)), rotated, ruling):
                    self._add_table(*found, segments)

    def _take_stacks(self, ruling: Ruling, charts: SpatialIndex[Core]) -> None:
        grid_boxes = [block.box for block in self.blocks]
        of_grids = {
            rule for box in grid_boxes for rule in ruling.horizontals_in(box) if rule.length < box.width + 2 * NEAR
        }
        segments: list[Segment] = []
        for stack in stacked.stacks([rule for rule in ruling.horizontals if rule not in of_grids])[:_MOST_STACKS]:
            segments = segments or [*self.remaining.segments(), *map(as_segment, [*self.blocks, *self.code])]
            for plan, box in list(stacked.plans_in_stack(stack, segments, ruling)):
                if not _is_mostly_pictures(box, charts):
                    self._add_table(plan, box, self.remaining.segments_meeting(box))
                    segments = []

    def _add_table(self, plan: Plan, box: Box, near: list[Segment]) -> None:
        self.blocks.append(table_of(plan, box, self._context))
        self.remaining.take_words([word for slot in plan.slots for word in slot.words], near)

    def _take_figures(self, cores: list[Core], text: PageText) -> None:
        marks, is_scan = self._marks, self._is_scan
        tables = [block.box for block in self.blocks]
        figures = figures_of(cores, text, marks, self._frames, tables) if cores and not is_scan else []
        words = (segment.word_count for segment in self._text.segments)
        is_outlined = len(figures) > _MOST_FIGURES_WITHOUT_TEXT and len(figures) > sum(words)
        if (is_scan or is_outlined) and (ink := all_ink(marks.drawing, marks.box)):  # one picture for all layers
            self._add_picture(Figure(ink.box, ink.images, ink.shapes > 0 or len(ink.images) != 1), is_backdrop=True)
            return
        for figure in figures:
            self._add_picture(figure, is_backdrop=not figure.labels and text.prose_in(figure.box) > 0)

    def _add_picture(self, figure: Figure, is_backdrop: bool) -> None:
        angle, box = self._marks.angle, figure.box
        rotated: dict[int, list[Word]] = {}
        furthest = _AXIS_TITLE_REACH * _LARGEST_LABEL
        for word, place in self.remaining.rotated_meeting(box.grown(furthest, furthest)) if figure.takes_labels else ():
            reach = _AXIS_TITLE_REACH * word.size
            if figure.box.grown(reach, reach).holds_middle_of(place) and word.size < _LARGEST_LABEL:
                rotated.setdefault(word.angle, []).append(word)
                box = Box.around([box, place])
        groups = [figure.labels, *map(segments_of, rotated.values())]
        printed = [_without_tick_boxes(segments) for segments in groups]
        labels = [self._paragraph(segments) for segments in printed if segments]
        tags = [image.tag for image in figure.images] + [segment.spans[0].tag for segment in figure.labels]
        alt = next((self._alts[tag] for tag in tags if tag in self._alts), "")
        index = None if figure.is_drawn else figure.images[0].index
        picture = Picture(Box.around([box, *figure.labels]), index, angle, alt, labels, is_backdrop)
        if self._marks.is_vertical:
            picture.angle, picture.is_among_columns = self._marks.rotation, True
        self.blocks.append(picture)
        self.remaining.take(figure.labels)
        self.remaining.take_words([word for words in rotated.values() for word in words], [])

    @functools.cached_property
    def _alts(self) -> dict[int, str]:
        return dict(_descriptions([*self._marks.tags]))

    def _paragraph(self, segments: list[Segment]) -> Paragraph:
        lines = [line_of(row, self._context.right_to_left) for row in rows_down_the_page(segments)]
        return paragraph_of_lines(lines, [False] * len(lines), self._context)


def as_segment(block: Table | Picture | Paragraph) -> Segment:
    """Returns a segment that stands for a block in the reading order.

    Gaps around it are measured as for body text. Its box is shrunk, so that what merely touches it is not beside it.
    """
    size, inner = 10, block.box.grown(-min(2, block.box.width / 3), -min(2, block.box.height / 3))
    return Segment([], "", inner.x0, inner.x1, block.box.top, size, inner.top, inner.bottom, block)


def _title_of_slide(text: PageText, page: Box) -> Segment | None:
    """Returns the largest text of a landscape page if it is at the top, so that no ornament takes it as a label."""
    largest = max(text.segments, key=attrgetter("size"), default=None) if page.width > page.height else None
    return largest if largest and largest.y < page.top + page.height * _TITLE_ZONE else None


def _without_tick_boxes(labels: list[Segment]) -> list[Segment]:
    """Returns the labels without tick boxes, which in a figure were really data points, nodes or legend keys."""
    signs = (TICKED, UNTICKED)
    return [
        part for segment in labels for part in segments_of([span for span in segment.spans if span.text not in signs])
    ]


def _is_mostly_pictures(box: Box, charts: SpatialIndex[Core]) -> bool:
    """Returns whether a would-be table is mostly pictures, or is the axis and legend of a chart that it touches."""
    large = charts.meeting(box.grown(0, _SMALLEST_CHART / 3))
    drawn = [core.box for core in large if core.shapes and not _is_corner_diagonal(core, box)]
    if sum(map(box.holds_middle_of, drawn)) > _MOST_DRAWINGS:
        return True
    if any(each.width > box.width / 2 and each.height > 2 * _SMALLEST_CHART and not each.holds(box) for each in drawn):
        return True
    images = sum(core.box.cut_to(box).area for core in large if not core.box.holds(box))
    return sum(each.cut_to(box).area for each in drawn) > _MOST_DRAWN * box.area or images > _MOST_IMAGES * box.area


def _is_corner_diagonal(core: Core, table: Box) -> bool:
    """Returns whether the core is the diagonal line that divides a table's top left header cell."""
    is_in_corner = abs(core.box.x0 - table.x0) < NEAR and abs(core.box.top - table.top) < NEAR
    return is_in_corner and core.shapes <= 2 and core.box.width < table.width / 2


def _descriptions(tags: list[Tag | int], inherited: str = "") -> Iterator[tuple[int, str]]:
    """Yields each marked-content id that has alternative text, with that text."""
    for tag in tags:
        if isinstance(tag, Tag):
            yield from _descriptions(tag.children, tag.alt or inherited)
        elif inherited:
            yield tag, inherited
