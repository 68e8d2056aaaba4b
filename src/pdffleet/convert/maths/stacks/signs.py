"""Joins the symbols that are drawn in parts: tall brackets, horizontal braces, long arrows, ≅ and ⋮."""

import itertools
from collections import defaultdict

from pdffleet.convert.characters import LOST
from pdffleet.convert.marks import Box
from pdffleet.convert.maths.atoms import Atom, Sheet, gap_between, joined, left_edge
from pdffleet.convert.maths.reading import PIECE, PIECES, is_next_piece
from pdffleet.convert.maths.symbols import STRUCK_OUT, leaf_of
from pdffleet.convert.sequences import runs_of
from pdffleet.model.content.formula import Node

# Pairs of overlapping glyphs and the symbol that they form: first those on one baseline, then those with one raised.
_BASELINE_PAIRS = {"−→": "⟶", "−⟶": "⟶", "←−": "⟵", "⟵−": "⟵", "←→": "⟷", "⟵⟶": "⟷", "↪→": "↪", "↦→": "↦", "↦⟶": "⟼"}
_BASELINE_PAIRS |= {"=⇒": "⟹", "=⟹": "⟹", "⇐=": "⟸", "⟸=": "⟸", "⇐⇒": "⟺", "|=": "⊨", "▷◁": "⋈", "ℏh": "ℏ"}
_PAIRS = _BASELINE_PAIRS | {"∼=": "≅", ".=": "≐", "⇀↽": "⇌", "↼⇁": "⇋", "△=": "≜"}
_FIRSTS = frozenset(pair[0] for pair in _PAIRS)
_STACKABLE = frozenset("|‖√()[]{}" + LOST).union(PIECES)
_FIRST_PIECES, _LAST_PIECES = frozenset("⎛⎞⎡⎤⎧⎫⌠"), frozenset("⎝⎠⎣⎦⎩⎭⌡")
_HALF_BRACKETS = {"⎣": "⌊", "⎦": "⌋", "⎡": "⌈", "⎤": "⌉"}  # what each forms when it has only extension pieces

# In ems.
_TOUCHING = 0.06
_OVERLAP = 0.1
_HIGHEST_PART = 0.7
_LONGEST_ARROW = 6
_SHORT_BAR = 0.75
_DOT_STEP = 0.55  # the largest step between the dots of ⋮ or ⋱


def join_signs(sheet: Sheet, bars: list[Box]) -> list[Box]:
    """Joins all symbols that are drawn in parts, and returns the bars that no horizontal brace has used."""
    atoms = sheet.atoms()
    bars = _join_braces(sheet, [a for a in atoms if a.node.text == PIECE and a.x1 - a.x0 > a.bottom - a.top], bars)
    _join_pieces(sheet, [atom for atom in atoms if atom.node.text in _STACKABLE and sheet.holds(atom)])
    for atom in sorted([atom for atom in atoms if atom.node.text in _FIRSTS], key=left_edge, reverse=True):
        sign = atom if sheet.holds(atom) else None
        while sign:  # a long arrow has many parts
            sign = _join_pair(sheet, sign)
        if atom.node.text == ".":
            _join_dots(sheet, atom)
    for atom in atoms:
        if atom.node.text in (STRUCK_OUT, "/") and atom.is_maths and sheet.holds(atom):
            _strike_out(sheet, atom)
    return bars


def _join_braces(sheet: Sheet, tips: list[Atom], bars: list[Box]) -> list[Box]:
    """Joins horizontal braces and returns the unused bars. Of TeX's four tips, the outer two point at the base."""
    for group in runs_of(sorted(tips, key=lambda tip: tip.y), lambda run, tip: tip.y - run[0].y < tip.size / 3):
        group.sort(key=left_edge)
        for at in range(0, len(group) - 3, 4):
            first, second, *_ = own = group[at : at + 4]
            if len(own) == 4 and abs(first.y - second.y) > _TOUCHING * first.size:
                brace = joined(Node("unknown", "⏟" if first.y < second.y else "⏞"), own, first)
                box = Box.around([brace]).grown(1, 1)
                brace.bars, bars = list(filter(box.holds, bars)), list(itertools.filterfalse(box.holds, bars))
                sheet.replace(own, brace)
    return bars


