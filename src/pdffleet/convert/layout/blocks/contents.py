"""Recognises the lines of a table of contents, so that they are not taken for data, prose or headings."""

import itertools
import re

from pdffleet.convert.layout.conventions import PAGE_NUMBER, PAGE_WORD, section_number
from pdffleet.convert.layout.lines import Segment

DOTS = ".·…_"
LEADER = re.compile(r"[.·_] ?[.·_] ?[.·_] ?[.·_]|… ?…")
is_title = re.compile(
    r"(?i)\W*(?:(?:\w+ (?:of )?)?contents|list of \w+|inhalt\w*|inhoud\w*|table des matières|sommaire|[ií]ndice.{0,15}"
    r"|contenidos?|sum[aá]rio|sommario|spis treści|obsah|innehåll|indhold|содержание|оглавление|[目차] ?[次录錄례])\W*"
).fullmatch
LAST_NUMBER = re.compile(rf"(?<=[\s{DOTS}])(?:{PAGE_NUMBER})$")
_LED_TO_PAGE = re.compile(rf"(?:[.·_]\s?[.·_]\s?[.·_]|…|\t)\s*(?:{PAGE_NUMBER})$")
_ENTRY_END = 12  # characters at the end of a line that are enough to recognise an entry


def is_entry(line: str) -> bool:
    return (line[-1].isdigit() or line[-1] in "ivxl") and bool(_LED_TO_PAGE.search(line[-_ENTRY_END:]))


def title_and_page(entry: str) -> tuple[str, str]:
    """Returns an entry's title and page number, without the leader dots between them."""
    found = LAST_NUMBER.search(entry)
    return (entry[: found.start()].rstrip(DOTS + " \t").replace("\t", " "), found[0]) if found else (entry, "")


def _is_numbered_entry(row: list[Segment]) -> bool:
    """Returns whether the row has a subsection number and a page number, whatever gaps its title contains."""
    number = section_number(row[0].text)
    return number is not None and number.depth > 1 and is_entry(row[-1].text)


def lists_pages(rows: list[list[Segment]]) -> bool:
    """Returns whether the rows are titles, perhaps numbered, followed by page numbers that never decrease."""
    if all(_is_numbered_entry(row) for row in rows):
        return True
    pages = []
    for row in rows:
        if len(row) == 1:
            continue
        *before, page = [segment.text for segment in row]
        number = section_number(before[0]) if len(before) > 1 else None
        titles = before[1:] if number and number.is_alone else before
        titles = [title for title in titles if title.strip(DOTS + " ")]
        page = page.lstrip(DOTS + " ")
        if re.fullmatch(PAGE_NUMBER, page) and len(titles) == 1 and any(map(str.isalpha, titles[0])):
            pages += [int(page)] if page.isdecimal() else []
        elif row is not rows[0] or len(titles) > 1 or not re.match(rf"{PAGE_WORD}s?\b", page.lower()):
            return False
    return len(set(pages)) > 1 and all(page <= following for page, following in itertools.pairwise(pages))
