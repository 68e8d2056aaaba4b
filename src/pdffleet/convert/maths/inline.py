"""Separates the inline formulas in a row of terms from the prose around them."""

import itertools
import re
from collections.abc import Iterator, Sequence

from pdffleet.convert.marks import NARROWEST_GUTTER
from pdffleet.convert.maths.atoms import Atom
from pdffleet.convert.maths.parsing import WORD_SPACE, is_english, letters_of
from pdffleet.convert.maths.symbols import LONGEST_PRODUCT
from pdffleet.model.content.formula import EMPTY, OPERATORS, Node, core_of, is_infix, leaves_of, members_of

_BULLETS = frozenset("•∘∗⋆⋅▷◁■□▪★◊◇⋄†‡:")
_NOT_BINDING = frozenset("•∗⋆▷◁⋄:↑↓→←⇒↗↘")  # prose puts these between words too
_BRACKETS_AND_STOPS = frozenset("()[]{}⟨⟩,.;")
_OWN_ALPHABETS = ("bold-italic", "double-struck", "script", "fraktur")
_LOGO = re.compile("T[Ee]X|^LAT?$|^AMS$")
_TYPED_RULE = re.compile(r"([=−+∗])(?: \1){3}")
# In ems.
_TOUCHING = 0.1
_THIN_SPACE = 0.19
_PADDED_SPACE = 0.3  # between symbols that have some spacing of their own


def stretches_in(terms: Sequence[Atom]) -> Iterator[Sequence[Atom]]:
    """Yields each run of terms that is not prose. Not all of them are formulas: see `is_formula`."""
    stretch: list[Atom] = []
    depth, has_begun = 0, False
    for at, term in enumerate(terms):
        is_prose = _is_prose(terms, at)
        if stretch and (is_prose or _ends_before(stretch, term, depth, has_begun)):
            yield from filter(None, [_trimmed(stretch)])
            stretch, depth, has_begun = [], 0, False
        if not is_prose:
            stretch.append(term)
            depth, has_begun = max(0, depth + _opens(term)), has_begun or term.is_variable or term.is_maths
    yield from filter(None, [_trimmed(stretch)])


def _core(term: Atom) -> Node:
    return core_of(term.node) if term.node.parts else term.node


def _opens(term: Atom) -> int:
    """Returns 1 for an opening bracket, and -1 for a closing one."""
    kind = _core(term).kind
    return 1 if kind == "open" else -1 if kind == "close" else 0


def _gap(left: Atom, right: Atom) -> float:
    return (right.x0 - left.x1) / right.size


def _touch(left: Atom, right: Atom) -> bool:
    are_two_words = left.prose and right.prose and left.prose is not right.prose and right.prose.spaced
    return _gap(left, right) < (_TOUCHING if are_two_words else _THIN_SPACE)


def _is_operator(term: Atom | None) -> bool:
    if not term or (core := _core(term)).kind not in OPERATORS or core.text in _NOT_BINDING:
        return False
    return term.is_maths or not _is_dash(term)


def _is_dash(term: Atom) -> bool:
    """Returns whether the term is a character of prose that only looks like a minus or a tilde."""
    text = term.node.text
    return text in ("−", "∼") and bool(term.prose and text not in term.prose.text)


def _is_prose(terms: Sequence[Atom], at: int) -> bool:
    term = terms[at]
    if at and _is_mark(term) and terms[at - 1].node.parts and _touch(terms[at - 1], term):
        return True
    if not (term.is_word or term.prose):
        return False
    if _core(term).kind in ("text", "unknown"):
        return True
    if not term.is_word:
        return not term.is_maths and _is_dash(term)
    before = terms[at - 1] if at and _gap(terms[at - 1], term) < NARROWEST_GUTTER else None
    after = terms[at + 1] if at + 1 < len(terms) and _gap(term, terms[at + 1]) < NARROWEST_GUTTER else None
    if (not before or before.is_word) and (not after or after.is_word) and not term.is_variable:
        return True
    return not (_is_operand(term, before, after) or _is_applied(term, before, after) or _is_factor(term, before, after))