def _join_pieces(sheet: Sheet, pieces: list[Atom]) -> None:
    columns: defaultdict[tuple[float, int], list[list[Atom]]] = defaultdict(list)
    stacks: list[list[Atom]] = []
    for piece in sorted(pieces, key=lambda piece: piece.top):
        place = round(2 * piece.middle / piece.size)
        near = [stack for step in (0, -1, 1) for stack in columns[piece.size, place + step][-6:]]
        if stack := next((stack for stack in near if _continues(stack[-1], piece)), None):
            stack.append(piece)
        else:
            stacks.append([piece])
            columns[piece.size, place].append(stacks[-1])
    for stack in stacks:
        if len(stack) > 1 and (sign := _sign_of([piece.node.text for piece in stack])):
            whole = joined(leaf_of(sign), stack, stack[0])
            whole.y, whole.is_floating, whole.is_faulty = (whole.top + whole.bottom) / 2, True, False
            sheet.replace(stack, whole)


def _continues(upper: Atom, lower: Atom) -> bool:
    """Returns whether two glyphs are consecutive pieces of one tall symbol.

    Whole brackets on two lines may touch too, but are not pieces. PDFium drops some pieces as repeats.
    """
    slack, above, below = _TOUCHING * upper.size, upper.node.text, lower.node.text
    gap = lower.top - upper.bottom
    if not (lower.x0 < upper.x1 + slack and upper.x0 < lower.x1 + slack):
        return False
    if above in _LAST_PIECES or below in _FIRST_PIECES:
        return gap < -upper.size / 2
    if above in PIECES and below in PIECES:
        return gap < upper.size or is_next_piece(below, lower.glyphs[0] - upper.glyphs[-1])
    if above in PIECES or below in PIECES or LOST in (above, below):
        return -min(upper.bottom - upper.top, lower.bottom - lower.top) < gap < slack and gap_between(upper, lower) < 0
    is_piece = above in "|‖" and (upper.is_floating or upper.bottom - upper.top < _SHORT_BAR * upper.size)
    return above == below and abs(upper.middle - lower.middle) < slack and gap < (slack if is_piece else -2 * slack)


def _sign_of(texts: list[str]) -> str:
    ends = [text for text in texts if PIECES.get(text)]
    if len(ends) == 1 and ends[0] in _HALF_BRACKETS:
        return _HALF_BRACKETS[ends[0]]
    signs = {PIECES.get(text, text) for text in texts} - {"", LOST}
    return signs.pop() if len(signs) == 1 else "|" if not signs and set(texts) <= set("⎜⎟⎢⎥⎪⏐") else ""


def _join_pair(sheet: Sheet, first: Atom) -> Atom | None:
    """Joins a glyph to the one above or after it if they form a symbol, and returns that symbol or None."""
    size, y = first.size, first.y
    for second in sheet.within(first.x0 - size / 2, y - size / 2, first.x1 + _LONGEST_ARROW * size, y + size):
        pair = first.node.text + second.node.text
        if pair in _PAIRS and gap_between(first, second) < -_TOUCHING * size / 2:
            if abs(second.y - y) < (_TOUCHING if pair in _BASELINE_PAIRS else _HIGHEST_PART) * size:
                sheet.replace([first, second], whole := joined(leaf_of(_PAIRS[pair]), [first, second], second))
                return whole
    return None


def _join_dots(sheet: Sheet, top: Atom) -> None:
    """Joins three dots that go straight down or diagonally into ⋮ or ⋱."""
    size = top.size
    dots = sheet.within(top.x0, top.y + size / 5, top.x1 + size, top.y + 2 * _DOT_STEP * size)
    dots = sorted([dot for dot in dots if dot.node.text == "."], key=lambda dot: dot.y)
    if len(dots) == 2 and abs(top.y + dots[1].y - 2 * dots[0].y) < _OVERLAP * size and sheet.holds(top):
        is_slanted = dots[1].x0 > top.x1
        whole = joined(leaf_of("⋱" if is_slanted else "⋮"), [top, *dots], dots[1])
        whole.y += _OVERLAP * size if is_slanted else 0  # its last dot is raised
        sheet.replace([top, *dots], whole)


def _strike_out(sheet: Sheet, stroke: Atom) -> None:
    near = sheet.within(stroke.x0, stroke.top, stroke.x1, stroke.bottom)
    near = [atom for atom in near if stroke.node.text == STRUCK_OUT or atom.node.kind == "relation"]
    if base := next((atom for atom in near if atom.node.kind == "relation" or atom.node.text in ("|", "‖")), None):
        negated = leaf_of(base.node.text.replace("|", "∣").replace("‖", "∥") + STRUCK_OUT)
        stroke.is_faulty = negated.kind != "relation"
        sheet.replace([base, stroke], joined(negated, [base, stroke], base))
