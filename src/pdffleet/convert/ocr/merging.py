"""Merges the words that OCR reads into a page's own marks."""

import bisect
from operator import attrgetter

from msgspec.structs import replace
from PIL import ImageOps

from pdffleet.convert.layout.regions.figures.cores import all_ink
from pdffleet.convert.layout.spans import skew
from pdffleet.convert.legibility.ink import in_shares
from pdffleet.convert.marks import INVISIBLE, Box, Drawing, Image, Marks, Panel, Word, words_in
from pdffleet.convert.ocr import hocr, overlay, reading, redactions, reliability, typography
from pdffleet.convert.ocr.cleaning.rules import without
from pdffleet.convert.ocr.typography import body_of, core_of
from pdffleet.convert.pdfium.document import Page
from pdffleet.convert.pdfium.images import raster
from pdffleet.convert.pdfium.reading.reader import is_vertical, main_angle
from pdffleet.convert.pdfium.visibility.holes import REDACTED
from pdffleet.convert.sequences import runs_of
from pdffleet.convert.spatial_index import SpatialIndex
from pdffleet.model.content.page import PLAIN
from pdffleet.model.warnings import WarningCase

_DPI = 200
_PICTURE_DPI = 300  # a pasted picture has often been shrunk
_PICTURE_MARGIN = 0.1  # inches of paper that are added, since Tesseract misses print at the very edge
_SHADED = 0x808080
_SAME_WORD = 0.5  # an OCR word is a duplicate if typed text covers this share of its width
_OVERHANG = 0.18  # ems, of a strike or a box beyond its word
_SURE_IN_PLACE, _SURE_ELSEWHERE = 70, 88  # the confidence needed to replace garbled words, and to add other words


def with_scanned_words(page: Page, marks: Marks, language: str, is_forced: bool) -> tuple[Marks, list[WarningCase]]:
    """Returns the marks with OCR's words, and the warnings. OCR replaces garbled words, or all words if `is_forced`."""
    image, dpi = raster.render(page, _DPI, with_text=is_forced or marks.is_garbled or not marks.spans)
    if not marks.spans and raster.is_blank(raster.thumbnail_of(image, _DPI)):
        return marks, ["no_text:blank"]
    own = words_in(marks.spans)
    crossed_out = _redacted_or_struck(own)
    if crossed_out:
        width, height = image.size
        shares = [in_shares(body_of(word, _OVERHANG).turned(-marks.angle), marks) for word in crossed_out]
        places = [Box(box.x0 * width, box.top * height, box.x1 * width, box.bottom * height) for box in shares]
        bars = [bar for bar in redactions.bars_in(image, dpi) if any(map(bar.holds_middle_of, places))]
        image = without(image, places + bars)
    read = reading.read(image, min(dpi, 2 * _DPI), language)
    frame = _Frame(marks, read, marks.shown, image.width)
    sound = [word for word in own if not (is_forced or word.is_garbled or (marks.is_scan and word.colour == INVISIBLE))]
    typed = list(dict.fromkeys(sound + crossed_out))
    # On a page with real text, OCR only fills gaps, and whatever it cannot read stays as it is.
    garbled = (
        [word for word in own if word.is_garbled and word not in crossed_out] if sound and not marks.is_scan else None
    )
    if garbled is not None:
        read = read._replace(lines=_wanted(read.lines, frame, typed, garbled))
    colour = INVISIBLE if marks.is_scan else 0
    in_pixels = frame.words(read.lines, colour)
    scanned = list(in_pixels)
    if not scanned and is_forced and not (marks.is_scan or marks.is_garbled):
        return marks, []
    if not scanned:
        return marks, ["garbled_text:unreadable" if marks.is_garbled else "no_text:unreadable"]

    read_anew = SpatialIndex(scanned, body_of)
    unread = [word for word in garbled or [] if not read_anew.meeting(core_of(word))]
    words = typed + unread + _not_under(scanned, typed)
    is_unsure = reliability.is_unsure(read, language)
    if layer := marks.overlay:
        layer.replaces_unseen = (is_forced or marks.is_scan) and bool(page.objects.texts)
        layer.replaced_fonts, staying = overlay.replacement(own, sound, scanned, marks.glyphs, is_unsure)
        layer.lines = overlay.lines_of(
            [in_pixels[word] for word in _not_under(scanned, staying)], frame.on_page, read.turn
        )
    result = _as_scan(marks, words, read, frame) if marks.is_scan else replace(marks, spans=words, tags=[])
    if crossed_out or not marks.is_scan:
        result.spans = _in_order_of_lines(words)
    if is_unsure or any(len(word.text) > 2 for word in unread):
        return result, ["ocr", "garbled_text:ocr"]
    return result, ["ocr", "no_text:in_part"] if marks.is_scan and reliability.has_unread_print(read) else ["ocr"]


