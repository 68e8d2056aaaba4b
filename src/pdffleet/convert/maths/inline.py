"""Cuts the formulas out of a row of terms, and leaves the prose."""

from collections.abc import Iterator, Sequence

from pdffleet.convert.marks import NARROWEST_GUTTER
from pdffleet.convert.maths.atoms import Atom
from pdffleet.convert.maths.parsing import WORD_SPACE, is_english, letters_of
from pdffleet.model.formula import EMPTY, Node, core_of

_OPERATORS = ("binary", "relation")
_BULLETS = frozenset("•∘∗⋆⋅▷◁■□▪★◊◇⋄†‡")
_TOUCHING = 0.1  # ems


def stretches_in(terms: Sequence[Atom]) -> Iterator[Sequence[Atom]]:
    """Yields each run of terms that is not prose. Not all are formulas: see `is_formula`."""
    start, depth = 0, 0
    for at, term in enumerate(terms):
        is_prose = _is_prose(terms, at)
        if is_prose or (at > start and _parts(terms[at - 1], term, depth, at == start + 1)):
            if at > start and (found := _trimmed(terms[start:at])):
                yield found
            start, depth = at + is_prose, 0
        if not is_prose:
            kind = _core(term).kind
            depth = max(0, depth + (kind == "open") - (kind == "close"))
    if start < len(terms) and (found := _trimmed(terms[start:])):
        yield found


def _core(term: Atom) -> Node:
    return core_of(term.node) if term.node.parts else term.node


def _gap(left: Atom, right: Atom) -> float:
    return (right.x0 - left.x1) / right.size


def _is_prose(terms: Sequence[Atom], at: int) -> bool:
    """A word belongs to a formula if it is applied to something, or is an operand: tr(A), SNR = 2, 2πr."""
    term, core = terms[at], _core(terms[at])
    if not term.is_word:
        if term.is_maths or not term.prose:
            return False
        # A hyphen, a dash and an apostrophe look like signs, and so may be a symbol that formulas lack.
        return core.kind in ("text", "unknown") or (
            core.text in ("−", "∼", "_", "&") and "−" not in term.prose.text and not _is_spaced(terms, at)
        )
    if core.kind in ("text", "unknown"):
        return True
    before = terms[at - 1] if at and _gap(terms[at - 1], term) < NARROWEST_GUTTER else None
    after = terms[at + 1] if at + 1 < len(terms) and _gap(term, terms[at + 1]) < NARROWEST_GUTTER else None
    follows_sign, leads_sign = (bool(each and _is_operator(each)) for each in (before, after))
    is_applied = (
        after
        and _gap(term, after) < WORD_SPACE * 0.9
        and (
            after.is_variable
            or after.is_stack
            or _core(after).kind in ("open", "large")
            or (after.is_maths and _core(after).kind == "sign")
        )
    )
    if is_applied and (not is_english(term) or _gap(term, terms[at + 1]) < _TOUCHING or follows_sign):
        return False
    if (follows_sign and leads_sign) or (term.is_maths and not term.prose):
        return False
    is_touched = before and not before.is_word and _gap(before, term) < WORD_SPACE * 0.9
    if (
        is_touched
        and before
        and after
        and _core(before).kind in ("open", "punctuation")
        and _core(after).kind in ("close", "punctuation")
    ):
        return (
            _gap(term, after) > _TOUCHING
            or (at > 1 and _gap(terms[at - 2], before) > WORD_SPACE)
            or before.node.text == "."
        )
    letters = letters_of(term)
    if len(letters) == 1 or term.node.kind == "row":
        if (
            is_touched
            and before
            and _core(before).kind in ("letter", "number", "close", "open", "sign", "name")
            and letters not in ("s", "th", "st")
        ):
            return len(letters) > 3
        if (term.node.parts and term.node.kind != "row") or (term.node.parts and term.node.parts[-1].parts):
            return len(letters) > 3
    if term.is_variable and term.is_maths and term.node.parts[1:] and term.node.parts[1] != EMPTY:
        return False  # it has a variable for a subscript
    return not (follows_sign or leads_sign) or (
        is_english(term) and len(letters) > 1 and not (is_touched and follows_sign)
    )


