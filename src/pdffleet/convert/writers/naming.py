"""A document's title, language and direction, from what the PDF declares and from its opening paragraphs."""

import re
from typing import NamedTuple

from pdffleet.convert.characters import BEYOND_EUROPE, clean, mostly_right_to_left
from pdffleet.convert.language import language_of
from pdffleet.model.content.page import Paragraph
from pdffleet.model.content.plain_text import text_of_block

_FILE_NAME_OR_PLACEHOLDER = re.compile(
    r"(?i)^(microsoft \w+ - |untitled|\(?(anonymous|unspecified)|about:)|\.\w{3,4}$|\\"
)
# The detector takes these for one another, or knows only one of each group, so the PDF's word counts.
_ALIKE = [set(group.split()) for group in ("no nb nn", "id ms", "sr hr bs", "fil tl", "zh yue", "ku ckb fa")]
_TITLE_LENGTH = 120  # characters, where a paragraph stands in for the title
_PARAGRAPHS_SAMPLED = 50


class Naming(NamedTuple):
    title: str  # empty where it is unknown, as is the language
    language: str
    right_to_left: bool


def naming(title: str, language: str, paragraphs: list[Paragraph], sample: str) -> Naming:
    """`title` and `language` are as the PDF declares them, and `paragraphs` are those of its first page."""
    text = " ".join(paragraph.text for paragraph in paragraphs[:_PARAGRAPHS_SAMPLED])
    return Naming(_title(title, paragraphs), _language(language.replace("_", "-"), sample), mostly_right_to_left(text))


def _title(declared: str, paragraphs: list[Paragraph]) -> str:
    if not _FILE_NAME_OR_PLACEHOLDER.search(declared) and (title := clean(" ".join(declared.split())).strip()):
        return title
    worded = (paragraph for paragraph in paragraphs if _has_letters(paragraph))
    leading = min(worded, key=lambda paragraph: (paragraph.level or 7, paragraph.role != "body"), default=None)
    return " ".join(text_of_block(leading).split())[:_TITLE_LENGTH] if leading else ""


def _has_letters(paragraph: Paragraph) -> bool:
    """Those that are struck do not count, nor do those of an ornament or of a logo that OCR has guessed at."""
    runs = [run for line in paragraph.lines for run in line if not (run.style.struck or run.style.pictorial)]
    return any(letter.isalpha() for run in runs for letter in run.text)


def _language(declared: str, text: str) -> str:
    if not re.fullmatch(r"[a-zA-Z]{2,3}(-[a-zA-Z0-9]{2,8})*", declared):
        declared = ""
    own = declared.partition("-")[0].lower()
    # Word processors write their own language, English, over any text. In some scripts, a few words tell better.
    is_in_other_script = own in ("", "en") and len(BEYOND_EUROPE.findall(text)) > len(text) / 2
    found = language_of(text, is_guess_enough=is_in_other_script)
    agrees = found == own or any({found, own} <= group for group in _ALIKE)
    return declared if agrees or not found else found
