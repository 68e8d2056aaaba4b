"""Renders a formula as one line of plain text, adding brackets where it could be misread: √(a + b) + c."""

import re
from collections.abc import Sequence

from pdffleet.model.content.formula import (
    EMPTY,
    NO_BRACKET,
    OPERATORS,
    PRIME,
    QUAD,
    THIN,
    Node,
    core_of,
    in_alphabet,
    is_infix,
    members_of,
    primes_in,
)

RAISED = str.maketrans("0123456789+-−–=()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾")
LOWERED = str.maketrans("0123456789+-−–=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎")

_COMBINING = dict(
    zip(
        "ˆ˜¯˙¨ˇ˘´`˚→←‾_",
        "\u0302\u0303\u0304\u0307\u0308\u030c\u0306\u0301\u0300\u030a\u20d7\u20d6\u0305\u0332",
        strict=True,
    )
)
_ACCENT_NAMES = {"ˆ": "hat", "˜": "tilde", "¯": "bar", "‾": "bar", "→": "vec", "_": "underline"}
_WIDE_GAP = re.compile(f" ?{QUAD} ?")  # it separates two equations
_ENDS_A_TERM = ("binary", "relation", "close", "punctuation", "space")
_STARTS_A_TERM = ("binary", "relation", "open", "punctuation", "space")


def text_of_formula(node: Node) -> str:
    return _WIDE_GAP.sub("   ", re.sub(f"[ {THIN}]+", " ", _text(node, is_tight=False)).strip())


def _text(node: Node, is_tight: bool) -> str:
    """Returns the node as text. `is_tight` omits the spaces around operators, as in a subscript or superscript."""
    parts = node.parts
    match node.kind:
        case "letter" | "number":  # bold ones stay plain, so that a search finds them
            is_own = node.alphabet in ("double-struck", "script", "fraktur")
            return "".join([in_alphabet(each, node.alphabet) for each in node.text]) if is_own else node.text
        case "row":
            return _row(parts, is_tight)
        case "fraction":
            return f"{_term(parts[0], is_tight)}/{_term(parts[1], is_tight)}"
        case "root":
            return f"{_root_sign(parts[1])}{_symbol(parts[0], is_tight)}"
        case "scripts" | "limits":
            base, lower, upper = parts
            is_whole = base == EMPTY or base.kind not in ("row", "fraction", "root")
            text = _text(base, is_tight) if is_whole else f"({_text(base, is_tight)})"
            if primes := primes_in(upper):
                return text + PRIME * primes + _script(lower, "_", LOWERED)
            return text + _script(lower, "_", LOWERED) + _script(upper, "^", RAISED)
        case "over" | "under":
            inside = _text(parts[0], is_tight)
            if parts[0].kind in ("letter", "over") and len(parts[0].text) == 1 and node.text in _COMBINING:
                return inside + _COMBINING[node.text]
            return f"{_ACCENT_NAMES.get(node.text, node.text if node.text in _COMBINING else '')}({inside})"
        case "fenced":
            opening, closing = ("" if each == NO_BRACKET else each for each in node.text)
            return opening + _text(parts[0], is_tight) + (closing or "}" * (parts[0].kind == "table"))
        case "table":
            between = ", " if node.text in ("matrix", "cases") else " "
            rows = [between.join([_text(cell, is_tight).rstrip(", ") for cell in each.parts]) for each in parts]
            return "; ".join(map(str.strip, rows)).replace("; =", " =")
        case "numbered":
            return f"{_text(parts[0], is_tight)} {node.text}"
    return node.text


def _row(members: Sequence[Node], is_tight: bool) -> str:
    text, kinds = "", ["open", *[core_of(member).kind for member in members], "close"]
    for at, member in enumerate(members):
        own, before, kind, after = _text(member, is_tight), *kinds[at : at + 3]
        is_factor = before not in _STARTS_A_TERM or after not in _ENDS_A_TERM
        if before == "number" and member.kind == "fraction" and all(part.kind == "number" for part in member.parts):
            own = f" {own}" + " " * (after not in _ENDS_A_TERM)  # a mixed number
        elif member.kind == "fraction" and (is_factor or (at and members[at - 1].text in ("/", "÷"))):
            own = f"({own})"
        elif kind in OPERATORS:
            own = f" {own} " if not is_tight and is_infix(members, at) else own
        elif kind == "punctuation":
            own += " " * (not is_tight and member.text != ".")
        elif kind in ("name", "large"):
            is_call = member.kind == "name" and after in ("open", "fenced", "close", "punctuation")
            own = " " * (before not in _STARTS_A_TERM) + own + " " * (not is_call and after not in _ENDS_A_TERM)
        elif after not in _ENDS_A_TERM and (
            member.kind == "root" or (member.parts and own[-1:].isalnum() and own[-1].isascii())
        ):
            own += " "  # or what follows would seem to be under the root, or in the script
        text += own
    return text.replace(": =", ":=").replace(":  =", ":=")


def _term(node: Node, is_tight: bool) -> str:
    """Returns a numerator or a denominator, in brackets if it needs them."""
    is_whole = node.kind not in ("row", "fraction", "table") and core_of(node).kind != "text"
    return _text(node, is_tight) if is_whole else f"({_text(node, is_tight).strip()})"


def _symbol(node: Node, is_tight: bool) -> str:
    """Returns the node's text in brackets, unless it is a single symbol or number, or already has brackets."""
    text = _text(node, is_tight).strip()
    return (
        text if node.kind == "fenced" or (not node.parts and (len(text) == 1 or node.kind == "number")) else f"({text})"
    )


def _script(node: Node, mark: str, small: dict[int, int]) -> str:
    members = members_of(node)
    if not members:
        return ""
    if all(not each.parts for each in members) and all(ord(each) in small for each in _text(node, True)):
        return _text(node, True).translate(small)
    return mark + _symbol(node, True)


def _root_sign(index: Node) -> str:
    return "√" if index == EMPTY else {"3": "∛", "4": "∜"}.get(index.text) or f"root[{_text(index, True)}]"