def _is_mark(term: Atom) -> bool:
    """Returns whether the term is a raised number with no base, such as a footnote mark after a subscript."""
    node = term.node
    is_raised = node.kind == "scripts" and node.parts[:2] == (EMPTY, EMPTY)
    return is_raised and all(leaf.kind == "number" for leaf in leaves_of(node.parts[2]))


def _is_operand(word: Atom, before: Atom | None, after: Atom | None) -> bool:
    """Returns whether a word beside an operator is part of the formula: yes for "SNR = 2", no for "size ≤ 2"."""
    if _is_operator(before) and _is_operator(after):
        return True
    if not (_is_operator(before) or _is_operator(after)):
        return False
    letters = letters_of(word)
    is_symbol = len(letters) <= LONGEST_PRODUCT or not letters[1:].islower() or members_of(word.node)[-1].parts
    return len(letters) == 1 or (bool(is_symbol) and not is_english(word))


def _is_applied(word: Atom, before: Atom | None, after: Atom | None) -> bool:
    """Returns whether the word is a function, as in diag(A) and tr A, or has a variable as its subscript."""
    last = members_of(word.node)[-1]
    if last.parts[1:] and last.parts[1] != EMPTY and word.has_maths_letter:
        return True
    if not (after and _touch(word, after)) or (
        word.prose and after.prose is word.prose and word.prose.text[-3:] == "(s)"
    ):
        return False
    is_argument = after.is_stack or (after.is_variable and after.is_maths) or _core(after).kind in ("open", "large")
    return is_argument and (not is_english(word) or _gap(word, after) < _TOUCHING or _is_operator(before))


def _is_factor(word: Atom, before: Atom | None, after: Atom | None) -> bool:
    """Returns whether the word is a symbol or a short product that touches others, as in 2πr, f(ab) and H_i."""
    letters, last = letters_of(word), members_of(word.node)[-1]
    if not word.prose:  # it is in a maths font
        return len(letters) <= LONGEST_PRODUCT or any(_touch(*pair) for _, pair in _sides(word, before, after))
    if before and _core(before).kind == "large" and word.node.kind == "row" and not is_english(word):
        return True  # such as xydx after an integral
    if len(letters) > LONGEST_PRODUCT or letters in ("s", "th", "st") or (is_english(word) and len(letters) > 1):
        return False
    if word.node.kind == "number":
        return any(each.is_maths and _gap(*pair) < _TOUCHING for each, pair in _sides(word, before, after))
    if word.node.kind == "name":
        is_enclosed = before and after and _opens(before) > 0 > _opens(after)
        return bool(is_enclosed and all(_touch(*pair) for _, pair in _sides(word, before, after)))
    neighbours = [each for each, pair in _sides(word, before, after) if _touch(*pair)]
    return bool(last.parts) or any(
        not each.is_word and _core(each).kind not in ("text", "punctuation") for each in neighbours
    )


def _sides(word: Atom, before: Atom | None, after: Atom | None) -> list[tuple[Atom, tuple[Atom, Atom]]]:
    """Returns each neighbour of the word, with the pair of the two from left to right."""
    return ([(before, (before, word))] if before else []) + ([(after, (word, after))] if after else [])


def _ends_before(stretch: list[Atom], right: Atom, depth: int, has_begun: bool) -> bool:
    """Returns whether the gap before `right` is a space between words, which ends the stretch.

    `depth` counts the stretch's open brackets, and `has_begun` says whether it has more than numbers and labels.
    """
    if (gap := _gap(left := stretch[-1], right)) < WORD_SPACE:
        return False
    one, other = _core(left), _core(right)
    if gap > NARROWEST_GUTTER or (len(stretch) == 1 and one.text in _BULLETS):
        return True
    if depth or one.kind in (*OPERATORS, "large", "name") or other.kind in (*OPERATORS, "large") or other.text == "mod":
        return False
    if one.text == other.text == "." or not {"⋯", "…"}.isdisjoint((one.text, other.text)):
        return False
    if [term.node.text for term in stretch[-2:]] in ([".", ","], ["…", ","]) and right.is_variable:
        return False
    if other.kind == "number" and not (left.is_stack or left.is_tall):  # a year or a quantity in the sentence
        return True
    has_room = left.node.parts or left.is_tall or right.is_tall or right.is_stack or other.kind == "name"
    is_padded = (has_room or (right.is_variable and has_begun)) and one.kind != "punctuation"
    return not is_padded or gap > _PADDED_SPACE