def with_pictures_read(page: Page, marks: Marks, pictures: list[Box], language: str) -> tuple[Marks, list[WarningCase]]:
    """Replaces each picture with the words and rules that OCR finds in it. A picture that reads badly is kept."""
    warnings: list[WarningCase] = []
    parts = raster.render_parts(page, [in_shares(box, marks) for box in pictures], _PICTURE_DPI, low_detail=False)
    for box, (part, dpi) in zip(pictures, parts, strict=True):
        margin = round(_PICTURE_MARGIN * dpi)
        image, points = ImageOps.expand(part, margin, 255), box.turned(marks.angle - marks.rotation)
        read = reading.read(image, dpi, language)
        frame = _Frame(
            marks, read, points.grown(*[margin * points.width / part.width] * 2), image.width, stays_deskewed=True
        )
        if not (in_pixels := frame.words(read.lines, 0)):
            warnings.append("no_text:in_part")
            continue
        words = _not_under(list(in_pixels), words_in(marks.spans))
        marks.spans += words
        if marks.overlay:
            marks.overlay.lines += overlay.lines_of([in_pixels[word] for word in words], frame.on_page, read.turn)
        if reliability.is_unsure(read, language):
            warnings += ["ocr", "garbled_text:ocr"]
            continue
        warnings.append("ocr")
        drawn = frame.drawing(marks.angle)
        marks.drawing.images = [each for each in marks.drawing.images if not box.holds(each.box)]
        marks.drawing.rules += drawn.rules
        marks.drawing.panels += drawn.panels
        if drawn.rules:  # layout does not look for ruled tables on a page that it reads by tags
            marks.tags = []
    return marks, list(dict.fromkeys(warnings))


def _as_scan(marks: Marks, words: list[Word], read: reading.Reading, frame: "_Frame") -> Marks:
    """Returns the marks of a scanned page, rotated upright and deskewed, with all its graphics as one picture."""
    angle, slope = main_angle(words), read.deskewed.slope
    box = marks.box.turned(marks.angle - angle)
    skew.turn([word for word in words if word.angle == angle], slope, box)
    drawing = frame.drawing(angle)
    if ink := all_ink(marks.drawing, marks.box):
        index = ink.images[0].index if len(ink.images) == 1 and not ink.shapes else None
        drawing.images.append(Image(ink.box.turned(marks.angle - angle), -1, index))
    tick_boxes = marks.tick_boxes if angle == marks.angle else []
    upright = replace(marks, box=box, angle=angle, slope=slope, is_vertical=is_vertical(words, angle, marks.rotation))
    return replace(upright, spans=words, tags=[], drawing=drawing, tick_boxes=tick_boxes)


