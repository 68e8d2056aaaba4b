"""The numbers in a line that may be a running head."""

import re
from typing import NamedTuple

from pdffleet.convert.layout.blocks.list_labels import roman_value

_ROMAN = r"(?=[clxvi])c{0,3}(?:xc|xl|l?x{0,3})(?:ix|iv|v?i{0,3})(?<=[clxvi])"
_PAGE_WORD = r"(?:page|pg|p|seite|p[aá]gina|pág|pag|side|sida|strona|strana|sayfa|стр|страница|صفحة|עמוד|第)"
_ROMAN_APART = rf"(?:^|(?<=[\t|] )|(?<=\t)|(?<=page )|(?<=^[-–—] )){_ROMAN}\b|{_ROMAN}$"
_NUMBER = re.compile(rf"(\d{{1,9}}|\b(?=[clxvi])(?:{_ROMAN_APART}))")
_ODD_SPACES = re.compile(r"[^\S\t]{2,}|[^\S\t ]")
# These are matched against a template, in which each number is "#".
_NUMBER_ALONE = re.compile(
    rf"[^\w#]*(?:{_PAGE_WORD}\W{{0,2}}|[a-z#][-–.])?#(?: ?(?:/|\w{{1,3}}) ?#)? ?[页頁쪽]?[^\w#%]*"
)
_NUMBER_APART = re.compile(rf"[\t|•·] ?#$|^# ?[|•·]|\b{_PAGE_WORD}\.? #")
_FIELD = re.compile(rf"(?!{_PAGE_WORD}\b)([^\d#\t:]{{2,30}}(?::|\b(?:number|no|nr|id|ref)\b\.?(?= ?#))) ?\S")


class Wording(NamedTuple):
    template: str
    numbers: tuple[int, ...]

    @property
    def is_number_alone(self) -> bool:
        """Such as "7", "- vii -", "A-7" or "Page 7 of 9"."""
        return bool(self.numbers and _NUMBER_ALONE.fullmatch(self.template))

    @property
    def has_number_apart(self) -> bool:
        """Such as "Annual report | 7", which no heading reads like."""
        return bool(self.numbers and _NUMBER_APART.search(self.template))

    @property
    def field(self) -> str | None:
        """Its name, if it reads like "Total due: 85" or "Invoice number 1041"."""
        found = _FIELD.match(self.template)
        return found[1] if found and not self.has_number_apart else None

    @property
    def end_numbers(self) -> tuple[int, ...]:
        """Those that may be the page's."""
        if self.is_number_alone:
            return self.numbers
        first = self.numbers[:1] if self.template.startswith("#") else ()
        return first + self.numbers[-1:] if self.template.endswith("#") else first

    @property
    def pattern(self) -> str:
        """Spaces are guessed from gaps, so they differ from page to page."""
        return "".join(self.template.split())

    @property
    def letters(self) -> str:
        """The same on odd and even pages, whose number changes sides."""
        return "".join(filter(str.isalpha, self.template))


def wording_of(text: str) -> Wording:
    parts = _NUMBER.split(_ODD_SPACES.sub(" ", text.lower().replace("#", " ")).strip())
    return Wording("#".join(parts[::2]), tuple(map(_value, parts[1::2])))


def _value(numeral: str) -> int:
    return int(numeral) if numeral.isdecimal() else roman_value(numeral)
