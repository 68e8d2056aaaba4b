"""Parses a row of atoms by their baselines: first into terms with their scripts, and then into a tree.

The thin spaces that an author adds, and the size of brackets around a single line, are not kept.
"""

from collections.abc import Sequence

from pdffleet.convert import english
from pdffleet.convert.maths.atoms import SCRIPT_SIZE, Atom, joined, left_edge
from pdffleet.convert.maths.rows import SAME_BASELINE
from pdffleet.convert.maths.symbols import FUNCTIONS, leaf_of
from pdffleet.model.content.formula import (
    EMPTY,
    OPERATORS,
    PRIME,
    QUAD,
    SPACE,
    THIN,
    Node,
    core_of,
    members_of,
    row,
    table,
)

# In ems.
WORD_SPACE = 0.21  # a narrower gap is one of the thin spaces of a formula
_THIN_SPACE = 0.12
_OFF_THE_LINE = 0.125
_PROSE_OFFSET, _SMALLEST_PROSE = 0.32, 0.72  # the offset from a formula's baseline, and the ratio to its size
_QUAD = 0.75
_LARGEST_BRACKET = 2.9
_RELATION_SPACE = 0.17
_COLLISION = 0.3  # by which neighbours may overlap
_PRESCRIPT_GAP, _PRESCRIPT_SPACE = 0.2, 0.15
_NESTED = 0.7  # from a script's baseline to that of its own script

_MOST_BASELINES = 24
CONDITIONS = frozenset("if for and or when where with otherwise else".split())
_DOTS = {".": "…", "⋅": "⋯"}
_AS_RELATION = {"|": "∣", "‖": "∥", "⊥": "⟂", "\\": "∖"}
_AS_SIGN = {relation: sign for sign, relation in _AS_RELATION.items()}


def parsed(atoms: Sequence[Atom]) -> Atom:
    """Parses a row of atoms, and returns one atom that holds their tree."""
    if len(atoms) == 1 and not atoms[0].is_word:
        return atoms[0]
    atoms = sorted(atoms, key=left_edge)
    if len({round(atom.y) for atom in atoms}) > _MOST_BASELINES:  # too many baselines for a formula
        whole = joined(row([atom.node for atom in atoms]), atoms, atoms[0])
        whole.is_faulty = True
        return whole
    return formula_of(terms_of(atoms))


def terms_of(atoms: Sequence[Atom]) -> list[Atom]:
    """Returns the atoms on a row's baseline, each with its scripts attached. `atoms` must be sorted left to right."""
    largest = max([atom.size for atom in atoms])
    main = base = next(atom for atom in atoms if atom.size >= SCRIPT_SIZE * largest)
    terms: list[Atom] = []
    scripts: list[Atom] = []
    before = None
    for atom in atoms:
        is_on_baseline = atom.y == main.y and atom.size == main.size and atom.node.text != PRIME
        if not is_on_baseline and _is_script(atom, base, before, bool(scripts)):
            scripts.append(atom)
        else:
            if scripts:
                _add_scripts(terms, scripts, atom)
                scripts = []
            terms.append(base := atom)
        before = atom
    if scripts:
        _add_scripts(terms, scripts, None)
    return terms


def _is_script(atom: Atom, base: Atom, before: Atom | None, follows_script: bool) -> bool:
    """Returns whether the atom is a script. Prose may also be smaller and off the baseline, but follows a space."""
    size = max(base.size, atom.size)
    offset, is_touching = abs(atom.y - base.y) / size, before and atom.x0 - before.x1 < _THIN_SPACE * size
    goes_on = follows_script and before and before.y == atom.y
    if atom.prose and not (is_touching or goes_on) and atom.size > _SMALLEST_PROSE * size and offset < _PROSE_OFFSET:
        is_spaced = not before or atom.x0 - before.x1 > _RELATION_SPACE * size
        if atom.node.kind in ("name", "text") or (is_spaced and not (atom.is_variable or follows_script)):
            return False
    if base.is_word and atom.size > base.size / SCRIPT_SIZE:
        return False
    if offset > _OFF_THE_LINE or (before and atom.node.text == PRIME):
        return True
    if not (before and is_touching) or atom.size > SCRIPT_SIZE * base.size:
        return False
    return atom.size < before.size / SCRIPT_SIZE if follows_script else offset > SAME_BASELINE and atom.y > base.y