def _is_spaced(terms: Sequence[Atom], at: int) -> bool:
    return (
        0 < at < len(terms) - 1
        and terms[at - 1].is_variable
        and terms[at + 1].is_variable
        and terms[at].node.text == "_"
    )


def _is_operator(term: Atom) -> bool:
    core = _core(term)
    if core.kind not in _OPERATORS or core.text in _BULLETS - {"⋅", "∘"} or core.text == ":":
        return False
    return term.is_maths or core.text in "=+<>"


def _parts(left: Atom, right: Atom, depth: int, is_first: bool) -> bool:
    """Tells whether the gap between two terms is a space between words. `depth` counts the open brackets."""
    gap = _gap(left, right)
    if gap < WORD_SPACE:
        return False
    one, other = _core(left), _core(right)
    if gap > NARROWEST_GUTTER or (is_first and one.text in _BULLETS):
        return True
    if depth or other.kind in (*_OPERATORS, "large") or one.kind in ("large", "name") or other.text == "mod":
        return False
    if one.kind in _OPERATORS:
        return one.text == ":" and is_first
    if one.text == other.text == "." or "⋯" in (one.text, other.text) or "…" in (one.text, other.text):
        return False
    is_padded = (
        (left.is_variable and right.is_variable)
        or left.is_stack
        or right.is_stack
        or left.is_tall
        or right.is_tall
        or left.node.parts
        or other.kind == "name"
    )
    return gap > WORD_SPACE * (1.4 if is_padded and one.kind != "punctuation" else 1)


def _trimmed(terms: Sequence[Atom]) -> Sequence[Atom]:
    """Returns the terms without the punctuation and the brackets of their sentence."""

    balance = sum([(kind == "open") - (kind == "close") for kind in [_core(term).kind for term in terms]])
    while terms:
        first, last = _core(terms[0]), _core(terms[-1])
        is_ellipsis = (
            len(terms) > 3 and all(term.node.text == "." for term in terms[-3:]) and terms[-4].node.text != "."
        )
        if (last.kind == "punctuation" or last.text in (":", "?")) and not is_ellipsis:
            terms = terms[:-1]
        elif first.kind in ("punctuation", "close") or (
            first.text == ":" and len(terms) > 1 and terms[1].node.text != "="
        ):
            terms, balance = terms[1:], balance + (first.kind == "close")
        elif (
            last.kind == "close"
            and balance < 0
            and not terms[-1].node.parts
            and not terms[-1].is_maths
            and last.text in ")]"
        ):
            terms, balance = terms[:-1], balance + 1
        elif (
            first.kind == "open" and balance > 0 and first.text in "([" and not terms[0].is_tall
        ) or last.kind == "open":
            terms, balance = terms[:-1] if last.kind == "open" else terms[1:], balance - 1
        else:
            break
    return terms


def is_formula(terms: Sequence[Atom]) -> bool:
    """A lone letter, a quantity, a footnote's mark and a unit with a power are text."""
    if any(term.is_stack and (term.is_variable or term.bars or (term.is_maths and not term.is_word)) for term in terms):
        return True
    symbols = [term for term in terms if term.node.text not in ("(", ")", "[", "]", ",", ".")]
    variables = [term for term in symbols if _has_variable(term, len(symbols))]
    if not variables:
        return False
    if len(symbols) == 1:
        node = symbols[0].node
        return (bool(node.parts) and (node.kind != "row" or bool(node.parts[-1].parts))) or node.alphabet in (
            "double-struck",
            "script",
            "fraktur",
        )
    if all(term.node.text == "μ" for term in variables) and any(term.is_word for term in terms):
        return False  # a unit, such as 5 μm
    is_bold = all(term.prose and term.prose.style.bold for term in terms)
    return any(term.is_maths for term in terms) or (
        not is_bold and any(term.node.parts or term.node.kind in (*_OPERATORS, "open") for term in terms)
    )


def _has_variable(term: Atom, count: int) -> bool:
    core = _core(term)
    if term.is_word:
        is_product = term.node.kind == "row" and (count > 1 or bool(term.node.parts[-1].parts))
        return is_product or (term.is_variable and term.is_maths)
    if core is not term.node and (core == EMPTY or core.kind in ("number", "close", "punctuation")) and count == 1:
        return term.is_variable and term.is_maths and core.kind == "number" and "." not in core.text
    return term.is_variable