class _Frame:
    """Converts from the pixels of the deskewed image to the page's points."""

    def __init__(
        self, marks: Marks, read: reading.Reading, shown: Box, pixels: int, stays_deskewed: bool = False
    ) -> None:
        """Takes the rendered area `shown` and its width in `pixels`. `stays_deskewed` does not restore the skew."""
        self.angle = (marks.rotation + read.turn) % 360
        self._page = shown.turned(-read.turn)
        self._read, self._scale = read, shown.width / pixels
        self._slope = 0 if stays_deskewed else read.deskewed.slope

    def drawing(self, angle: int) -> Drawing:
        rules, panels = (
            [self.deskewed_box(box).turned(self.angle - angle) for box in each]
            for each in (self._read.rules, self._read.panels)
        )
        return Drawing(rules, [Panel(box, _SHADED) for box in panels])

    def deskewed_box(self, box: Box) -> Box:
        margin = self._read.deskewed.margin
        return box.moved(-margin, -margin).scaled(self._scale).moved(self._page.x0, self._page.top)

    def words(self, lines: list[hocr.Line], colour: int) -> dict[Word, Word]:
        """Returns each word of the lines as it is placed on the page, with the same word in pixels."""
        return {self.placed(word, colour): word for word in typography.words_of(lines, self._read.deskewed.image)}

    def on_page(self, pixel: Box) -> complex:
        """Returns where the corner of a box is printed, in the PDF's own coordinates."""
        x, y = self._read.deskewed.as_scanned(pixel.x0, pixel.top)
        point = Box(x, y, x, y).scaled(self._scale).moved(self._page.x0, self._page.top).turned(self.angle)
        return complex(point.x0, -point.top)

    def placed(self, word: Word, colour: int) -> Word:
        """Returns the word at its printed position on the page, as a skewed scan's own text layer would have it."""
        line = self.deskewed_box(Box(word.x0, word.y, word.x1, word.y).turned(word.angle))
        across, down = skew.shift(line.x0, line.top, self._slope, self._page)
        line = line.moved(across, down).turned(-word.angle)
        angle, size = (self.angle + word.angle) % 360, word.size * self._scale
        return replace(word, x0=line.x0, x1=line.x1, y=line.top, size=size, angle=angle, colour=colour)


def _redacted_or_struck(words: list[Word]) -> list[Word]:
    """Returns the redacted and struck words, and the legible words that touch them, which OCR would split off."""
    runs = runs_of(
        words, lambda run, word: _is_on_row(run, word) and abs(word.x0 - run[-1].x1) < _OVERHANG * word.size / 2
    )
    marked = {word for word in words if word.text == REDACTED or word.style.struck}
    touching = [word for run in runs if not marked.isdisjoint(run) for word in run]
    return [word for word in touching if word in marked or not (word.is_garbled or word.colour == INVISIBLE)]


def _wanted(lines: list[hocr.Line], frame: _Frame, typed: list[Word], garbled: list[Word]) -> list[hocr.Line]:
    """Returns the confident phrases that overlap no typed word. A lone sign is kept only in a garbled word's place."""
    taken, places, wanted = SpatialIndex(typed, body_of), SpatialIndex(garbled, body_of), []
    for line in lines:
        bare = [Word("", box.x0, box.x1, y, line.height, PLAIN, True, line.angle) for _, box, y, _ in line.words]
        cores = {word: core_of(frame.placed(each, 0)) for word, each in zip(line.words, bare, strict=True)}
        free = [word for word in line.words if not taken.meeting(cores[word])]
        has_words = any(sum(map(str.isalnum, word.text)) > 1 for word in free)
        if not has_words or reading.confidence_of([line._replace(words=free)]) < _SURE_ELSEWHERE:
            free = [word for word in free if places.meeting(cores[word])]
        if reading.confidence_of([phrase := line._replace(words=free)]) >= _SURE_IN_PLACE:
            wanted.append(phrase)
    return wanted


def _not_under(scanned: list[Word], typed: list[Word]) -> list[Word]:
    """Returns the OCR words that no typed word covers. Typed text is exact, so it always wins."""
    typed = sorted(typed, key=attrgetter("y"))

    def is_typed(word: Word) -> bool:
        start, end = (bisect.bisect(typed, word.y + side * word.size / 2, key=attrgetter("y")) for side in (-1, 1))
        beside = [other for other in typed[start:end] if other.angle == word.angle and other.size < 2 * word.size]
        covered = sum(max(0, min(word.x1, other.x1) - max(word.x0, other.x0)) for other in beside)
        return covered > _SAME_WORD * (word.x1 - word.x0)

    return [word for word in scanned if not is_typed(word)]


def _in_order_of_lines(words: list[Word]) -> list[Word]:
    """Returns the words sorted line by line, since layout expects a line's typed and OCR words to be adjacent."""
    rows = runs_of(sorted(words, key=attrgetter("angle", "y")), _is_on_row)
    return [word for row in rows for word in sorted(row, key=attrgetter("x0"))]


def _is_on_row(row: list[Word], word: Word) -> bool:
    return row[0].angle == word.angle and abs(word.y - row[0].y) < min(word.size, row[0].size) / 2