def _add_scripts(terms: list[Atom], scripts: list[Atom], following: Atom | None) -> None:
    """Attaches scripts to the last term. Detached scripts, and staggered ones as on a tensor, get an empty base."""
    base = terms[-1] if terms else following or scripts[0]
    lower: list[Atom] = []
    upper: list[Atom] = []
    end, size = base.x1, base.size
    has_base = bool(terms) and scripts[0].x0 - end < _PRESCRIPT_GAP * size * (1 if following else 2)
    has_base &= not (scripts[0].x0 - end > _PRESCRIPT_SPACE * size and _touches_letter(scripts, following, size))
    has_base = has_base or (bool(terms) and base.node.kind == "large")
    for atom in scripts:
        side = _side_of(atom, base, lower, upper)
        other = upper if side is lower else lower
        is_past = atom.x0 > max(end - 0.02 * size, base.x1 + _THIN_SPACE * size)  # an italic base shifts a superscript
        is_staggered = other and not side and is_past and other[-1].node.text != PRIME
        is_apart = atom.x0 - end > _QUAD * size / 2 and following and following.x0 - atom.x1 < size
        if atom.x0 - end > _PRESCRIPT_GAP * size and not any(each.node.kind == "relation" for each in scripts):
            is_apart = is_apart or _touches_letter(scripts, following, size)
        if (lower or upper) and (is_apart or is_staggered) and base.node.kind != "large":
            _close(terms, base, has_base, lower, upper)
            is_lower, has_base, lower, upper = side is lower, False, [], []
            side = lower if is_lower else upper
        side.append(atom)
        end = max(end, atom.x1) if len(lower) + len(upper) > 1 else atom.x1
    _close(terms, base, has_base, lower, upper)


def _touches_letter(scripts: list[Atom], following: Atom | None, size: float) -> bool:
    """Returns whether a letter directly follows the scripts. With a space before them, they belong to that letter."""
    end = max([atom.x1 for atom in scripts])
    return bool(following and following.is_variable and following.x0 - end < _PRESCRIPT_SPACE * size / 2)


def _side_of(atom: Atom, base: Atom, lower: list[Atom], upper: list[Atom]) -> list[Atom]:
    """Returns the side that the atom joins. A nested script joins its parent's, even across the baseline."""
    sides = [side for side in (lower, upper) if side and atom.size < SCRIPT_SIZE * side[0].size]
    if (
        sides
        and abs((side := min(sides, key=lambda side: abs(side[0].y - atom.y)))[0].y - atom.y) < _NESTED * side[0].size
    ):
        return side
    return upper if atom.y < base.y or atom.node.text == PRIME else lower


def _close(terms: list[Atom], base: Atom, has_base: bool, lower: list[Atom], upper: list[Atom]) -> None:
    under, over = parsed(lower) if lower else None, _parsed_upper(upper) if upper else None
    scripts = [each for each in (under, over) if each]
    nodes = under.node if under else EMPTY, over.node if over else EMPTY
    if has_base:
        *others, last = members_of(base.node) or (EMPTY,)
        whole = joined(row([*others, Node("scripts", "", (last, *nodes))]), [terms.pop(), *scripts], base)
        whole.is_word, whole.is_tall, whole.prose = base.is_word, base.is_tall, base.prose
        whole.is_faulty |= scripts[0].x0 < base.middle - _COLLISION * base.size and base.node.kind != "large"
    else:
        whole = joined(Node("scripts", "", (EMPTY, *nodes)), scripts, base)
    is_line = any(
        each.size > SCRIPT_SIZE * base.size and abs(each.y - base.y) > _NESTED * base.size for each in scripts
    )
    whole.is_faulty |= is_line and not base.is_tall
    whole.is_stack |= bool(lower and upper) or any(part.parts for node in nodes for part in members_of(node))
    terms.append(whole)


