"""Decides from a paragraph's words whether it can be a heading."""

import re

from pdffleet.convert.layout.blocks import captions, contents, list_labels
from pdffleet.convert.layout.conventions import DIVISION, SPELLED, section_number
from pdffleet.convert.layout.drafts import Paragraph

MOST_LINES = 4
_MOST_CHARACTERS = 200
_SENTENCE_WORDS = 6
_NUMBER_LENGTH = 12  # characters: a tab after "Chapter 10" is fine, but a later one makes the line a table row

is_usual_title = re.compile(
    r"(?i)(?:(?:table of )?contents|abstract|references|bibliography|acknowledge?ments?|appendix|appendices)"
).fullmatch
is_division_alone = re.compile(rf"{DIVISION}(?: (?:\d{{1,3}}|[IVX]+|[A-Z]|{SPELLED}))?").fullmatch  # "Chapter 3"
DATE = re.compile(r"(?:\d{1,2}\.? )?[^\W\d]{3,9}(?: \d{1,2})?,? \d{4}")
_WORD = re.compile(r"[^\W\d]{4}")
_FORMULA_ADDRESS_OR_FIELD = re.compile("[=@☐☒]")


def may_be_heading(paragraph: Paragraph) -> bool:
    if len(paragraph.printed) > MOST_LINES or paragraph.purpose != "paragraph":
        return False
    text = paragraph.text
    if len(text) > _MOST_CHARACTERS or text.endswith((",", ";")) or _FORMULA_ADDRESS_OR_FIELD.search(text):
        return False
    is_row = "\t" in text[_NUMBER_LENGTH:] or contents.is_entry(text)
    if is_row or list_labels.is_bullet(text[0]) or text.startswith(("– ", "∗ ")) or captions.opens_note(text):
        return False
    if len(runs := paragraph.lines[0]) > 3 and sum(run.style.shift > 0 for run in runs) > 1:
        # Several superscripts mean authors' names with affiliation marks, or a formula.
        if "," in text or " and " in text or not any(_WORD.search(run.text) for run in runs):
            return False
    return sum(map(str.isalpha, text)) >= max(2, len(text) / 3)


def is_sentence(text: str) -> bool:
    return text.count(" ") >= _SENTENCE_WORDS and text.endswith((".", ":"))


def is_numbered(text: str) -> bool:
    return (number := section_number(text)) is not None and number.is_sure


def is_chapter(text: str) -> bool:
    """Returns whether the text starts like "Chapter 3" or "Appendix B"."""
    return (number := section_number(text)) is not None and number.is_named


def is_numbered_unlike_an_item(text: str) -> bool:
    """Returns whether the text is numbered as only headings are: "2.1 Method" or "2. METHOD", but not "2. Method"."""
    number = text.split(None, 1)[0]
    return is_numbered(text) and (text.isupper() or not (list_labels.is_label(number) or number.isdecimal()))
