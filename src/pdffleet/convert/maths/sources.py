"""Parses the MathML or LaTeX in a formula's tags. That source is untrusted, so only our own tree is ever output."""

import re
from typing import Any

from latex2mathml.converter import convert
from lxml import etree

from pdffleet.convert.maths.symbols import ACCENT_GLYPHS, ACCENTS, FUNCTIONS, PLAIN_BARS, is_fit_for_text, leaf_of
from pdffleet.model.content.formula import (
    EMPTY,
    NO_BRACKET,
    QUAD,
    SPACE,
    Alphabet,
    Node,
    core_of,
    leaves_of,
    row,
    table,
)

_LONGEST = 20_000  # characters
_DEEPEST = 40  # elements
_DELIMITED = re.compile(
    r"(?s)\s*(?:LaTeX formula starts)?\s*(?:\\begin\s*\{(?:math|displaymath|equation\*?)\}|\$\$?|\\[(\[])?"
    r"(.*?)(?:\\end\s*\{(?:math|displaymath|equation\*?)\}|\$\$?|\\[)\]])?\s*(?:LaTeX formula ends)?\s*"
)
_MAY_BE_LATEX = re.compile(r"[\\^_$]")
_MACRO = re.compile(r"\\(?:[egx]?def|let|\w*command|\w*environment|Declare\w*)\b")
_UNSEEN = re.compile("[\u2061-\u2064\u200b\ufe00\ufe01]")
_MARKS = ACCENT_GLYPHS | {"~": "˜", "―": "‾", "‾": "‾", "\u0305": "‾", "\u0332": "_"}
_ALPHABETS: dict[str, Alphabet] = {
    each: each for each in ("normal", "bold", "bold-italic", "double-struck", "script", "fraktur", "sans-serif")
}
_PARSER = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)


def tree_of(source: str) -> Node | None:
    """Returns the source's tree, or None if it is a description in words, is damaged, or uses anything unsupported."""
    if len(source) > _LONGEST or not (mathml := source if source.lstrip().startswith("<") else _as_mathml(source)):
        return None
    try:
        tree = _node(etree.fromstring(mathml.strip().encode(), _PARSER), 0)
    except (etree.XMLSyntaxError, ValueError, TypeError):
        return None
    kinds = {leaf.kind for leaf in leaves_of(tree)}
    return tree if kinds - {"space"} and "unknown" not in kinds else None


def _as_mathml(source: str) -> str:
    if not _MAY_BE_LATEX.search(source) or _MACRO.search(source) or not (found := _DELIMITED.fullmatch(source)):
        return ""
    try:
        return str(convert(found[1]))
    except Exception:  # latex2mathml's errors have no common base class
        return ""


def _node(element: Any, depth: int) -> Node:
    """Returns the node for a MathML element. Raises ValueError if it is unsupported or has the wrong children."""
    name = etree.QName(element).localname
    if depth > _DEEPEST:
        raise ValueError(name)
    if name in ("mi", "mn", "mo", "mtext"):
        return _token(name, _UNSEEN.sub("", "".join(element.itertext())), element.get("mathvariant", ""))
    if name in ("annotation", "annotation-xml", "mphantom", "none") or "equation-label" in element.get("intent", ""):
        return EMPTY
    parts = [_node(child, depth + 1) for child in element]
    match name, parts:
        case (("math" | "mrow" | "mstyle" | "mpadded" | "semantics" | "mtd"), _):
            return _row(parts)
        case "mspace", _:
            return Node("space", QUAD) if re.match(r"[1-9][\d.]*em", element.get("width", "")) else EMPTY
        case "mfrac", [upper, lower]:
            is_bare = re.fullmatch(r"0[.0]*[a-z]*", element.get("linethickness", "1"))
            return table("matrix", [[upper], [lower]]) if is_bare else Node("fraction", "", (upper, lower))
        case "msqrt", _:
            return Node("root", "", (_row(parts), EMPTY))
        case "mroot", [radicand, index]:
            return Node("root", "", (radicand, index))
        case (("mover" | "munder"), [base, _]) if mark := _mark_of(element[1], name):
            return Node("over" if name == "mover" else "under", mark, (base,))
        case (("msub" | "munder"), [base, lower]):
            return Node("scripts" if name == "msub" else "limits", "", (base, lower, EMPTY))
        case (("msup" | "mover"), [base, upper]):
            return Node("scripts" if name == "msup" else "limits", "", (base, EMPTY, upper))
        case (("msubsup" | "munderover"), [_, _, _]):
            return Node("scripts" if name == "msubsup" else "limits", "", tuple(parts))
        case "mfenced", [inside]:
            marks = [leaf_of(element.get(end, usual) or NO_BRACKET) for end, usual in (("open", "("), ("close", ")"))]
            return _row([marks[0], inside, marks[1]] if marks[1].text != NO_BRACKET else [marks[0], inside])
        case "mtr", _:
            return Node("row", "", tuple(parts))
        case "mtable", [_, *_] if all(each.kind == "row" for each in parts):
            return row(parts[0].parts) if len(parts) == 1 else Node("table", "matrix", tuple(parts))
    raise ValueError(name)


def _token(name: str, text: str, variant: str) -> Node:
    word = text.strip()
    if name == "mtext" and word:
        spaces = [[Node("space", SPACE)] * end.isspace() for end in (text[0], text[-1])]
        return row([*spaces[0], Node("text" if is_fit_for_text(word) else "unknown", word), *spaces[1]])
    if word in FUNCTIONS or (len(word) > 1 and word.isascii() and word.isalpha() and variant in ("", "normal")):
        return Node("name", word)
    if "\\" in word[:-1]:  # a command that was not understood
        return Node("unknown", word)
    if re.fullmatch(r"[0-9]+(?:\.[0-9]+)?", word):
        return Node("number", word)
    alphabet = _ALPHABETS.get(variant, "")
    return row([leaf_of(each, alphabet) for each in word.translate(PLAIN_BARS) if not each.isspace()])


def _mark_of(element: Any, name: str) -> str:
    text = (element.text or "").strip()
    mark = _MARKS.get(text, text)
    if name == "munder":
        return "_" if mark in ("‾", "¯", "_") else mark * (mark == "⏟")
    return mark if mark in ACCENTS and mark not in "_⏟" else ""


def _row(parts: list[Node]) -> Node:
    """Returns the parts as a row, in which brackets around a table or a fraction become a fenced node."""
    members: list[Node] = []
    for part in parts:
        members.append(part)
        if len(members) > 2 and not part.parts and (part.kind == "close" or part.text in ("|", "‖")):
            opening, inside = members[-3:-1]
            is_opened = not opening.parts and (opening.kind == "open" or opening == part)
            if is_opened and core_of(inside).kind in ("table", "fraction"):
                members[-3:] = [Node("fenced", opening.text + part.text, (inside,))]
    if len(members) > 1 and members[-2].text == "{" and members[-1].kind == "table":
        members[-2:] = [Node("fenced", "{" + NO_BRACKET, (Node("table", "cases", members[-1].parts),))]
    return row(members)
