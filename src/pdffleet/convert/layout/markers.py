"""The bullets and numbers that open list items."""

import re

BULLET = "•"
_BULLETS = "•◦▪▫■□●○‣⁃∙·◆◇♦❖➢➤►▶✓✔"
_DASHES = "-–—*"
_NUMBERED = r"\(?(?:[0-9]{1,3}|[a-zA-Z]|[ivx]{2,6}|[IVX]{2,6})[.)]"
_MARKER = re.compile(rf"[{_BULLETS}{re.escape(_DASHES)}]|{_NUMBERED}")
_OPENING = re.compile(rf"([{_BULLETS}])\s*(?=\S)|([{re.escape(_DASHES)}]|{_NUMBERED})\s+(?=\S)")
_ROMAN = {"i": 1, "v": 5, "x": 10}


def is_marker(text: str) -> bool:
    return bool(_MARKER.fullmatch(text))


def is_sure(marker: str) -> bool:
    """Only a list starts a line with this. A dash or a number may just be where a sentence wrapped."""
    return marker in _BULLETS


def opening(text: str) -> tuple[str, int] | None:
    """The marker that `text` starts with, and where the rest begins."""
    found = _OPENING.match(text)
    return (found[1] or found[2], found.end()) if found else None


def numbering(markers: list[str]) -> tuple[str, list[int]] | None:
    """The type (1, a, A, i or I) and each marker's value, or 0 where it has none. None for bullets."""
    cores = [marker.strip("().") for marker in markers]
    present = list(filter(None, cores))
    if not present or not all(core.isalnum() for core in present):
        return None
    if all(core.isdecimal() for core in present):
        return "1", [int(core or 0) for core in cores]
    lower = present[0].islower()
    roman = all(re.fullmatch("[ivx]+", core.lower()) for core in present)
    if roman and (present[0].lower() == "i" or any(len(core) > 1 for core in present)):
        return "i" if lower else "I", [_roman(core.lower()) for core in cores]
    if all(len(core) == 1 and core.isalpha() for core in present):
        return "a" if lower else "A", [ord(core.lower()) - ord("a") + 1 if core else 0 for core in cores]
    return None


def follows(previous: str, marker: str) -> bool:
    """Whether these could be neighbours in one list."""
    counted = numbering([previous, marker])
    if counted is None:
        return previous == marker or (is_sure(previous) and is_sure(marker))
    return counted[1][1] == counted[1][0] + 1 and previous[-1] == marker[-1] and previous.isupper() == marker.isupper()


def _roman(numeral: str) -> int:
    values = [_ROMAN[letter] for letter in numeral]
    return sum(
        -value if value < following else value for value, following in zip(values, [*values[1:], 0], strict=False)
    )
