"""Formats a cell's number as text: an ID with its leading zeros, and a date in ISO form."""

import functools
import math
import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import NamedTuple

LONGEST_FORMAT = 255  # characters, as in Excel
FORMAT_COST = 5  # budget characters charged for each character of a number format

_LITERAL = r'"[^"]*"|\\.'
_NO_PLACEHOLDER = re.compile(rf"{_LITERAL}|\[[^\]]*\]|[_*].|(?i:General)|E[+-]")
_PADDED = re.compile(rf"((?:{_LITERAL}|[() -])*+[0#](?:{_LITERAL}|[0#() -])*+)(?:\.(0{{1,15}}))?")
_DURATION = re.compile(r"PT(\d+)H(\d+)M([\d.]+)S")
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)  # with room for the largest number
_DAY = 86_400  # seconds
_FALSE_LEAP_DAY = 60


class Calendar(NamedTuple):
    """A workbook's date system. Excel's 1900 system has a false 29 February 1900, so earlier days are off by one."""

    epoch: datetime = datetime(1899, 12, 30)
    has_false_leap_day: bool = False

    def serial(self, iso: str) -> float:
        """Returns the number that a date, a time or a duration stands for, or NaN if it is none of these."""
        try:
            if duration := _DURATION.fullmatch(iso):
                return (float(duration[1]) * 3600 + float(duration[2]) * 60 + float(duration[3])) / _DAY
            moment = datetime.fromisoformat(f"{self.epoch.date()}T{iso}" if iso[2:3] == ":" else iso)
        except ValueError:
            return math.nan
        days = (moment.replace(tzinfo=None) - self.epoch) / timedelta(days=1)
        return days - 1 if self.has_false_leap_day and 1 <= days < _FALSE_LEAP_DAY + 1 else days

    def date_and_time(self, serial: float) -> tuple[str, str]:
        """Returns a serial number's date and time in ISO form. Day 0 of the 1900 system has no date."""
        days, seconds = divmod(round(serial * _DAY), _DAY)
        is_early = self.has_false_leap_day and 0 <= days <= _FALSE_LEAP_DAY
        moment = self.epoch + timedelta(days + 1 if is_early else days, seconds)
        date, _, time = moment.isoformat().partition("T")
        return {0: "", _FALSE_LEAP_DAY: "1900-02-29"}.get(days, date) if is_early else date, time


def plain(stored: str) -> str:
    """Writes a number to the 15 digits that a spreadsheet shows, so 0.1 + 0.2 is 0.3."""
    if stored.isdecimal():
        return stored
    value = float(stored) + 0.0  # which turns -0 into 0
    return f"{value:.0f}" if value.is_integer() and abs(value) < 1e21 else f"{value:.15g}"


def formatted(stored: str, code: str, calendar: Calendar) -> str:
    """Returns a number padded as its format says, but never rounded: the IDs 1.1, 1.10 and 1.125 are all different."""
    text, kind = plain(stored), kind_of(code)
    if kind == "padded":
        return padded(text, code.partition(";")[0], may_round=False) or text
    if kind in ("date", "time"):
        try:
            date, time = calendar.date_and_time(float(stored))
        except (OverflowError, ValueError):  # a spreadsheet shows #### for it
            return text
        return f"{date}T{time}".removesuffix("T00:00:00") if kind == "date" and date else time
    return text


@functools.lru_cache(maxsize=256)
def kind_of(code: str) -> str:
    letters = set(_NO_PLACEHOLDER.sub("", code).lower().replace("am/pm", ""))
    is_duration = re.search(r"(?i)\[(h+|m+|s+)\]", code)
    if letters & set("yd") or ("m" in letters and not letters & set("hs") and not is_duration):
        return "date"
    if letters & set("hs") and not is_duration:
        return "time"
    return "padded" if "0" in letters else "plain"


def padded(number: str, code: str, may_round: bool) -> str | None:
    """Fills a format such as 00000, 0.00 or "MS-"000 from the right. Returns None for any other kind of format."""
    if not (found := _PADDED.fullmatch(code)) or not math.isfinite(float(number)):
        return None
    rounded = _ROUNDING.quantize(Decimal(number), Decimal(10) ** -len(found[2] or ""))
    if not may_round and (rounded != Decimal(number) or (rounded < 0 and not found[2])):
        return None
    digits, point, decimals = f"{rounded.copy_abs():f}".lstrip("0").partition(".")
    parts = re.findall(rf"{_LITERAL}|.", found[1])
    places = [index for index, part in enumerate(parts) if part in ("0", "#")]
    shown = [part[1:] if part[0] == "\\" else part.strip('"') for part in parts]
    for index in reversed(places):
        taken = digits if index == places[0] else digits[-1:]
        shown[index], digits = taken or parts[index].strip("#"), digits[:-1]
    return ("-" if rounded < 0 else "") + "".join(shown) + point + decimals