def _parsed_upper(atoms: list[Atom]) -> Atom:
    """Parses a superscript. Leading primes are parsed separately, since some programs put them on the baseline."""
    count = next((at for at, atom in enumerate(atoms) if atom.node.text != PRIME), len(atoms))
    if not count:
        return parsed(atoms)
    parts = [*atoms[:count], parsed(atoms[count:])] if atoms[count:] else atoms
    return joined(row([part.node for part in parts]), parts, parts[-1])


def formula_of(terms: Sequence[Atom]) -> Atom:
    """Returns one atom for a sequence of terms, with its numbers, words, spaces and tall brackets resolved."""
    nodes: list[Node] = []
    opened: list[int] = []  # the indexes in `nodes` of the tall brackets that are still open
    is_faulty, last = False, None
    for at, term in enumerate(terms):
        node, gap = term.node, (term.x0 - last.x1) / term.size if last else 0
        if gap < -_COLLISION and last and min(term.x1, last.x1) - term.x0 > (term.x1 - term.x0) * 0.7:
            is_faulty = True
        if term.is_word:
            node = _word(terms, at)
        elif node.text in _AS_RELATION or node.text in _AS_SIGN:
            node = _bar(terms, at)
        if gap > _THIN_SPACE and nodes:
            nodes += _space(nodes[-1], node, gap)
        if node.text == ")" and nodes and _is_small_binomial(nodes[-1]):
            nodes[-1] = Node("fenced", "()", (table("matrix", [[nodes[-1].parts[2]], [nodes[-1].parts[1]]]),))
        elif term.is_tall:
            if not opened and core_of(node).text == ")" and term.bottom - term.top > _LARGEST_BRACKET * term.size:
                opened += _restore_bracket(nodes)
            _add_bracket(nodes, opened, node)
        elif node.kind == "row":
            nodes += node.parts
        elif not (nodes and _join_to_last(nodes, node, gap)):
            nodes.append(node)
        last = term
    whole = joined(row(nodes), terms, terms[0])
    whole.is_faulty |= is_faulty
    return whole


def _restore_bracket(nodes: list[Node]) -> list[int]:
    """Restores a missing ( in the last wide gap and returns its index.

    TeX's largest ( has the character code of a space, so PDFium may drop it.
    """
    gaps = [at for at, node in enumerate(nodes) if node.text == QUAD][-1:]
    for at in gaps:
        nodes[at] = leaf_of("(")
    return gaps


def _is_small_binomial(node: Node) -> bool:
    """Returns whether the node is an inline binomial, whose two rows look like scripts of its opening bracket."""
    return node.kind == "scripts" and node.parts[0].text == "(" and EMPTY not in node.parts


def letters_of(word: Atom) -> str:
    """Returns the text of a word, without its scripts."""
    return "".join([core_of(member).text for member in members_of(word.node)])


def is_english(word: Atom) -> bool:
    letters = letters_of(word)
    if len(letters) < 2 or letters[1:].isupper():
        return letters in ("a", "A", "I")
    return (english.rarity(letters) or 100) <= (english.COMMON if len(letters) < 4 else english.FAMILIAR)


def _word(terms: Sequence[Atom], at: int) -> Node:
    """Returns a word's node: text if it is spaced and reads as English, or else a name or a product of variables."""
    term = terms[at]
    if term.node.kind not in ("name", "row", "letter") or (term.node.parts and term.node.parts[-1].parts):
        return term.node
    after = terms[at + 1] if at + 1 < len(terms) else None
    before = terms[at - 1] if at else None
    is_applied = (
        after
        and after.x0 - term.x1 < WORD_SPACE * term.size
        and term.node.text not in CONDITIONS
        and not (after.is_word or after.node.kind in ("punctuation", "close", "text") or after.node.text == ":")
    )
    is_beside_word = any(each and each.is_word for each in (before, after))
    if term.node.kind == "name":
        return term.node if is_applied or not (is_beside_word or is_english(term)) else Node("text", term.node.text)
    is_operand = any(each and core_of(each.node).kind in OPERATORS for each in (before, after))
    is_short = len(letters_of(term)) < 4
    is_touched = is_applied or (before and term.x0 - before.x1 < WORD_SPACE * term.size)
    if is_short and (
        is_touched or is_operand or not (before or after) or (term.node.kind == "letter" and not is_beside_word)
    ):
        return term.node
    return Node("text", letters_of(term)) if is_english(term) else term.node


