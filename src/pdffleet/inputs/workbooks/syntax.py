"""Parses a formula, as Excel or OpenDocument writes it, into a tree."""

import re
from typing import NamedTuple

from pdffleet.inputs.workbooks.functions import UnknownValue

_LONGEST_FORMULA = 8192  # characters, as in Excel
_SHEET = r"'(?:[^']|'')++'|\w++"
_CELL = r"\$?(?a:[A-Z]{1,3})\$?[0-9]{1,7}"
_TOKEN = re.compile(
    rf"""(?ix)\s*+(?:
        "(?P<text>(?:[^"]|"")*+)"
      | (?P<call>[A-Z_][\w.]*+)\s*+\(
      | (?:(?P<sheet>{_SHEET})!|\[\$?(?P<ods_sheet>{_SHEET})?\.)?
        (?P<first>{_CELL})(?::\.?(?P<last>{_CELL}))?(?![\w.:!\[])\]?
      | (?P<number>(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:E[+-]?[0-9]++)?)(?![\w:!])
      | (?P<mark><>|<=|>=|[-+*/^&=<>(),;])
      | (?P<name>(?:'[^']*+'|\[(?:[^][]|\[[^][]*+\])*+\]|\{{[^{{}}]*+\}}|[\w.$:!\#?\\])++)
      | (?P<other>\S)
    )"""
)
_PLACE = re.compile(r"(\$?)([A-Za-z]+)(\$?)([0-9]+)")
_PRECEDENCE = dict.fromkeys(("=", "<>", "<", ">", "<=", ">="), 1) | {"&": 2, "+": 3, "-": 3, "*": 4, "/": 4, "^": 5}
_SIGN_PRECEDENCE = 6


class Call(NamedTuple):
    """A function or an operator, with its arguments."""

    name: str
    arguments: tuple["Node", ...]


class Reference(NamedTuple):
    sheet: str | None
    first: str  # such as $A2
    last: str


class Name(NamedTuple):
    """A defined name or a table's column, or else a kind of reference that is not followed."""

    text: str


Node = Call | Reference | Name | str | float | bool


def column_index(letters: str) -> int:
    index = 0
    for letter in letters.upper():
        index = index * 26 + ord(letter) - ord("A") + 1
    return index - 1


def column_letters(index: int) -> str:
    return (column_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def place(cell: str, down: int, right: int) -> tuple[int, int]:
    """Returns the row number and column index of a reference such as $A2, in a formula copied `down` and `right`."""
    found = _PLACE.fullmatch(cell)
    assert found
    return int(found[4]) + (0 if found[3] else down), column_index(found[2]) + (0 if found[1] else right)


def parse(formula: str) -> Node:
    if len(formula) > _LONGEST_FORMULA:
        raise UnknownValue(f"it is longer than the limit of {_LONGEST_FORMULA:,} characters")
    tokens = list(_TOKEN.finditer(re.sub(r"^(\w+:)?=", "", formula.strip())))[::-1]
    tree = _expression(tokens, 0)
    if tokens:
        raise _unexpected(tokens)
    return tree


def _expression(tokens: list[re.Match[str]], above: int) -> Node:
    """Parses an operand, and then the operators whose precedence is higher than `above`."""
    left = _operand(tokens)
    while tokens and (precedence := _PRECEDENCE.get(tokens[-1]["mark"], 0)) > above:
        left = Call(tokens.pop()["mark"], (left, _expression(tokens, precedence)))
    return left


def _operand(tokens: list[re.Match[str]]) -> Node:
    if _take(tokens, "-"):
        return Call("-", (0.0, _expression(tokens, _SIGN_PRECEDENCE)))
    if _take(tokens, "+"):
        return _operand(tokens)
    if _take(tokens, "("):
        return Call("(", _arguments(tokens))
    if not tokens or tokens[-1].lastgroup in ("mark", "other"):
        raise _unexpected(tokens)
    token = tokens.pop()
    if token["call"]:
        return Call(re.sub(r"^(_XLFN|COM\.MICROSOFT)\.", "", token["call"].upper()), _arguments(tokens))
    if token["first"]:
        sheet = token["sheet"] or token["ods_sheet"]
        name = sheet[1:-1].replace("''", "'") if sheet and sheet[0] == "'" else sheet
        return Reference(name, token["first"], token["last"] or token["first"])
    if token["name"]:
        return {"TRUE": True, "FALSE": False}.get(token["name"].upper(), Name(token["name"]))
    return float(token["number"]) if token["number"] else token["text"].replace('""', '"')


def _arguments(tokens: list[re.Match[str]]) -> tuple[Node, ...]:
    arguments: list[Node] = []
    while not _take(tokens, ")"):
        if arguments and not _take(tokens, ",", ";"):
            raise _unexpected(tokens)
        is_omitted = tokens and tokens[-1]["mark"] in (",", ";", ")")
        arguments.append(Name("an omitted argument") if is_omitted else _expression(tokens, 0))
    return tuple(arguments)


def _take(tokens: list[re.Match[str]], *marks: str) -> bool:
    return bool(tokens and tokens[-1]["mark"] in marks and tokens.pop())


def _unexpected(tokens: list[re.Match[str]]) -> UnknownValue:
    return UnknownValue(f"it uses {tokens[-1]['other']}" if tokens and tokens[-1]["other"] else "it is not well formed")
