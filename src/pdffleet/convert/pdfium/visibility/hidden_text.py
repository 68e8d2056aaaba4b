"""Decides, by drawing the page, which glyphs of the suspect texts do not show. In doubt, a glyph stays."""

import contextlib
import itertools
from collections import defaultdict
from operator import attrgetter

from pdffleet.convert.marks import INVISIBLE, Box
from pdffleet.convert.pdfium import frame
from pdffleet.convert.pdfium.document import Page, TextPage
from pdffleet.convert.pdfium.objects import PageObject, switched
from pdffleet.convert.pdfium.text.glyphs import Glyphs
from pdffleet.convert.pdfium.visibility.holes import HiddenText
from pdffleet.convert.pdfium.visibility.proofs import Proofs
from pdffleet.convert.pdfium.visibility.suspects import Shape, Suspects
from pdffleet.convert.sequences import runs_of
from pdffleet.convert.spatial_index import SpatialIndex

_MOST_ROUNDS = 4  # of drawing texts that overlap
_MOSTLY_LOST = 0.7  # of a glyph's ink. Half a letter can still be read
_MOST_GUESSED = 2  # letters that a reader supplies where something lies on part of a word
_TALLEST_BAR = 3  # times its text's height. A taller ground of the text's colour is a panel, and no redaction

# The share of the unseen words on a picture that lie on print, if they are its text layer.
_ON_A_SCAN, _ON_A_PICTURE = 0.25, 0.5
_UNDER_A_PICTURE, _FEWEST_UNDER_A_PICTURE = 0.9, 12  # it may as well be pasted over them, to replace them

Word = list[int]  # the indexes of its glyphs


def find_hidden(page: Page, glyphs: Glyphs, suspects: Suspects, texts: list[PageObject]) -> HiddenText:
    return _Judge(page, glyphs, suspects, texts).verdict()


