"""Makes a page's extracted text match what a reader sees: drops hidden text, and marks redactions and strikes."""

from collections.abc import Callable
from operator import attrgetter
from typing import Protocol, TypeVar

from pdffleet.convert.marks import Drawing, Span
from pdffleet.convert.pdfium import frame
from pdffleet.convert.pdfium.document import Page
from pdffleet.convert.pdfium.objects import PageObject
from pdffleet.convert.pdfium.text.glyphs import Glyphs
from pdffleet.convert.pdfium.visibility import comparisons, holes, strikes
from pdffleet.convert.pdfium.visibility.annotations import read_annotations
from pdffleet.convert.pdfium.visibility.suspects import Suspects
from pdffleet.convert.spatial_index import SpatialIndex
from pdffleet.model.warnings import WarningCase

Found = TypeVar("Found")


class Attempt(Protocol):
    """Runs work that renders the page, or returns None if that work has hung or crashed before."""

    def __call__(self, work: Callable[[], Found], /) -> Found | None: ...


class VisibilityCheck:
    """One page's check for hidden and struck text. Create it before flattening, and call its methods in order."""

    def __init__(self, page: Page, attempt: Attempt) -> None:
        self.warnings: list[WarningCase] = []
        self._page, self._attempt = page, attempt
        self._annotations = read_annotations(page)
        self._holes: list[holes.Hole] = []

    def remove_hidden(self, glyphs: Glyphs) -> None:
        suspects = Suspects(glyphs, self._page.visible_box(), self._annotations.covers)
        doubted, faded = suspects.find()
        if not doubted and not faded:
            return
        if not (hidden := self._attempt(lambda: self._judged(glyphs, suspects, doubted, faded))):
            self.warnings = ["hidden_text:unjudged"]
            return
        self.warnings = ["hidden_text"] if hidden.has_words else []
        self._holes = holes.holes_of(hidden, glyphs)
        glyphs.hide(hidden.glyphs)

    def marked(self, spans: list[Span], drawing: Drawing, angle: int) -> list[Span]:
        """Returns the spans, with redactions and struck-out text marked."""
        spans = holes.repaired(spans, self._holes, drawing)
        spans = holes.repaired(spans, bars := holes.black_bars(drawing, spans, angle), drawing)
        self._holes += bars
        if signs := comparisons.signs_in_doubt(spans):
            self._attempt(lambda: comparisons.set_as_drawn(signs, self._page))
        parallel = [span for span in spans if span.angle == angle]
        strokes = [frame.upright(rect, angle) for rect in self._annotations.strokes]
        if found := strikes.drawn_strikes(drawing, strokes, parallel):
            shown = self._attempt(lambda: strikes.shown_among(found, self._page, angle, bool(strokes)))
            if shown is None:
                self.warnings = ["hidden_text:unjudged"]
            found = shown or []
        found += strikes.marked_strikes([frame.upright(rect, angle) for rect in self._annotations.struck], parallel)
        return strikes.with_strikes(spans, found, drawing)

    def visible_links(self, links: list[tuple[frame.Rect, str]]) -> list[tuple[frame.Rect, str]]:
        """Returns the links that lie on no hidden text, since a link's URL would give that text away."""
        places = SpatialIndex([holes.line_through(hole.span).turned(hole.span.angle) for hole in self._holes])
        return [link for link in links if not places.meeting(frame.upright(link[0], 0).grown(-2, 0))]

    def _judged(
        self, glyphs: Glyphs, suspects: Suspects, doubted: set[PageObject], faded: list[PageObject]
    ) -> holes.HiddenText:
        texts = [*doubted, *(faded and suspects.on_own_colour(faded, self._page))]
        if not texts:
            return holes.HiddenText()
        from pdffleet.convert.pdfium.visibility.hidden_text import find_hidden  # it loads Pillow, which is slow

        return find_hidden(self._page, glyphs, suspects, sorted(texts, key=attrgetter("order")))
