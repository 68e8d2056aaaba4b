"""Renders a formula as MathML Core, which browsers display without a script."""

from html import escape

from pdffleet.model.content.formula import EMPTY, NO_BRACKET, QUAD, Node, in_alphabet
from pdffleet.model.content.formula_text import text_of_formula

_SCRIPTS = {"scripts": ("msub", "msup", "msubsup"), "limits": ("munder", "mover", "munderover")}


def mathml_of(node: Node, is_displayed: bool = False) -> str:
    display = ' display="block"' if is_displayed else ""
    return f'<math{display} dir="ltr" alttext="{escape(text_of_formula(node))}">{_element(node)}</math>'


def _element(node: Node) -> str:
    parts, text = node.parts, escape(node.text, quote=False)
    match node.kind:
        case "letter" | "number":
            name = "mi" if node.kind == "letter" else "mn"
            is_upright = node.alphabet == "normal" or (not node.alphabet and "Α" <= text <= "Ω")
            letters = "".join([in_alphabet(each, node.alphabet) for each in text])
            return f'<mi mathvariant="normal">{letters}</mi>' if is_upright else _tagged(name, letters)
        case "name":
            return f"<mi>{text}</mi>"
        case "text":
            return f"<mtext>{text}</mtext>"
        case "space":
            return f'<mspace width="{1 if node.text == QUAD else 0.25}em"></mspace>'
        case "open" | "close" | "sign":
            return f'<mo stretchy="false" lspace="0" rspace="0">{text}</mo>'
        case "row":
            return _tagged("mrow", *map(_member, parts, [*parts[1:], EMPTY]))
        case "fraction":
            return _tagged("mfrac", *map(_element, parts))
        case "root":
            return (
                _tagged("msqrt", _element(parts[0])) if parts[1] == EMPTY else _tagged("mroot", *map(_element, parts))
            )
        case "scripts" | "limits":
            lower, upper, both = _SCRIPTS[node.kind]
            name = lower if parts[2] == EMPTY else upper if parts[1] == EMPTY else both
            return _tagged(name, _element(parts[0]), *[_element(part) for part in parts[1:] if part != EMPTY])
        case "over" | "under" if text in "‾_":  # a browser stretches a character only with a font for mathematics
            side = "top" if node.kind == "over" else "bottom"
            return f'<mrow style="border-{side}: .06em solid; padding-{side}: .1em">{_element(parts[0])}</mrow>'
        case "over" | "under":
            is_stretched = text in "⏞⏟" or bool(parts[0].parts)
            mark = f'<mo stretchy="{str(is_stretched).lower()}">{text}</mo>'
            accent = "accent" if node.kind == "over" else "accentunder"
            return f'<m{node.kind} {accent}="true">{_element(parts[0])}{mark}</m{node.kind}>'
        case "fenced":
            opening, closing = ("" if mark == NO_BRACKET else f"<mo>{mark}</mo>" for mark in node.text)
            return _tagged("mrow", opening, _element(parts[0]), closing)
        case "table":
            rows = [_tagged("mtr", *[_tagged("mtd", _element(cell)) for cell in each.parts]) for each in parts]
            return f'<mtable class="{text}">{"".join(rows)}</mtable>'
        case "numbered":
            return _tagged("mrow", _element(parts[0]), '<mspace width="2em"></mspace>', f"<mtext>{text}</mtext>")
    return f"<mo>{text}</mo>"


def _member(node: Node, following: Node) -> str:
    """Returns one member of a row, with a space after a function's name, since browsers add none."""
    core = node.parts[0] if node.kind in _SCRIPTS else node
    is_applied = core.kind == "name" and following.kind not in (
        "open",
        "close",
        "fenced",
        "space",
        "row",
        "punctuation",
    )
    return _element(node) + '<mspace width="0.17em"></mspace>' * is_applied


def _tagged(name: str, *inside: str) -> str:
    return f"<{name}>{''.join(inside)}</{name}>"
