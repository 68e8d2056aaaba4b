"""Decides whether a short paragraph stands out from the surrounding text enough to be a heading."""

from typing import NamedTuple

from pdffleet.convert.characters import is_caseless
from pdffleet.convert.layout.blocks.headings import wording
from pdffleet.convert.layout.blocks.headings.faces import Face
from pdffleet.convert.layout.drafts import Block, Paragraph
from pdffleet.model.content.page import PLAIN

# Ratios to the size of the body text.
LARGE, LARGER, _BODY_SIZED = 1.3, 1.08, 0.95
_SMALLER = 0.84
_TITLE = 1.6  # text this large is a heading, whatever it says
_SMALLEST = 0.75  # allowed for small capitals, and above a section that is itself in small print
# A longer paragraph in the body's size is more likely a warning or a summary.
_MOST_LINES, _MOST_CHARACTERS = 2, 120
_MOST_CHARACTERS_BEFORE_A_STOP = 60
_MOST_SMALL_WORDS, _MOST_WORDS = 3, 10


class Candidate(NamedTuple):
    paragraph: Paragraph
    face: Face
    body: Face
    previous: Block | None
    following: Block | None

    @property
    def ratio(self) -> float:
        return self.face.size / self.body.size

    def is_large(self) -> bool:
        text, face = self.paragraph.text, self.face
        opens_the_page = face.bold and not self.previous  # like a slide's title, which may be a file name
        reads_as_text = (text[0].islower() and not opens_the_page) or wording.DATE.fullmatch(text)
        if reads_as_text or (not face.bold and (face.italic or wording.is_sentence(text))):
            return self.ratio >= _TITLE
        return self.ratio >= LARGE or (self.ratio > LARGER and face.bold and len(self.paragraph.printed) <= _MOST_LINES)

    def is_set_off(self) -> bool:
        """Returns whether the paragraph is styled as a heading without being large.

        Bold is enough. So are any two weaker signs, such as colour, font, capitals and a section number.
        """
        text, face, body = self.paragraph.text, self.face, self.body
        may_end_the_page = text.isupper() and wording.is_numbered(text)
        if not (self.following or may_end_the_page) or not self._is_brief() or self._is_signature():
            return False
        has_other_font = face.font != body.font and not self.paragraph.lines[0][0].style.mono
        if has_other_font and self.ratio > _SMALLER and self._stands_nearer_to_its_prose():
            return not self._goes_on_from_a_caption()
        if self._is_too_small():
            return False
        if wording.is_usual_title(text) or (face.bold and not body.bold):
            return True
        is_numbered = wording.is_numbered(text)
        is_date_or_postcode = text[-4:].isdecimal() and not is_numbered
        if is_date_or_postcode or wording.is_sentence(text) or self._goes_on_from_a_caption():
            return False
        signs = (
            self.ratio > LARGER,
            face.colour != body.colour,
            has_other_font,
            has_other_font and is_numbered,
            text.isupper() and not any(map(is_caseless, text)),
            wording.is_numbered_unlike_an_item(text),
        )
        is_mere_emphasis = face.italic and not is_numbered
        return sum(signs) >= (3 if is_mere_emphasis else 2) or self._heads_smaller_text()

    def _stands_nearer_to_its_prose(self) -> bool:
        """Returns whether the paragraph is between two paragraphs of body text, with more space above than below."""
        own, above, below = self.paragraph, self.previous, self.following
        if not isinstance(below, Paragraph) or len(below.printed) < 2 or not below.text[0].isupper():
            return False
        if not own.text[-1].isalnum() or own.text.count(" ") >= _MOST_WORDS or abs(below.size - self.body.size) > 0.5:
            return False
        space, is_flush = below.box.top - own.box.bottom, abs(own.box.x0 - below.box.x0) < own.size / 2
        if not is_flush or not 0 < space < 1.5 * own.size or below.printed[-1].spans[0].font == self.face.font:
            return False
        return not above or not 0 < own.box.top - above.box.bottom < max(space + 1, own.size * 0.7)

    def _is_brief(self) -> bool:
        text = self.paragraph.text
        is_numbered = wording.is_numbered(text)
        most_lines = _MOST_LINES + 1 if is_numbered else _MOST_LINES
        if len(self.paragraph.printed) > most_lines or len(text) > _MOST_CHARACTERS:
            return False
        if text.endswith((".", "!")) and not wording.is_chapter(text):
            is_run_in = self.face.font != self.body.font and wording.is_numbered_unlike_an_item(text)
            return is_numbered and (self.face.bold or is_run_in) and len(text) < _MOST_CHARACTERS_BEFORE_A_STOP
        return not text[0].islower() and text[0] not in '(*[“"'

    def _is_too_small(self) -> bool:
        text, below = self.paragraph.text, self.following
        heads_small_print = isinstance(below, Paragraph) and below.size <= self.face.size and len(below.printed) > 1
        is_like_references = self.face.bold and heads_small_print and len(text.split()) <= _MOST_SMALL_WORDS
        may_be_small = is_like_references or bool(wording.is_usual_title(text))
        may_be_small |= sum([text.isupper(), self.face.bold, wording.is_numbered(text)]) >= 2
        return self.ratio < (_SMALLEST if may_be_small else _BODY_SIZED)

    def _is_signature(self) -> bool:
        above = self.previous
        return isinstance(above, Paragraph) and len(above.printed) == 1 and above.text.endswith(",")

    def _goes_on_from_a_caption(self) -> bool:
        above = self.previous
        return isinstance(above, Paragraph) and above.purpose == "caption" and _touch(above, self.paragraph)

    def _heads_smaller_text(self) -> bool:
        """Returns whether the paragraph is above smaller plain text, as on a slide.

        The text must be plain because an author's name is also above smaller text: a styled address or affiliation.
        """
        face, below = self.face, self.following
        if (
            not isinstance(below, Paragraph)
            or below.purpose == "caption"
            or below.size >= face.size / LARGER
            or face.italic
        ):
            return False
        span = below.printed[0].spans[0]
        has_own_font = span.font != face.font and (face != self.body or _touch(self.paragraph, below))
        return span.style == PLAIN and (has_own_font or (self.ratio > LARGER and len(below.printed) > 1))


def _touch(above: Paragraph, below: Paragraph) -> bool:
    return below.box.top - above.box.bottom < below.size
