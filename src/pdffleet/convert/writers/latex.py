"""Renders a formula as LaTeX for KaTeX and GitHub. Commands come only from our tables, so a PDF cannot inject any."""

import re
from collections.abc import Sequence

from pdffleet.convert.maths.symbols import ACCENTS, COMMANDS, FUNCTIONS, INTEGRALS, LIMIT_FUNCTIONS, STRUCK_OUT
from pdffleet.model.content.formula import (
    EMPTY,
    NO_BRACKET,
    QUAD,
    SPACE,
    Node,
    core_of,
    is_infix,
    members_of,
    primes_in,
)

_ALPHABETS = {
    "normal": "mathrm",
    "bold": "mathbf",
    "bold-italic": "boldsymbol",
    "double-struck": "mathbb",
    "script": "mathcal",
    "fraktur": "mathfrak",
    "sans-serif": "mathsf",
    "monospace": "mathtt",
}
_COUNTING = frozenset("ijklmnrKN")
_MATRICES = {"()": "pmatrix", "[]": "bmatrix", "{}": "Bmatrix", "||": "vmatrix", "‖‖": "Vmatrix", "{.": "cases"}
_GROWING = frozenset("()[]{}⟨⟩⌊⌋⌈⌉|‖" + NO_BRACKET)
_OTHER_NAMES = {"mod": r"\mathrm{mod}", "argmax": r"\arg\max", "argmin": r"\arg\min"}

_ENDS_IN_A_COMMAND, _GOES_ON_A_COMMAND = re.compile(r"\\[A-Za-z]+$"), re.compile(r"[A-Za-z0-9@]")
_SAME_ALPHABET = re.compile(r"(\\math[a-z]+\{)[A-Za-z]\}(?:\1[A-Za-z]\})+")
_IN_A_TAG = str.maketrans({"∗": "*", "⋆": "*", "′": "'", "−": "-", "†": r"\dag ", "‡": r"\ddag "})
_UNFIT_FOR_TEXT = re.compile(r"[\\{}$&#^_~%<>*\[\]|`]")


def latex_of(node: Node) -> str:
    return _trimmed(node, is_tight=False)


def _latex(node: Node, is_tight: bool) -> str:
    """Returns the node as LaTeX. `is_tight` omits the spaces around operators, as in a subscript or superscript."""
    parts = node.parts
    match node.kind:
        case "row":
            return _row(parts, is_tight)
        case "letter" | "number":
            text = COMMANDS.get(node.text, node.text)
            name = "boldsymbol" if node.alphabet == "bold" and node.text >= "α" else _ALPHABETS.get(node.alphabet)
            return f"\\{name}{{{text}}}" if name else text
        case "name" if node.text in _OTHER_NAMES:
            return _OTHER_NAMES[node.text]
        case "name":
            return f"\\{node.text}" if node.text in FUNCTIONS else rf"\mathrm{{{_plain(node.text)}}}"
        case "text":
            return rf"\text{{{_plain(node.text)}}}"
        case "space":
            return r" \quad " if node.text == QUAD else r"\ "
        case "fraction":
            return rf"\frac{_group(parts[0], is_tight)}{_group(parts[1], is_tight)}"
        case "root":
            return rf"\sqrt{_index(parts[1])}{_group(parts[0], is_tight)}"
        case "scripts":
            return _base(parts[0], is_tight) + _scripts(*parts[1:])
        case "limits":
            return _limits(*parts, is_tight=is_tight)
        case "over" | "under":
            is_wide = bool(parts[0].parts and parts[0].kind != "over") or len(parts[0].text) > 1
            return f"\\{ACCENTS[node.text][is_wide]}{_group(parts[0], is_tight)}"
        case "fenced":
            return _fenced(node.text, parts[0], is_tight)
        case "table":
            return rf"\substack{{{_cells(node)}}}" if node.text == "stack" else _environment(node.text, node)
        case "numbered":
            label = _plain(node.text[1:-1].replace("*", "∗")).translate(_IN_A_TAG)
            return rf"{_trimmed(parts[0], is_tight)} \tag{{{label}}}"
    if node.text.endswith(STRUCK_OUT):
        return r"\not" + COMMANDS[node.text[0]]
    return COMMANDS[node.text]


def _trimmed(node: Node, is_tight: bool) -> str:
    """Returns the node as LaTeX without outer spaces, except a final one that is part of a command."""
    text = _latex(node, is_tight).strip()
    return text + " " * text.endswith("\\")


