"""Makes the text that is read from a page what a reader sees there."""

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
    """Does work that draws the page. It returns None where that has hung or crashed before."""

    def __call__(self, work: Callable[[], Found], /) -> Found | None: ...


class Sight:
    """Make it before the page is flattened, and call its methods in turn."""

    def __init__(self, page: Page, attempt: Attempt) -> None:
        self.warnings: list[WarningCase] = []
        self._page, self._attempt = page, attempt
        self._annotations = read_annotations(page)
        self._holes: list[holes.Hole] = []

    def take_out_hidden(self, glyphs: Glyphs) -> None:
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
        """Returns the spans with their redactions marked, and those that are struck out."""
        spans = holes.mended(spans, self._holes, drawing)
        spans = holes.mended(spans, bars := holes.black_bars(drawing, spans, angle), drawing)
        self._holes += bars
        if signs := comparisons.signs_in_doubt(spans):
            self._attempt(lambda: comparisons.set_as_drawn(signs, self._page))
        level = [span for span in spans if span.angle == angle]
        strokes = [frame.upright(rect, angle) for rect in self._annotations.strokes]
        if found := strikes.drawn_strikes(drawing, strokes, level):
            shown = self._attempt(lambda: strikes.shown_among(found, self._page, angle, bool(strokes)))
            if shown is None:
                self.warnings = ["hidden_text:unjudged"]
            found = shown or []
        found += strikes.marked_strikes([frame.upright(rect, angle) for rect in self._annotations.struck], level)
        return strikes.with_strikes(spans, found, drawing)

    def links_that_show(self, links: list[tuple[frame.Rect, str]]) -> list[tuple[frame.Rect, str]]:
        """An address would give away the text that its link lies on."""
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
