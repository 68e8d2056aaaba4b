"""Patterns for page numbers, section numbers and footnotes, shared by every stage of layout."""

import re
from typing import NamedTuple

ROMAN = r"(?=[clxvi])c{0,3}(?:xc|xl|l?x{0,3})(?:ix|iv|v?i{0,3})(?<=[clxvi])"
PAGE_NUMBER = rf"(?:[A-Za-z]-?)?\d{{1,5}}|{ROMAN}"  # 7, A-7, S7 or vii
PAGE_WORD = r"(?:page|pg|p|seite|p[aá]gina|pág|pag|side|sida|strona|strana|sayfa|стр|страница|صفحة|עמוד|第)"

DIVISION = "(?i:chapter|part|section|article|appendix|annex|chapitre|kapitel|capítulo|capitolo|hoofdstuk|глава)"
SPELLED = "(?i:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|[a-z]+teen|twenty)"
_SECTION_NUMBER = re.compile(
    rf"({DIVISION} )?(\d{{1,2}}|(?<=\s)(?:\d{{3}}|{SPELLED})|[IVX]+|[A-Z]|\w{{1,4}}$)"
    r"((?:\.\d{1,2})*)([.:)]?)(?:\s+|$)"
)
_CAPITALISED = re.compile("[A-Z][a-zA-Z]{2}")
is_page_number = re.compile(rf"(?i)\W*(?:{PAGE_NUMBER})\W*").fullmatch  # perhaps between dashes or brackets
counts_pages = re.compile(rf"(?i){PAGE_WORD}\.? \d+ ?(?:/|\w{{1,3}}) ?\d").match  # as in "Page 7 of 9"
names_bibliography = re.compile(
    r"(?i)(?:appendix )?(?:[\dIVX]{1,4}\.?|[A-Z]\.?(?= ))?\s*(?:(?:selected|cited) )?"
    r"(?:r ?[eé]f[eé]r[eê]n[cz](?:es|ias|en)(?: cited| and notes| bibliogr\w+)?"
    r"|b ?ibliogra(?:ph|f)\w{1,2}|l ?iterat[uú]u?r(?:e|a|verzeichnis)?(?: cited)?|works cited|quellen(?:verzeichnis)?"
    r"|(?:список )?литератур[аы]|参\s*考\s*文\s*献|참고 ?문헌)[.:]?"
).fullmatch
# A line with " | " between its parts is a footer, even if it starts like "15. Mai".
_FOOTNOTE = re.compile(
    r"""(?!.{0,99} \| )([*∗†‡§¹²³⁴-⁹]+|\[\d+\]|\(?\d{1,3}[.)]?|[a-z][.)]?(?=\s))\s*[<(“"‘]?[^\W\d]"""
)


class SectionNumber(NamedTuple):
    depth: int  # 2 for "3.1"
    is_named: bool  # as in "Chapter 3"
    is_sure: bool  # false for a bare number or "A", which may start any sentence
    is_alone: bool  # no title follows it


def section_number(text: str) -> SectionNumber | None:
    """Returns the section number that a title starts with, or None."""
    if not (found := _SECTION_NUMBER.match(text)):
        return None
    name, first, lower, stop = found.groups()
    opens_title = first.isdecimal() and not stop and _CAPITALISED.match(text, found.end())
    is_sure = bool(name or lower or stop == "." or opens_title)
    return SectionNumber(1 + lower.count("."), bool(name), is_sure, found.end() == len(text))


def opens_footnote(text: str) -> bool:
    """Returns whether the text starts with a symbol or a number and then a word. A running footer may do so too."""
    return bool(_FOOTNOTE.match(text)) and not text[0].isalpha() and text[0] != "["  # "[" starts a reference


def is_footnote(text: str) -> bool:
    """Returns whether text at the foot of a page is surely a footnote, by its mark or by ending in a full stop."""
    found = _FOOTNOTE.match(text)
    return found is not None and (text.endswith(".") or not (found[1].isdecimal() or found[1][0].isalpha()))