def _trimmed(terms: Sequence[Atom]) -> Sequence[Atom]:
    """Returns the terms without the punctuation and brackets at their ends that belong to the sentence."""
    balance = sum(map(_opens, terms))
    while terms:
        if _ends_as_prose(terms, balance):
            terms, balance = terms[:-1], balance - _opens(terms[-1])
        elif _starts_as_prose(terms, balance):
            terms, balance = terms[1:], balance - _opens(terms[0])
        else:
            break
    return terms


def _ends_as_prose(terms: Sequence[Atom], balance: int) -> bool:
    last = _core(terms[-1])
    if last.kind == "punctuation":
        return [term.node.text == "." for term in terms[-4:]] != [False, True, True, True]  # but not an ellipsis
    is_unmatched = last.kind == "open" or (balance < 0 and terms[-1].node.text in (")", "]"))
    return last.text in (":", "?") or (is_unmatched and not terms[-1].is_tall)


def _starts_as_prose(terms: Sequence[Atom], balance: int) -> bool:
    """Returns whether the first term belongs to the sentence, as an unclosed bracket does unless the formula wraps."""
    first = _core(terms[0])
    if balance > 0 and first.text in ("(", "["):
        return _core(terms[-1]).kind not in OPERATORS and all(itertools.accumulate(map(_opens, terms)))
    return first.kind == "punctuation" or first.text == "%" or (first.kind == "close" and not terms[0].is_tall)


def is_formula(terms: Sequence[Atom], prose_fonts: set[int]) -> bool:
    """Returns whether a stretch of terms is a formula. `prose_fonts` are the fonts of the words in its row.

    A lone letter, a quantity, a footnote mark, a unit with a power and a row of = signs all stay text.
    """
    if any(term.is_stack and (term.bars or (term.is_maths and not term.is_word)) for term in terms):
        return True
    if _TYPED_RULE.search(" ".join([term.node.text for term in terms])):
        return False
    symbols = [term for term in terms if term.node.text not in _BRACKETS_AND_STOPS]
    variables = [term for term in symbols if term.is_variable or (term.node.kind == "row" and not is_english(term))]
    if not variables or _LOGO.search("".join([leaf.text for term in terms for leaf in leaves_of(term.node)])):
        return False
    if not any(term.has_maths_letter for term in variables):
        letters = [term for term in variables if _core(term).kind in ("letter", "over", "row") or term.is_stack]
        return bool(letters) and _is_formula_in_text_fonts(terms, letters, prose_fonts)
    if len(symbols) == 1:
        return _is_more_than_a_letter(symbols[0])
    is_unit = all(term.node.text == "μ" for term in variables) and any(term.is_word for term in terms)
    return not is_unit


def _is_formula_in_text_fonts(terms: Sequence[Atom], letters: list[Atom], prose_fonts: set[int]) -> bool:
    """Returns whether italic or bold letters in text fonts are a formula.

    They need an operator, or else a script or an argument together with a font that the prose does not use.
    """
    nodes = [term.node for term in terms]
    inner = range(1, len(terms) if terms[-1].is_maths else len(terms) - 1)
    has_operator = any(is_infix(nodes, at) and nodes[at].text not in ("•", ":") for at in inner)
    if has_operator or any(_core(term).kind in ("name", "large") and not term.is_word for term in terms):
        return any(not term.is_word or term.node.parts for term in letters)
    is_call = not terms[0].is_word and _opens(terms[0]) == 0 and any(_opens(term) > 0 for term in terms)
    is_call = is_call or (len(terms) > 2 and terms[0].is_maths and terms[0].node.text in ("|", "‖"))
    return any(
        is_call or _is_more_than_a_letter(term)
        for term in letters
        if not (term.prose and term.prose.font in prose_fonts and _core(term).text.isascii())
    )


def _is_more_than_a_letter(term: Atom) -> bool:
    last = members_of(term.node)[-1]
    core = core_of(last)
    if core is not last and (core == EMPTY or core.kind in ("close", "punctuation")):
        return False  # a footnote's mark
    return bool(last.parts) or (term.has_maths_letter and last.alphabet in _OWN_ALPHABETS)
