"""Decides, by rendering the page, which glyphs of the suspect text objects are hidden. In doubt, a glyph is kept.

Text that is hidden only by a curved clip or by other text is not detected.
"""

import contextlib
import functools
import re
from collections import defaultdict
from collections.abc import Collection, Container
from operator import attrgetter

from pdffleet.convert.marks import INVISIBLE, Box
from pdffleet.convert.pdfium import frame
from pdffleet.convert.pdfium.document import Page, TextPage
from pdffleet.convert.pdfium.objects import PageObject, set_aside
from pdffleet.convert.pdfium.text.glyphs import Glyphs
from pdffleet.convert.pdfium.visibility.holes import HiddenText
from pdffleet.convert.pdfium.visibility.renderer import AreaRenderer, InkMasks
from pdffleet.convert.pdfium.visibility.suspects import Shape, Suspects
from pdffleet.convert.sequences import runs_of
from pdffleet.convert.spatial_index import SpatialIndex

_MOST_ROUNDS = 4  # renderings used to separate texts that overlap
_MOSTLY_LOST = 0.7  # of a glyph's ink. Half a letter can still be read
_MOST_GUESSED = 2  # covered letters of a word that a reader can guess, and that are therefore kept
_TALLEST_BAR = 3  # times the font size; a taller background in the text's colour is a panel, not a redaction
_PALE, _DARK, _BLACK = 200, 72, 32  # levels of 255
_SMALLEST_WATERMARK = 24  # points

# The share of the invisible words on a picture that must lie on print for them to be its text layer.
_ON_A_SCAN, _ON_A_PICTURE = 0.25, 0.5
_UNDER_A_PICTURE, _FEWEST_UNDER_A_PICTURE = 0.9, 12  # stricter, as a picture may be pasted on words to replace them
_LETTER = re.compile("[^\\W_\u0640]")  # not the stroke that stretches an Arabic word

Word = list[int]  # the indexes of its glyphs


def find_hidden(page: Page, glyphs: Glyphs, suspects: Suspects, texts: list[PageObject]) -> HiddenText:
    return _HiddenTextFinder(page, glyphs, suspects, texts).find()


