"""A cell's number as text: an ID with its leading zeros, and a date in ISO form."""

import functools
import re
from datetime import datetime, timedelta

_LITERAL = r'"[^"]*"|\\.'
_NO_PLACEHOLDER = re.compile(rf"{_LITERAL}|\[[^\]]*\]|[_*].|(?i:General)|E[+-]")
_PADDED = re.compile(rf"(?:{_LITERAL}|[0#/() -])+")


def plain(stored: str) -> str:
    """Writes a number to the 15 digits that a spreadsheet shows, so 0.1 + 0.2 is 0.3."""
    if stored.isdecimal():
        return stored
    value = float(stored)
    return f"{value:.0f}" if value.is_integer() and abs(value) < 1e21 else f"{value:.15g}"


def formatted(stored: str, code: str, epoch: datetime) -> str:
    text, kind = plain(stored), _kind(code)
    if kind == "padded" and text.isdecimal():
        return _padded(text, code)
    if re.fullmatch(r"0\.0{1,9}", code) and float(fixed := f"{float(stored):.{len(code) - 2}f}") == float(text):
        return fixed  # 1.10 is not the record 1.1
    if kind in ("date", "time"):
        try:
            moment = epoch + timedelta(seconds=round(float(stored) * 86_400))
        except (OverflowError, ValueError):  # a spreadsheet shows #### for it
            return text
        return moment.time().isoformat() if kind == "time" else moment.isoformat().removesuffix("T00:00:00")
    return text


@functools.lru_cache(maxsize=256)
def _kind(code: str) -> str:
    letters = set(_NO_PLACEHOLDER.sub("", code).lower().replace("am/pm", ""))
    if letters & set("yd") or ("m" in letters and not letters & set("hs") and "[h" not in code.lower()):
        return "date"
    if letters & set("hs") and "[h" not in code.lower():
        return "time"
    return "padded" if "0" in letters and _PADDED.fullmatch(code.partition(";")[0]) else "plain"


def _padded(digits: str, code: str) -> str:
    """Fills a format such as 00000 or "MS-"000 from the right."""
    parts = re.findall(rf"{_LITERAL}|.", code.partition(";")[0])
    places = [index for index, part in enumerate(parts) if part in ("0", "#")]
    shown = [part.removeprefix("\\").strip('"') for part in parts]
    for index in reversed(places):
        taken = digits if index == places[0] else digits[-1:]
        shown[index], digits = taken or parts[index].strip("#"), digits[:-1]
    return "".join(shown)