def _bar(terms: Sequence[Atom], at: int) -> Node:
    """Returns a vertical bar's node: a relation, as in P(A | B), if it has a relation's space on both sides."""
    term = terms[at]
    sign = _AS_SIGN.get(term.node.text, term.node.text)
    if 0 < at < len(terms) - 1 and not term.is_tall:
        before, after = terms[at - 1], terms[at + 1]
        is_spaced = min(term.x0 - before.x1, after.x0 - term.x1) > _RELATION_SPACE * term.size
        if is_spaced and before.node.kind not in OPERATORS and after.node.kind not in OPERATORS:
            return leaf_of(_AS_RELATION[sign])
    return term.node if term.node.text == "∖" else leaf_of(sign)


def _space(before: Node, after: Node, gap: float) -> list[Node]:
    """Returns the explicit space between two nodes, if any. Renderers space operators and functions by themselves."""
    one, other = core_of(before), core_of(after)
    is_padded = one.kind in OPERATORS or other.kind in OPERATORS
    if gap > _QUAD * (1 + is_padded / 2):
        return [Node("space", QUAD)]
    if is_padded or other.kind in ("punctuation", "close"):
        return []
    if "text" in (one.kind, other.kind):
        return [Node("space", SPACE)]
    is_name = any(each.kind == "name" and (each.text == "mod" or each.text not in FUNCTIONS) for each in (one, other))
    if (is_name and other.kind not in ("open", "fenced")) or (one.kind == other.kind == "number" and gap > WORD_SPACE):
        return [Node("space", THIN)] if one.kind not in ("open", "punctuation") else []
    return []


def _join_to_last(nodes: list[Node], node: Node, gap: float) -> bool:
    """Merges digits into a number, three dots into an ellipsis, or words into one text. Returns whether it did."""
    last, core = nodes[-1], core_of(node)
    if core.kind == "number" and gap < WORD_SPACE:
        has_point = last.text == "." and len(nodes) > 1 and nodes[-2].kind == "number" and "." not in nodes[-2].text
        if not has_point and (last.kind != "number" or last.alphabet != core.alphabet):
            return False
        text = "".join([each.text for each in nodes[-1 - has_point :]]) + core.text
        number = Node("number", text, (), core.alphabet)
        nodes[-1 - has_point :] = [number if node is core else Node(node.kind, "", (number, *node.parts[1:]))]
    elif node.text in _DOTS and last == node and len(nodes) > 1 and nodes[-2] == node:
        nodes[-2:] = [leaf_of(_DOTS[node.text])]
    elif node.kind == "text" and last.text == SPACE and len(nodes) > 1 and nodes[-2].kind == "text":
        nodes[-2:] = [Node("text", f"{nodes[-2].text} {node.text}")]
    else:
        return False
    return True


def _add_bracket(nodes: list[Node], opened: list[int], node: Node) -> None:
    """Appends a tall bracket. If it closes another, the pair and its contents may become one fenced node."""
    core = core_of(node)
    is_bar = core.kind == "sign"
    if opened and (core.kind == "close" or (is_bar and nodes[opened[-1]] == core)):
        while core.kind == "close" and len(opened) > 1 and nodes[opened[-1]].kind == "sign":
            opened.pop()
        opening, *inside = nodes[(start := opened.pop()) :]
        if any(
            each.kind in ("fraction", "fenced", "limits", "root", "table") or core_of(each).kind in ("large", "fenced")
            for each in inside
        ):
            whole = Node("fenced", opening.text + core.text, (row(inside),))
            nodes[start:] = [whole if node is core else Node(node.kind, "", (whole, *node.parts[1:]))]
            return
    elif node is core and core.kind != "close" and core.text not in "/\\":
        opened.append(len(nodes))
    nodes.append(node)
