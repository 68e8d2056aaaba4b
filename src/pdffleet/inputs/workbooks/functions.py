"""The spreadsheet functions and operators that build links. Each matches a spreadsheet exactly, or raises."""

import math
import operator
import re
from collections.abc import Callable
from urllib.parse import quote

from pdffleet.fetch.urls import LONGEST_LINK
from pdffleet.inputs.workbooks import numbers
from pdffleet.inputs.workbooks.package import Value

TAKE_RANGES = ("CONCAT", "TEXTJOIN")

_DIGITS = re.compile(r"-?[0-9]{1,15}")
# Spreadsheets differ on how they change the case of these letters, and on the length of an emoji.
_DISPUTED = re.compile("[ßİΣ\ufb00-\ufb17\U00010000-\U0010ffff]")
_DATE_PART = re.compile(r'(?i)y+|m+|d+|"[^"]*"|\\.|.', re.DOTALL)
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_ORDER = {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge}


class UnknownValue(Exception):
    """A formula cannot be evaluated exactly. The message is a clause that says why."""


def call(name: str, values: list[Value], calendar: numbers.Calendar) -> Value:
    try:
        match name, values:
            case (("TRUE" | "FALSE"), []):
                return name == "TRUE"
            case (("&" | "CONCAT" | "CONCATENATE"), _):
                return _joined("", list(map(text, values)))
            case "TEXTJOIN", [between, skips_empty, *parts]:
                return _joined(text(between), [part for part in map(text, parts) if part or not number(skips_empty)])
            case "SUBSTITUTE", [whole, old, new]:
                return _joined(text(new), text(whole).split(text(old))) if text(old) else text(whole)
            case "TEXT", [value, code]:
                return _formatted(value, text(code), calendar)
            case (("YEAR" | "MONTH" | "DAY"), [value]):
                return float(_date_parts(value, calendar)[name[0].lower() * (4 if name == "YEAR" else 1)])
            case "ISBLANK", [value]:
                return value is None
            case (("=" | "<>"), [left, right]):
                return _is_equal(left, right) == (name == "=")
            case _, [left, right] if name in _ORDER and not any(isinstance(each, str | bool) for each in values):
                return bool(_ORDER[name](_rounded(left), _rounded(right)))
            case _, [left, right] if name in _ARITHMETIC:
                result: float = _ARITHMETIC[name](number(left), number(right))
                if name in "+-" and 0 < abs(result) < abs(number(left)) * 1e-14:
                    raise UnknownValue("spreadsheets differ on how they round its difference")
                return result
            case _, [value, *counts] if function := _ON_TEXT.get((name, len(counts))):
                if name not in ("TRIM", "ENCODEURL") and _DISPUTED.search(text(value)):
                    raise UnknownValue(f"spreadsheets differ on {name} of its text")
                return function(text(value), *map(_count, counts))
    except (ArithmeticError, ValueError):
        raise UnknownValue(f"{name} gives an error") from None
    raise UnknownValue(f"it uses {name} with unsupported arguments")


def text(value: Value) -> str:
    """Returns a value as & joins it, whatever the format of its cell: a date is the number of its day."""
    if isinstance(value, bool):
        return str(value).upper()
    if not isinstance(value, float):
        return value or ""
    if value and not 1e-4 <= abs(value) < 1e15:
        raise UnknownValue(f"spreadsheets differ on how they write the number {value:.15g}")
    return numbers.plain(repr(value))


def number(value: Value) -> float:
    if isinstance(value, str) and not _DIGITS.fullmatch(value):
        raise UnknownValue("it uses text where a number is needed")
    if not math.isfinite(result := float(value or 0)):
        raise UnknownValue("a number is too large")
    return result


def _rounded(value: Value) -> float:
    """Returns a number to the 15 digits by which a spreadsheet compares and shows it."""
    return float(f"{number(value):.15g}")


def _count(value: Value) -> int:
    if (count := _rounded(value)) < 0:
        raise ValueError
    return int(count)


def _joined(between: str, parts: list[str]) -> str:
    if sum(map(len, parts)) + len(between) * (len(parts) - 1) > LONGEST_LINK:
        raise UnknownValue(f"its text is longer than the limit of {LONGEST_LINK:,} characters")
    return between.join(parts)


def _is_equal(left: Value, right: Value) -> bool:
    if left is None or right is None:
        return not left and not right
    if isinstance(left, str) != isinstance(right, str):
        return False
    if type(left) is not type(right) or (left != right and str(left).casefold() == str(right).casefold()):
        raise UnknownValue("spreadsheets differ on its comparison")
    return left == right if isinstance(left, str) else _rounded(left) == _rounded(right)


def _formatted(value: Value, code: str, calendar: numbers.Calendar) -> str:
    """Implements TEXT, for the formats that need no month names and no thousands separator."""
    if code == "@" and isinstance(value, str):
        return text(value)
    if len(code) > numbers.LONGEST_FORMAT:
        raise ValueError
    shown = None
    if numbers.kind_of(code) == "date":
        known = _date_parts(value, calendar) | {mark: mark for mark in "-/. "}
        parts = [
            part[1:].removesuffix('"') if part[0] in '"\\' and len(part) > 1 else known.get(part.lower())
            for part in _DATE_PART.findall(code)
        ]
        shown = None if None in parts else "".join(filter(None, parts))
    elif not isinstance(value, bool):
        shown = numbers.padded(repr(_rounded(value)), code, may_round=True)
    if shown is None:
        raise UnknownValue(f"it uses TEXT with the format {code[:40]!r}")
    return shown


def _date_parts(value: Value, calendar: numbers.Calendar) -> dict[str, str]:
    if number(value) < 1:
        raise ValueError
    year, month, day = calendar.date_and_time(number(value))[0].split("-")
    return {"yyyy": year, "yy": year[2:], "mm": month, "m": month.lstrip("0"), "dd": day, "d": day.lstrip("0")}


def _middle(whole: str, start: int, count: int) -> str:
    if not start:
        raise ValueError
    return whole[start - 1 :][:count]


# Text functions, by name and by the number of numeric arguments after the text.
_ON_TEXT: dict[tuple[str, int], Callable[..., Value]] = {
    ("TRIM", 0): lambda whole: re.sub(" +", " ", whole).strip(" "),
    ("ENCODEURL", 0): lambda whole: quote(whole, safe=""),
    ("LOWER", 0): str.lower,
    ("UPPER", 0): str.upper,
    ("LEN", 0): lambda whole: float(len(whole)),
    ("LEFT", 0): lambda whole: whole[:1],
    ("LEFT", 1): lambda whole, count: whole[:count],
    ("RIGHT", 0): lambda whole: whole[-1:],
    ("RIGHT", 1): lambda whole, count: whole[-count:] if count else "",
    ("MID", 2): _middle,
}
NAMES = {*"TRUE FALSE & CONCAT CONCATENATE TEXTJOIN SUBSTITUTE TEXT YEAR MONTH DAY ISBLANK = <>".split()}
NAMES |= {*_ORDER, *_ARITHMETIC, *(name for name, _ in _ON_TEXT)}
