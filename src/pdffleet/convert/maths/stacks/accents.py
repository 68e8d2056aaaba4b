"""Joins an accent, an arrow or a horizontal brace to what it spans."""

from pdffleet.convert.marks import Box
from pdffleet.convert.maths.atoms import SCRIPT_SIZE, Atom, Sheet, joined, left_edge
from pdffleet.convert.maths.parsing import parsed
from pdffleet.convert.maths.stacks.fractions import FRACTION_GAP, LINE_GAP
from pdffleet.convert.maths.stacks.limits import take_limits
from pdffleet.convert.maths.stacks.placing import TALLEST, nearest_row
from pdffleet.convert.maths.symbols import ACCENT_GLYPHS, leaf_of
from pdffleet.model.content.formula import Node

# These are relations, unless they lie right on top of a variable.
_RELATIONS = {"→": "→", "⟶": "→", "←": "←", "⟵": "←", "∼": "˜"}
MAY_BE_ACCENTS = frozenset(ACCENT_GLYPHS | _RELATIONS)

# In ems.
_ACCENT_GAP = 0.5
WIDE = 0.62  # a wider accent spans all that is under it
_TALLEST_BASE = 1.6
_OFF_CENTRE = 0.12
_SLANT = 0.05  # by which an accent is right of the middle of an italic letter
_LEAST_SPAN = 0.7  # the least share of a wide accent's width that its base must have
_SCRIPT_PENALTY = 0.25  # a script must be this much nearer to an accent than a letter is, to get it


def take_accent(sheet: Sheet, accent: Atom) -> None:
    if not (under := _under(sheet, accent)):
        return
    base, text = parsed(under), accent.node.text
    if len(under) > 1 and all(_is_upright(atom) and atom.prose is under[0].prose for atom in under):
        base.node = Node("name", "".join([atom.node.text for atom in sorted(under, key=left_edge)]))
    if text in _RELATIONS:
        is_covered = accent.x1 - accent.x0 < base.x1 - base.x0 + accent.size
        if not (base.is_variable and base.size > SCRIPT_SIZE * accent.size and is_covered):
            return
    mark = _RELATIONS.get(text) or ACCENT_GLYPHS[text]
    is_planck = mark == "¯" and base.node.text == "h" and accent.top > base.top  # TeX builds ℏ from h and a macron
    whole = joined(leaf_of("ℏ") if is_planck else Node("over", mark, (base.node,)), [base, accent], base)
    whole.x0, whole.x1, whole.prose, whole.is_faulty = base.x0, base.x1, under[0].prose, base.is_faulty
    whole.is_word = under[0].is_word and not whole.is_maths and under[0].node.kind != "letter"
    whole.is_stack |= len(under) > 1
    sheet.replace([accent, *under], whole)


def _is_upright(atom: Atom) -> bool:
    """Returns whether the atom is part of a word in a roman text font, which was split at its accented letter."""
    is_roman = atom.node.kind == "name" or (atom.node.kind == "letter" and atom.node.alphabet == "normal")
    return is_roman and bool(atom.prose) and atom.node.text.isascii()


def _under(sheet: Sheet, accent: Atom) -> list[Atom]:
    size = accent.size
    near = sheet.within(accent.x0 - size / 2, accent.bottom, accent.x1 + size / 2, accent.bottom + _TALLEST_BASE * size)
    near = [atom for atom in near if atom is not accent and (atom.node.parts or atom.node.text not in ACCENT_GLYPHS)]
    row = nearest_row(near, accent.bottom, False, LINE_GAP if accent.node.text in _RELATIONS else _ACCENT_GAP)

    def distance(atoms: list[Atom]) -> float:
        box, is_script = Box.around(atoms), atoms[0].size < SCRIPT_SIZE * size
        return abs((accent.middle - (box.x0 + box.x1) / 2) / size - _SLANT) + _SCRIPT_PENALTY * is_script

    spanned = [atom for atom in row if accent.x0 < atom.middle < accent.x1]
    is_wide = accent.x1 - accent.x0 > WIDE * size
    choices = list(filter(None, [spanned])) if is_wide else [[atom] for atom in row]
    # TeX takes the widest of its few wide accents that is not too wide.
    if accent.is_floating or (is_wide and accent.node.text in "ˆ˜"):
        row.sort(key=left_edge)
        runs = [row[start : start + count] for count in (2, 3, 4) for start in range(len(row) - count + 1)]
        runs = [run for run in runs if all(atom in run for atom in spanned) and run[0].node.kind == "letter"]
        if spanned and (word := spanned[0].prose):  # an upright name, however long
            letters = sheet.within(word.x0, word.y - 1, word.x1, word.y + 1)
            runs.append([atom for atom in letters if atom.prose is word and atom.node.kind in ("letter", "name")])
        if is_wide:
            choices = [each for each in choices if Box.around(each).width > _LEAST_SPAN * (accent.x1 - accent.x0)]
        if not choices or min(map(distance, choices)) > _OFF_CENTRE:
            choices += filter(None, runs)
    return min(choices, key=distance, default=[])


def take_brace(sheet: Sheet, brace: Atom) -> None:
    """Joins a horizontal brace to what it spans, with its label as its limit."""
    is_under = brace.node.text == "⏟"
    top, bottom = (brace.top - TALLEST, brace.top) if is_under else (brace.bottom, brace.bottom + TALLEST)
    near = [atom for atom in sheet.within(brace.x0, top, brace.x1, bottom) if atom is not brace]
    if atoms := nearest_row(near, brace.top if is_under else brace.bottom, is_under, FRACTION_GAP):
        base, brace.is_faulty = parsed(atoms), False
        whole = joined(Node("under" if is_under else "over", brace.node.text, (base.node,)), [base, brace], base)
        sheet.stack([brace, *atoms], whole)
        take_limits(sheet, whole)
