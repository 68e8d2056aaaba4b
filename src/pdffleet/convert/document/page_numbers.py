"""Parses a possible running head into its words and its numbers, one of which may be the page number."""

import functools
import re

from msgspec import Struct

from pdffleet.convert.layout.blocks.contents import LEADER
from pdffleet.convert.layout.blocks.list_labels import roman_value
from pdffleet.convert.layout.conventions import PAGE_NUMBER, PAGE_WORD, ROMAN

_ROMAN_APART = rf"(?:^|(?<=[\t|] )|(?<=\t)|(?<=page )|(?<=^[-–—] )){ROMAN}\b|{ROMAN}$"
_NUMBER = re.compile(rf"(\d{{1,9}}|\b(?=[clxvi])(?:{_ROMAN_APART}))")
_ODD_SPACES = re.compile(r"[^\S\t]{2,}|[^\S\t ]")
_NUMBER_ALONE = re.compile(
    rf"\W*(?:{PAGE_WORD}\W{{0,2}}|(?:[a-z]|\d+)[-–.])?(?:{PAGE_NUMBER})"
    rf"(?: ?(?:/|[^\W\d]{{1,3}}) ?\d+)? ?[页頁쪽]?[^\w%]*"
)
# These are matched against a template, in which each number is "#".
_NUMBER_APART = re.compile(rf"[\t|•·] ?#$|^# ?[|•·]|\b{PAGE_WORD}\.? #")
_FIELD = re.compile(rf"(?!{PAGE_WORD}\b)([^\d#\t:]{{2,30}}(?::|\b(?:number|no|nr|id|ref)\b\.?(?= ?#))) ?\S")


class Wording(Struct, frozen=True, gc=False):
    """A line's text, normalised for comparison with lines on other pages."""

    template: str  # in lower case, with "#" for each number
    numbers: tuple[int, ...]
    pattern: str  # the template without spaces, which are guessed from gaps and so differ from page to page
    letters: str = ""  # only the letters, which stay the same when the page number changes sides
    is_number_alone: bool = False  # such as "7", "- vii -", "A-7" or "Page 7 of 9"
    has_number_apart: bool = False  # such as "Annual report | 7", which no heading reads like
    end_numbers: tuple[int, ...] = ()  # the numbers at either end, which may be the page number
    field: str | None = None  # the field's name, in a line like "Total due: 85" or "Invoice number 1041"


@functools.lru_cache(64)
def wording_of(text: str) -> Wording:
    text = _ODD_SPACES.sub(" ", text.lower().replace("#", " ")).strip()
    parts = _NUMBER.split(text)
    template = "#".join(parts[::2])
    numbers = tuple([int(each) if each.isdecimal() else roman_value(each) for each in parts[1::2]])
    is_alone = bool(numbers and _NUMBER_ALONE.fullmatch(text) and not LEADER.search(text))
    is_apart = bool(numbers and _NUMBER_APART.search(template))
    first, last = numbers[:1] if template.startswith("#") else (), numbers[-1:] if template.endswith("#") else ()
    field = None if is_apart else _FIELD.match(template)
    pattern, letters = "".join(template.split()), "".join(filter(str.isalpha, template))
    end_numbers = numbers if is_alone else first + last
    return Wording(template, numbers, pattern, letters, is_alone, is_apart, end_numbers, field[1] if field else None)
