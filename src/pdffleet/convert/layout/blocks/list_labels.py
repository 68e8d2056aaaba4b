"""Recognises the bullets and numbers that start list items."""

import itertools
import re

from pdffleet.model.content.page import BULLET, Numbering

_TICKS = "✓✔✗✘"
_BULLETS = "•◦▪▫■□●○‣⁃∙·◆◇♦❖➢➤►▶❏❐❑❒★⋆▸▹▷" + _TICKS
_DASHES = "-–—*∗"
_NUMBERED = r"\(?(?:[0-9]{1,3}|[a-zA-Z]|[ivx]{2,6}|[IVX]{2,6})[.)]"
_CITED = r"\[[^\]\s]{1,20}\]"  # as in "[7]" or "[Knu84]"
opens_reference = re.compile(rf"{_CITED}\s+(?![a-z])[\w—“\"]").match
_LABEL = re.compile(rf"[{_BULLETS}{re.escape(_DASHES)}]|{_NUMBERED}|\[\d{{1,3}}\]")
_OPENING = re.compile(rf"([{_BULLETS}])\s*(?=\S)|([{re.escape(_DASHES)}]|{_NUMBERED})\s+(?![*∗](?!\S))(?=\S)")
_ROMAN = {"i": 1, "v": 5, "x": 10, "l": 50, "c": 100}


def is_label(text: str) -> bool:
    return bool(_LABEL.fullmatch(text))


def is_bullet(label: str) -> bool:
    """Returns whether the label is a bullet, which proves a list item. A dash or a number may follow a line wrap."""
    return label in _BULLETS


def as_listed(label: str) -> str:
    """Returns the label to output: one standard bullet for all bullets, except ticks, which carry meaning."""
    return BULLET if label and is_bullet(label) and label not in _TICKS else label


def opening(text: str) -> tuple[str, int] | None:
    """Returns the list label that `text` starts with and the offset of the rest, or None."""
    found = _OPENING.match(text)
    return (found[1] or found[2], found.end()) if found else None


def numbering(labels: list[str]) -> tuple[Numbering, list[int]] | None:
    """Returns the numbering style (1, a, A, i or I) and each label's value (0 if empty), or None for bullets."""
    cores = [label.strip("().") for label in labels]
    present = list(filter(None, cores))
    if not present or not all(core.isalnum() for core in present):
        return None
    if all(core.isdecimal() for core in present):
        return "1", [int(core or 0) for core in cores]
    lower = present[0].islower()
    roman = all(re.fullmatch("[ivx]+", core.lower()) for core in present)
    if roman and (present[0].lower() == "i" or any(len(core) > 1 for core in present)):
        return "i" if lower else "I", [roman_value(core.lower()) for core in cores]
    if all(len(core) == 1 and core.isalpha() for core in present):
        return "a" if lower else "A", [ord(core.lower()) - ord("a") + 1 if core else 0 for core in cores]
    return None


def follows(previous: str, label: str) -> bool:
    """Returns whether `label` can come directly after `previous` in one list."""
    counted = numbering([previous, label])
    if counted is None:
        return previous == label or (is_bullet(previous) and is_bullet(label))
    return counted[1][1] == counted[1][0] + 1 and previous[-1] == label[-1] and previous.isupper() == label.isupper()


def roman_value(numeral: str) -> int:
    values = [_ROMAN[letter] for letter in numeral]
    return sum(-value if value < following else value for value, following in itertools.pairwise([*values, 0]))
