"""Finds a document's title, language and text direction, from the PDF's metadata and its first paragraphs."""

import re
from typing import NamedTuple

from pdffleet.convert.characters import BEYOND_EUROPE, clean, mostly_right_to_left
from pdffleet.convert.language import language_of
from pdffleet.model.content.page import Paragraph
from pdffleet.model.content.plain_text import text_of_block

_FILE_NAME_OR_PLACEHOLDER = re.compile(
    r"(?i)^(microsoft \w+ - |untitled|\(?(anonymous|unspecified)|about:)|\.\w{3,4}$|\\"
)
# The detector confuses the languages in each group, or knows only one of them, so the PDF's own tag is trusted.
_ALIKE = [set(group.split()) for group in ("no nb nn", "id ms", "sr hr bs", "fil tl", "zh yue", "ku ckb fa")]
_TITLE_LENGTH = 120  # characters, where a paragraph stands in for the title
_PARAGRAPHS_SAMPLED = 50


class DocumentInfo(NamedTuple):
    title: str  # empty where it is unknown, as is the language
    language: str
    right_to_left: bool


def document_info(title: str, language: str, paragraphs: list[Paragraph], sample: str) -> DocumentInfo:
    """Returns the document's info.

    `title` and `language` are from the metadata, and `paragraphs` from the first page.
    """
    text = " ".join(paragraph.text for paragraph in paragraphs[:_PARAGRAPHS_SAMPLED])
    return DocumentInfo(
        _title(title, paragraphs), _language(language.replace("_", "-"), sample), mostly_right_to_left(text)
    )


def _title(declared: str, paragraphs: list[Paragraph]) -> str:
    if not _FILE_NAME_OR_PLACEHOLDER.search(declared) and (title := clean(" ".join(declared.split())).strip()):
        return title
    worded = (paragraph for paragraph in paragraphs if _has_letters(paragraph))
    leading = min(worded, key=lambda paragraph: (paragraph.level or 7, paragraph.role != "body"), default=None)
    return " ".join(text_of_block(leading).split())[:_TITLE_LENGTH] if leading else ""


def _has_letters(paragraph: Paragraph) -> bool:
    """Returns whether the paragraph has letters, not counting struck text, ornaments, or logos that OCR guessed at."""
    runs = [run for line in paragraph.lines for run in line if not (run.style.struck or run.style.pictorial)]
    return any(letter.isalpha() for run in runs for letter in run.text)


def _language(declared: str, text: str) -> str:
    if not re.fullmatch(r"[a-zA-Z]{2,3}(-[a-zA-Z0-9]{2,8})*", declared):
        declared = ""
    own = declared.partition("-")[0].lower()
    # Word processors declare English by default for any text. For non-European scripts, even a weak guess is better.
    is_in_other_script = own in ("", "en") and len(BEYOND_EUROPE.findall(text)) > len(text) / 2
    found = language_of(text, is_guess_enough=is_in_other_script)
    agrees = found == own or any({found, own} <= group for group in _ALIKE)
    return declared if agrees or not found else found