def _plain(text: str) -> str:
    return _UNFIT_FOR_TEXT.sub(" ", text)


def _group(node: Node, is_tight: bool) -> str:
    return f"{{{_trimmed(node, is_tight)}}}"


def _index(node: Node) -> str:
    text = _trimmed(node, is_tight=True)
    return f"[{{{text}}}]" if text.startswith("{") or "]" in text else text and f"[{text}]"


def _row(members: Sequence[Node], is_tight: bool) -> str:
    text = ""
    for at, member in enumerate(members):
        own = _latex(member, is_tight)
        if member.text in ("<", ">") or (not is_tight and is_infix(members, at)):
            own = f" {own} "
        elif member.kind == "punctuation" and not is_tight and member.text != ".":
            own += " "
        if member.kind == "text" and at and members[at - 1].text == SPACE:  # the spaces read better inside it
            text, own = text.removesuffix(r"\ "), own.replace("{", "{ ", 1)
        elif member.text == SPACE and at and members[at - 1].kind == "text":
            text, own = text.removesuffix("}"), " }"
        if text.endswith(" ") and own.startswith(" "):
            own = own[1:]
        elif (_GOES_ON_A_COMMAND.match(own) and _ENDS_IN_A_COMMAND.search(text[-24:])) or (
            text[-1:] == "]" and own[:1] in "([:"
        ):
            text += " "  # in Markdown, ]( would make a link
        text += own
    return _SAME_ALPHABET.sub(
        lambda found: found[1] + found[0].replace(found[1], "").replace("}", "") + "}", text
    ).replace(": =", ":=")


def _base(node: Node, is_tight: bool) -> str:
    is_single = node.kind not in ("row", "scripts", "limits", "space") and node.text != "°"
    return _latex(node, is_tight) if is_single else _group(node, is_tight)


def _scripts(lower: Node, upper: Node) -> str:
    under = "" if lower == EMPTY else f"_{_group(lower, True)}"
    if upper == EMPTY:
        return under
    return "'" * primes + under if (primes := primes_in(upper)) else f"{under}^{_group(upper, True)}"


def _limits(base: Node, lower: Node, upper: Node, *, is_tight: bool) -> str:
    text = _latex(base, is_tight)
    if base.kind == "large" or base.text in LIMIT_FUNCTIONS or base.text in ("⏞", "⏟"):
        scripts = _scripts(lower, EMPTY) + ("" if upper == EMPTY else f"^{_group(upper, True)}")
        return text + r"\limits" * (base.text in INTEGRALS) + scripts
    for command, limit in (("underset", lower), ("overset", upper)):
        text = text if limit == EMPTY else f"\\{command}{_group(limit, True)}{{{text}}}"
    return text


def _fenced(marks: str, inside: Node, is_tight: bool) -> str:
    if inside.kind == "table" and marks in _MATRICES:
        if marks == "()" and [len(each.parts) for each in inside.parts] == [1, 1] and _is_binomial(*inside.parts):
            return r"\binom" + "".join([_group(each.parts[0], is_tight) for each in inside.parts])
        if marks != "{." or all(len(each.parts) <= 2 for each in inside.parts):
            return _environment(_MATRICES[marks], inside)
    opening, closing = (COMMANDS[mark] for mark in marks)
    if not _GROWING.issuperset(marks):
        return f"{opening} {_latex(inside, is_tight)} {closing}"
    return rf"\left{opening} {_trimmed(inside, is_tight)} \right{closing}"


def _is_binomial(upper: Node, lower: Node) -> bool:
    """Returns whether two rows are a binomial, not a vector: they have a letter such as n or k, or a number below."""
    cores = [core_of(each) for cell in (*upper.parts, *lower.parts) for each in members_of(cell)]
    is_over_number = lower.parts[0].kind == "number" and lower.parts[0].text != "0" != upper.parts[0].text
    return is_over_number or any(core.text in _COUNTING and not core.alphabet for core in cores)


def _environment(name: str, table: Node) -> str:
    name = "matrix" if name == "cases" and any(len(each.parts) > 2 for each in table.parts) else name
    return rf"\begin{{{name}}} {_cells(table)} \end{{{name}}}"


def _cells(table: Node) -> str:
    """Returns a table's rows as LaTeX. A leading "[" gets "{}", or it would be read as the line break's height."""
    rows = [" & ".join([_trimmed(cell, table.text == "stack") for cell in each.parts]).lstrip() for each in table.parts]
    return r" \\ ".join([f"{{}}{each}" if each.startswith("[") else each for each in rows])