class _HiddenTextFinder:
    def __init__(self, page: Page, glyphs: Glyphs, suspects: Suspects, texts: list[PageObject]) -> None:
        self._page, self._glyphs, self._suspects, self._texts = page, glyphs, suspects, texts
        area = Box.around(list(map(suspects.box_of, texts)))
        self._renderer = AreaRenderer(
            page, area, with_notes=any(not each.drawn for each in suspects.shapes.meeting(area))
        )
        self._blank: set[PageObject] = set()  # the texts that have no ink, or are too small to see
        self._partly_hidden: dict[PageObject, InkMasks] = {}  # the texts whose ink is partly hidden
        self._owners: dict[int, PageObject] = {}  # the text object of each hidden glyph

    def find(self) -> HiddenText:
        self._draw()
        self._owners = self._unseen_among(self._glyphs)
        unseen = filter(self._is_in_view, self._owners)
        words = runs_of(unseen, lambda word, index: index == word[-1] + 1)
        words = [word for word in self._outside_text_layers(words) if not self._can_be_guessed(word)]
        lost = [index for word in words for index in word]
        copies, merged = self._copies(lost) if lost else (set(), set())
        covered = {index for word in words if self._covers(word) for index in word}
        redacted = {index for word in words if self._is_blacked_out(word) for index in word}
        redacted |= {index for index in covered if not redacted.isdisjoint(range(index - 2, index + 3))}
        has_words = any(_LETTER.match(self._glyphs.text[index]) for index in lost if index not in copies)
        return HiddenText([index for index in lost if index not in merged], covered, redacted, has_words)

    def _draw(self) -> None:
        for text in self._texts:
            format_ = self._glyphs.settings[text.address].format
            if self._suspects.is_tiny(text) or (format_.colour == INVISIBLE and not format_.is_doubtful):
                self._blank.add(text)
        rounds = self._rounds([text for text in self._texts if text not in self._blank])
        for texts, masks in zip(rounds, self._renderer.masks_of(rounds) if rounds else (), strict=True):
            for text in texts:
                share = self._renderer.share_lost(masks, self._suspects.box_of(text))
                if share is None and self._is_unpainted(text):  # otherwise its font just has blank glyphs
                    self._blank.add(text)
                elif share:
                    self._partly_hidden[text] = masks

    def _unseen_among(self, glyphs: Glyphs) -> dict[int, PageObject]:
        """Returns the text object of each hidden glyph, by the glyph's index."""
        by_address: dict[int | None, PageObject] = {text.address: text for text in [*self._blank, *self._partly_hidden]}
        unseen = {}
        for index, address in enumerate(glyphs.owners(range(len(glyphs.text))) if by_address else ()):
            if (owner := by_address.get(address)) and (glyphs.text[index].strip() or glyphs.count_unmapped([index])):
                if self._is_lost(owner, frame.upright(glyphs.ink(index), 0)):
                    unseen[index] = owner
        return unseen

    def _is_lost(self, text: PageObject, part: Box) -> bool:
        return text in self._blank or (self._renderer.share_lost(self._partly_hidden[text], part) or 0) > _MOSTLY_LOST

    def _is_in_view(self, index: int) -> bool:
        """Returns whether the glyph is inside its clip and the page. Other text is left out anyway, with no warning."""
        shown_in = self._glyphs.settings[self._owners[index].address].shown_in
        return frame.upright(shown_in, 0).holds_middle_of(self._box([index]))

    def _rounds(self, texts: list[PageObject]) -> list[list[PageObject]]:
        """Groups the texts so that each is rendered in a later round than those that it overlaps."""
        rounds: list[list[PageObject]] = [[] for _ in range(_MOST_ROUNDS)]
        drawn = [SpatialIndex[Box]() for _ in range(_MOST_ROUNDS - 1)]
        for text in texts:
            box = self._suspects.box_of(text)
            core = box.grown(*[-min(box.width, box.height) / 3] * 2)
            at = next((at + 1 for at in reversed(range(len(drawn))) if drawn[at].meeting(core)), 0)
            rounds[at].append(text)
            if at < len(drawn):
                drawn[at].add(core)
        return list(filter(None, rounds))

    def _outside_text_layers(self, words: list[Word]) -> list[Word]:
        """Returns the words that are no text layer, that is, do not spell out a scan, picture or outlined letters."""
        hidden: list[Word] = []
        groups: defaultdict[object, list[Word]] = defaultdict(list)
        for word in words:
            shapes, owner = self._shapes_at(self._box(word)), self._owners[word[0]]
            pictures = [shape for shape in shapes if shape.is_picture]
            if pictures and self._is_boxed(word):
                hidden.append(word)
            elif any(picture in self._suspects.sheets for picture in pictures):
                groups[None].append(word)
            elif pictures or self._is_unpainted(owner):
                groups[pictures[-1] if pictures else owner].append(word)
            else:
                hidden.append(word)
        for background, group in groups.items():
            share = sum(self._renderer.has_print(self._box(word), len(word)) for word in group) / len(group)
            if background is None or self._is_unpainted(self._owners[group[0][0]]):
                is_layer = share >= (_ON_A_SCAN if background is None else _ON_A_PICTURE)
            else:
                is_layer = share >= _UNDER_A_PICTURE and len(group) >= _FEWEST_UNDER_A_PICTURE
            hidden += () if is_layer else group
        return sorted(hidden)

    def _is_unpainted(self, text: PageObject) -> bool:
        format_ = self._glyphs.settings[text.address].format
        return format_.colour == INVISIBLE or format_.is_doubtful

    def _is_boxed(self, word: Word) -> bool:
        """Returns whether a plain box hides most of the picture under a word. A text layer's positions are inexact."""
        cores = [_core(self._box([index])) for index in word]
        under_shapes = [core for core in cores if any(map(self._suspects.is_box_on_scan, self._shapes_at(core)))]
        return 2 * sum(map(self._renderer.is_flat, under_shapes)) >= len(word)

    def _can_be_guessed(self, part: Word) -> bool:
        """Returns whether this is part of a watermark, or of a word that leaves its background or is partly covered."""
        text, owner, first, last = self._glyphs.text, self._owners[part[0]], part[0], part[-1]
        format_ = self._glyphs.settings[owner.address].format
        if format_.angle % 90 and format_.size >= _SMALLEST_WATERMARK and self._covers(part):
            return True
        around = [at for at in (first - 1, last + 1) if text[at : at + 1].strip() and at not in self._owners]
        formats = [setting.format for setting in map(self._glyphs.setting, around) if setting]
        if format_ not in formats or self._is_blacked_out(part):
            return False
        if not self._covers(part):
            return True
        if len(part) > _MOST_GUESSED or not all(text[at].isalpha() for at in [*part, *around]):
            return False
        typed_over = self._all_texts.meeting(_core(self._box(part)))
        return not any(other.order > owner.order for other in typed_over)

    @functools.cached_property
    def _all_texts(self) -> SpatialIndex[PageObject]:
        return SpatialIndex(self._glyphs.objects.texts, self._suspects.box_of)

    def _copies(self, lost: Word) -> tuple[set[int], set[int]]:
        """Returns the hidden glyphs that have a visible duplicate, and the subset whose duplicate PDFium has dropped.

        PDFium reads only the first of two identical glyphs in one position.
        """
        gone = [
            text for text in [*self._blank, *self._partly_hidden] if self._is_lost(text, self._suspects.box_of(text))
        ]
        with set_aside(list({*gone, *map(self._owners.__getitem__, lost)})):
            text_page = TextPage(self._page.handle)
        with contextlib.closing(text_page):
            rest = Glyphs(text_page, self._glyphs.objects, self._page.visible_box(), is_tagged=False)
            copies = self._repeated(lost, rest, self._unseen_among(rest))
        return copies, copies - self._repeated(copies, self._glyphs, self._owners)

    def _repeated(self, lost: Collection[int], glyphs: Glyphs, unseen: Container[int]) -> set[int]:
        """Returns the hidden glyphs at whose position another, visible glyph has the same letter."""
        text = self._glyphs.text
        places = {text[index]: SpatialIndex[Box]() for index in lost}
        for index, letter in enumerate(glyphs.text):
            if letter in places and index not in unseen:
                places[letter].add(_core(frame.upright(glyphs.rect(index), 0)))
        return {index for index in lost if places[text[index]].meeting(_core(self._box([index])))}

    def _covers(self, word: Word) -> list[Shape]:
        owner = self._owners[word[0]]
        shapes = self._shapes_at(self._box(word))
        if self._is_unpainted(owner):
            return list(filter(self._suspects.is_box_on_scan, shapes))
        return [shape for shape in shapes if shape.order > owner.order]

    def _is_blacked_out(self, word: Word) -> bool:
        """Returns whether the word is redacted: under a plain, non-pale bar or a black box, or black on a dark bar."""
        box, text = self._box(word), self._glyphs.text[word[0] : word[-1] + 1]
        if len(text) == 1 and not text.isdigit():  # a speck of a drawing may lie on it
            return False
        thickness = self._glyphs.settings[self._owners[word[0]].address].format.size * _TALLEST_BAR
        bars = {shape for shape in self._shapes_at(box) if min(shape.box.width, shape.box.height) < thickness}
        boxes = {shape for shape in self._covers(word) if shape.box.area < self._suspects.page.area / 2}
        lightest = _PALE if bars & boxes else _DARK if bars else _BLACK if boxes else 0
        return lightest > 0 and self._renderer.lightest_in(_core(box)) < lightest and self._renderer.is_flat(_core(box))

    def _shapes_at(self, box: Box) -> list[Shape]:
        shapes = [shape for shape in self._suspects.shapes.meeting(box) if shape.box.holds_middle_of(box)]
        return sorted(shapes, key=attrgetter("order"))

    def _box(self, word: Word) -> Box:
        return Box.around([frame.upright(self._glyphs.rect(index), 0) for index in (word[0], word[-1])])


def _core(box: Box) -> Box:
    """Returns the middle half of a box in each direction, which its neighbours and a cover's edge do not reach."""
    return box.grown(-box.width / 4, -box.height / 4)