class _Judge:
    def __init__(self, page: Page, glyphs: Glyphs, suspects: Suspects, texts: list[PageObject]) -> None:
        self._page, self._glyphs, self._suspects, self._texts = page, glyphs, suspects, texts
        area = Box.around(list(map(suspects.box_of, texts)))
        self._proofs = Proofs(page, area, with_notes=any(not each.drawn for each in suspects.shapes.meeting(area)))
        self._owners: dict[int, PageObject] = {}  # of the glyphs that do not show

    def verdict(self) -> HiddenText:
        unseen = self._unseen()
        words = runs_of(sorted(unseen), lambda word, index: index == word[-1] + 1)
        words = [word for word in self._outside_text_layers(words) if not self._can_be_guessed(word)]
        lost = [index for word in words for index in word]
        copies, merged = self._copies(lost) if lost else (set(), set())
        covered = {index for word in words if self._covers(word) for index in word}
        redacted = {index for word in words if self._is_blacked_out(word) for index in word}
        has_words = any(self._glyphs.text[index].isalnum() for index in lost if index not in copies)
        return HiddenText([index for index in lost if index not in merged], covered, redacted, has_words)

    def _unseen(self) -> list[int]:
        glyphs, proofs, suspects = self._glyphs, self._proofs, self._suspects
        types = {text: glyphs.settings[text.address].type for text in self._texts}
        blank = {
            t for t in self._texts if suspects.is_tiny(t) or (types[t].colour == INVISIBLE and not types[t].is_doubtful)
        }
        rounds = self._rounds([text for text in self._texts if text not in blank])
        partial = {}
        for texts, proof in zip(rounds, proofs.of(rounds) if rounds else (), strict=True):
            for text in texts:
                if (share := proofs.share_lost(proof, suspects.box_of(text))) is None and types[text].is_doubtful:
                    blank.add(text)
                elif share:
                    partial[text] = proof
        by_address: dict[int | None, PageObject] = {text.address: text for text in [*blank, *partial]}
        for index, address in enumerate(glyphs.owners(range(len(glyphs.text))) if by_address else ()):
            if (owner := by_address.get(address)) and not glyphs.text[index].isspace():
                box = frame.upright(glyphs.ink(index), 0)
                if owner in blank or (proofs.share_lost(partial[owner], box) or 0) > _MOSTLY_LOST:
                    self._owners[index] = owner
        return [index for index in self._owners if self._is_in_view(index)]

    def _is_in_view(self, index: int) -> bool:
        """Text that is clipped or off the page is left out in any case."""
        shown_in = self._glyphs.settings[self._owners[index].address].shown_in
        return frame.upright(shown_in, 0).holds_middle_of(self._box([index]))

    def _rounds(self, texts: list[PageObject]) -> list[list[PageObject]]:
        """Groups the texts so that each is drawn in a later round than those that it overlaps."""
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
        """Returns all but those that spell out what a scan, a picture or outlined letters show."""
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
        for ground, group in groups.items():
            share = sum(self._proofs.has_print(self._box(word), len(word)) for word in group) / len(group)
            if ground is None or self._is_unpainted(self._owners[group[0][0]]):
                is_layer = share >= (_ON_A_SCAN if ground is None else _ON_A_PICTURE)
            else:
                is_layer = share >= _UNDER_A_PICTURE and len(group) >= _FEWEST_UNDER_A_PICTURE
            hidden += () if is_layer else group
        return sorted(hidden)

    def _is_unpainted(self, text: PageObject) -> bool:
        type_ = self._glyphs.settings[text.address].type
        return type_.colour == INVISIBLE or type_.is_doubtful

    def _is_boxed(self, word: Word) -> bool:
        """Tells whether a plain box hides most of the picture at this word. A text layer's letters are not exact."""
        cores = [_core(self._box([index])) for index in word]
        under_shapes = [core for core in cores if any(map(self._suspects.is_box_on_scan, self._shapes_at(core)))]
        return 2 * sum(map(self._proofs.is_flat, under_shapes)) >= len(word)

    def _can_be_guessed(self, part: Word) -> bool:
        """Tells whether it is a letter or two of a word that shows, with nothing typed in their place."""
        text, owner, first, last = self._glyphs.text, self._owners[part[0]], part[0], part[-1]
        if len(part) > _MOST_GUESSED or not text[first : last + 1].isalpha() or self._is_blacked_out(part):
            return False
        around = [at for at in (first - 1, last + 1) if text[at : at + 1].isalpha() and at not in self._owners]
        if owner.address not in self._glyphs.owners(around):
            return False
        box, later = _core(self._box(part)), itertools.dropwhile(lambda t: t is not owner, self._glyphs.objects.texts)
        return not any(self._suspects.box_of(text).meets(box) for text in later if text is not owner)

    def _copies(self, lost: Word) -> tuple[set[int], set[int]]:
        """Returns the glyphs that are drawn again where they show, and those that stand for that second drawing.

        Of two glyphs that are alike and in one place, PDFium reads only the first.
        """
        glyphs, others = self._glyphs, defaultdict(list)
        with switched(list({self._owners[index] for index in lost}), on=False):
            text_page = TextPage(self._page.handle)
        with contextlib.closing(text_page):
            rest = Glyphs(text_page, glyphs.objects, self._page.visible_box(), is_tagged=False)
            for index, letter in enumerate(rest.text):
                others[letter].append(frame.upright(rest.rect(index), 0))
        places = {letter: SpatialIndex(boxes) for letter, boxes in others.items()}
        copies = {at for at in lost if (same := places.get(glyphs.text[at])) and same.meeting(_core(self._box([at])))}
        letters, kept = {glyphs.text[at] for at in copies}, defaultdict[str, SpatialIndex[Box]](SpatialIndex)
        for at, letter in enumerate(glyphs.text):
            if letter in letters and at not in self._owners:
                kept[letter].add(self._box([at]))
        return copies, {at for at in copies if not kept[glyphs.text[at]].meeting(_core(self._box([at])))}

    def _covers(self, word: Word) -> list[Shape]:
        owner = self._owners[word[0]]
        shapes = self._shapes_at(self._box(word))
        if self._is_unpainted(owner):
            return list(filter(self._suspects.is_box_on_scan, shapes))
        return [shape for shape in shapes if shape.order > owner.order]

    def _is_blacked_out(self, word: Word) -> bool:
        box, page = self._box(word), self._suspects.page
        thickness = self._glyphs.settings[self._owners[word[0]].address].type.size * _TALLEST_BAR
        bars = [shape for shape in self._shapes_at(box) if min(shape.box.width, shape.box.height) < thickness]
        boxes = [shape for shape in self._covers(word) if shape.box.area < page.area / 2]
        return bool(bars or boxes) and self._proofs.is_black(_core(box))

    def _shapes_at(self, box: Box) -> list[Shape]:
        shapes = [shape for shape in self._suspects.shapes.meeting(box) if shape.box.holds_middle_of(box)]
        return sorted(shapes, key=attrgetter("order"))

    def _box(self, word: Word) -> Box:
        return Box.around([frame.upright(self._glyphs.rect(index), 0) for index in (word[0], word[-1])])


def _core(box: Box) -> Box:
    """Returns the middle half of a box each way, which its neighbours and a cover's rim do not reach."""
    return box.grown(-box.width / 4, -box.height / 4)
