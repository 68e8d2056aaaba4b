"""A document's title, language and direction, from what the PDF declares and from its opening paragraphs."""

import re
from typing import NamedTuple

from pdffleet.convert.characters import BEYOND_EUROPE, clean, mostly_right_to_left
from pdffleet.model.page import Paragraph
from pdffleet.model.plain_text import text_of_block

_FILE_NAME_OR_PLACEHOLDER = re.compile(
    r"(?i)^(microsoft \w+ - |untitled|\(?(anonymous|unspecified)|about:)|\.\w{3,4}$|\\"
)
# Where the PDF names no language, some scripts all but give it away. Kana goes before Han.
_SCRIPTS = {
    "ja": "[ぁ-ヿ]",
    "ko": "[가-힣]",
    "zh": "[一-鿿]",
    "he": "[א-ת]",
    "fa": "[پچژگ]",
    "ar": "[ء-ي]",
    "th": "[ก-๛]",
}
_TITLE_LENGTH = 120  # characters, where a paragraph stands in for the title
_PARAGRAPHS_SAMPLED = 50


class Naming(NamedTuple):
    title: str  # empty where it is unknown, as is the language
    language: str
    right_to_left: bool


def naming(title: str, language: str, paragraphs: list[Paragraph]) -> Naming:
    """`title` and `language` are as the PDF declares them, and `paragraphs` are those of its first page."""
    text = " ".join(paragraph.text for paragraph in paragraphs[:_PARAGRAPHS_SAMPLED])
    return Naming(_title(title, paragraphs), _language(language.replace("_", "-"), text), mostly_right_to_left(text))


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
    is_valid = re.fullmatch(r"[a-zA-Z]{2,3}(-[a-zA-Z0-9]{2,8})*", declared)
    # Word processors write their own language, English, over any text.
    if (not is_valid or declared.lower().startswith("en")) and BEYOND_EUROPE.search(text):
        for language, letters in _SCRIPTS.items():
            if len(re.findall(letters, text)) > len(text) * (0.01 if language == "fa" else 0.15):
                return language
    return declared if is_valid else ""
