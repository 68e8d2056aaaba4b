"""Finds what stands over and under a bar, a root, an accent or an operator, and makes one atom of each such stack."""

from collections.abc import Iterator

from pdffleet.convert.marks import Box
from pdffleet.convert.maths.atoms import AXIS, SCRIPT_SIZE, Atom, Sheet, gap_between, joined, left_edge
from pdffleet.convert.maths.parsing import parsed
from pdffleet.convert.maths.rows import SAME_BASELINE, rows_of
from pdffleet.convert.maths.symbols import ACCENT_GLYPHS, LIMIT_FUNCTIONS, leaf_of
from pdffleet.convert.sequences import runs_of
from pdffleet.model.formula import EMPTY, QUAD, Node, leaves_of, table

# Ems.
_OFF_AXIS = 0.09
_FURTHEST_NEIGHBOUR = 3
_BESIDE = 0.6
_FURTHEST_CELL = 12
_WIDEST_UNDERSCORE = 0.6
_OVERHANG = 0.2  # of a numerator over its bar
_OFF_CENTRE = 0.22
_PADDING = 0.5  # the most by which a fraction's bar is longer than its wider side, at each end
_FRACTION_GAP = 0.85  # the most from a bar to the ink of its numerator or denominator
_LINE_GAP = 0.33  # the same, for a line over or under something
_ACCENT_GAP = 0.5
_WIDE_ACCENT = 0.62
_LIMIT_GAP, _RELATION_GAP = 0.62, 0.3  # from the ink of a base to that of its limit
_ASCENT = 0.66
_TALLEST = 60  # points from a bar to the baseline of its numerator
_WIDEST_LINE = 400  # points

_TAKE_LABELS = frozenset("=→←↔⟶⟵⟷⇒⟹⇔⟺∼≈≃≡⇌≤≥<>↦")


def _text_on_axis(sheet: Sheet, box: Box | Atom, axis: float, smallest: float) -> Atom | None:
    """Returns the nearest atom beside the box whose axis is at that height."""
    near = sheet.within(box.x0 - _WIDEST_LINE, axis, box.x1 + _WIDEST_LINE, axis + smallest)
    level = [atom for atom in near if abs(atom.y - AXIS * atom.size - axis) < _OFF_AXIS * atom.size]
    level = [a for a in level if a.size > SCRIPT_SIZE * smallest and not (a.is_floating or box.x0 < a.middle < box.x1)]
    nearest = min(level, key=lambda atom: gap_between(atom, box), default=None)
    return nearest if nearest and gap_between(nearest, box) < _FURTHEST_NEIGHBOUR * nearest.size else None


def baseline_on_axis(sheet: Sheet, box: Box | Atom, axis: float, smallest: float) -> tuple[float, float]:
    """Returns the baseline and the size of something that is centred on an axis."""
    neighbour = _text_on_axis(sheet, box, axis, smallest)
    return (neighbour.y, neighbour.size) if neighbour else (axis + AXIS * smallest, smallest)


def settle(sheet: Sheet, atom: Atom) -> None:
    """Puts a floating sign on the baseline of its neighbours. LibreOffice enlarges a sign by the size of its font."""
    axis = (atom.top + atom.bottom) / 2
    y, size = baseline_on_axis(sheet, atom, axis, atom.size)
    if y == axis + AXIS * atom.size:
        near = sheet.within(atom.x0 - 2 * atom.size, axis, atom.x1 + 2 * atom.size, atom.bottom)
        if beside := [
            each for each in near if not (each.is_floating or each is atom) and each.y - axis < each.size / 2
        ]:
            main = max(beside, key=lambda each: each.size)
            y, size = (main.y, main.size) if main.size > atom.size / 3 and main.y - axis > main.size / 9 else (y, size)
    sheet.move(atom, y, size)


def _side(atoms: list[Atom], edge: float, is_over: bool, furthest: float) -> list[Atom]:
    """Returns the row among the atoms that is nearest to an edge, if that is within so many ems."""
    if not atoms:
        return []
    atoms.sort(key=(lambda atom: -atom.bottom) if is_over else (lambda atom: atom.top))
    first, found = atoms[0], atoms[:1]
    if (edge - first.bottom if is_over else first.top - edge) > furthest * max([atom.size for atom in atoms[:4]]):
        return []
    top, bottom = min(first.top, first.y - _ASCENT * first.size), max(first.y, first.bottom - first.size / 4)
    for atom in atoms[1:]:
        own_top, own_bottom = min(atom.top, atom.y - _ASCENT * atom.size), max(atom.y, atom.bottom - atom.size / 4)
        if own_top < bottom and top < own_bottom:
            found.append(atom)
            top, bottom = min(top, own_top), max(bottom, own_bottom)
    return found


def sides_of(sheet: Sheet, bar: Box, others: list[Box]) -> tuple[list[Atom], list[Atom]]:
    """Returns what is over and under a bar, and no further than any of the `others`."""
    y = (bar.top + bar.bottom) / 2
    top = max([other.bottom for other in others if other.bottom < y], default=y - _TALLEST)
    bottom = min([other.top for other in others if other.top > y], default=y + _TALLEST)
    near = sheet.within(bar.x0, top, bar.x1, bottom)
    over = _side([atom for atom in near if atom.top + atom.bottom < 2 * y], y, True, _FRACTION_GAP)
    under = _side([atom for atom in near if atom.top + atom.bottom > 2 * y], y, False, _FRACTION_GAP)
    return over if _is_centred(over, bar) else [], under if _is_centred(under, bar) else []


def _is_centred(atoms: list[Atom], bar: Box) -> bool:
    if not atoms:
        return False
    box, size = Box.around(atoms), max([atom.size for atom in atoms])
    is_covered = bar.x0 - _OVERHANG * size < box.x0 and box.x1 < bar.x1 + _OVERHANG * size * 1.5
    return is_covered and abs(box.x0 + box.x1 - bar.x0 - bar.x1) / 2 < _OFF_CENTRE * size


def _fills(atoms: list[Atom], bar: Box) -> bool:
    return bool(atoms) and bar.width - Box.around(atoms).width < 2 * _PADDING * max([atom.size for atom in atoms])


def _goes_on_beside(sheet: Sheet, atoms: list[Atom], bar: Box, bars: list[Box], reach: float) -> bool:
    """Tells whether their line goes on within so many ems of the bar, other than in another fraction."""
    main = max(atoms, key=lambda atom: atom.size)
    size, level = main.size, SAME_BASELINE * main.size
    line = sheet.within(bar.x0 - _WIDEST_LINE, main.y - level, bar.x1 + _WIDEST_LINE, main.y + level)
    beside = [a for a in line if -size / 5 < max(a.x0 - bar.x1, bar.x0 - a.x1) < size * reach and a not in atoms]
    beside = [atom for atom in beside if atom.size > SCRIPT_SIZE * size and not atom.is_floating]
    return any(not any(other.x0 < atom.middle < other.x1 for other in bars) for atom in beside)


def take_bar(sheet: Sheet, bar: Box, twins: list[Box], level: list[Box]) -> None:
    """Makes a fraction of a bar, or else a line over or under something, or an underscore.

    Its sides reach no further than its `twins`, which have the same ends. `level` are the bars at its height.
    """
    over, under = sides_of(sheet, bar, twins)
    if not (over and under and _take_fraction(sheet, bar, over, under, level)) and not _take_line(
        sheet, bar, over, under
    ):
        _take_underscore(sheet, bar)


def _take_fraction(sheet: Sheet, bar: Box, over: list[Atom], under: list[Atom], level: list[Box]) -> bool:
    """One with nothing close beside it must look unlike the rule under a table's heading."""
    if not (_fills(over, bar) or _fills(under, bar)):
        return False
    axis, size = (bar.top + bar.bottom) / 2, max([atom.size for atom in over + under])
    neighbour = _text_on_axis(sheet, bar, axis, size)
    upper, lower = parsed(over), parsed(under)
    leaves = [*leaves_of(upper.node), *leaves_of(lower.node)]
    if any(leaf.text == QUAD for leaf in leaves) or any(atom.is_word and atom.is_faulty for atom in over + under):
        return False
    is_bracketed = any(atom.is_floating for atom in sheet.within(bar.x0 - size, axis - 1, bar.x0, axis + 1))
    if not (is_bracketed or (neighbour and gap_between(neighbour, bar) < _BESIDE * neighbour.size)):
        has_letters = any(leaf.kind == "letter" and leaf.alphabet != "normal" for leaf in leaves)
        reach = _BESIDE if has_letters else _FURTHEST_CELL
        if any(_goes_on_beside(sheet, each, bar, level, reach) for each in (over, under)):
            return False
        if not has_letters and any(atom.is_word and atom.node.kind != "number" for atom in over + under):
            return False
    whole = joined(Node("fraction", "", (upper.node, lower.node)), [upper, lower], upper, bar)
    whole.y, whole.size = (neighbour.y, neighbour.size) if neighbour else (axis + AXIS * size, size)
    whole.is_stack = True
    sheet.replace(over + under, whole)
    return True


def _take_line(sheet: Sheet, bar: Box, over: list[Atom], under: list[Atom]) -> bool:
    lines = [(Box.around(under).top - bar.bottom, under, "‾")] if _fills(under, bar) else []
    lines += [(bar.top - Box.around(over).bottom, over, "_")] if _fills(over, bar) else []
    for gap, atoms, mark in sorted(lines, key=lambda line: line[0]):
        is_maths = any(atom.has_maths_letter or ((atom.is_maths or atom.is_variable) and mark == "‾") for atom in atoms)
        if gap < _LINE_GAP * atoms[0].size and is_maths and not any(a.is_word and len(a.node.text) > 3 for a in atoms):
            base = parsed(atoms)
            whole = joined(Node("over" if mark == "‾" else "under", mark, (base.node,)), [base], base, bar)
            whole.is_stack = True
            sheet.replace(atoms, whole)
            return True
    return False


def _take_underscore(sheet: Sheet, bar: Box) -> None:
    for before in sheet.within(bar.x0 - _TALLEST, bar.top - 1, bar.x0, bar.bottom + 1):
        if abs(bar.x0 - before.x1) < _OVERHANG * before.size and bar.width < _WIDEST_UNDERSCORE * before.size:
            atom = Atom(leaf_of("_"), bar.x0, bar.x1, bar.top, bar.bottom, before.y, before.size, (), bars=[bar])
            sheet.replace([], atom)
            return


def is_vinculum(bar: Box, radical: Atom) -> bool:
    slack = min(radical.size, radical.bottom - radical.top) / 3
    return abs(bar.x0 - radical.x1) < slack and abs(bar.top - radical.top) < slack


def take_root(sheet: Sheet, radical: Atom, bar: Box) -> None:
    inside = [atom for atom in sheet.within(bar.x0, bar.bottom, bar.x1, radical.bottom + 2) if atom is not radical]
    if not inside or not sheet.holds(radical):
        return
    base = parsed(inside)
    near = sheet.within(
        radical.x0 - 2 * base.size,
        radical.top + (radical.bottom - radical.top) / 6,
        radical.x1,
        radical.bottom - base.size / 3,
    )
    small = sorted(
        [a for a in near if a.size < SCRIPT_SIZE * base.size and a is not radical and a not in inside], key=left_edge
    )
    strings = runs_of(small, lambda run, a: a.x0 - run[-1].x1 < a.size / 8 and abs(a.y - run[-1].y) < a.size / 8)
    index = strings[-1] if strings and strings[-1][-1].x1 > radical.x0 + base.size / 10 else []
    parts = [radical, base, parsed(index)] if index else [radical, base]
    whole = joined(Node("root", "", (base.node, parts[2].node if index else EMPTY)), parts, base, bar)
    whole.is_stack = whole.is_maths = True
    sheet.replace([radical, *inside, *index], whole)


def take_accent(sheet: Sheet, accent: Atom) -> None:
    """An arrow is one too, if it lies right on top of something."""
    size, is_arrow = accent.size, accent.node.kind == "relation"
    is_wide = accent.x1 - accent.x0 > _WIDE_ACCENT * size
    reach = 0 if is_wide else size / 2
    near = sheet.within(accent.x0 - reach, accent.bottom, accent.x1 + reach, accent.bottom + 1.6 * size)
    near = [atom for atom in near if atom is not accent and atom.node.text not in ACCENT_GLYPHS]
    under = _side(near, accent.bottom, False, _LINE_GAP if is_arrow else _ACCENT_GAP)
    if not under or (
        is_arrow and not all(atom.size > SCRIPT_SIZE * size for atom in under[:1] if atom.y - accent.y < size)
    ):
        return
    if not is_wide:
        under = [
            min(
                under,
                key=lambda atom: (
                    abs(atom.middle + size / 20 - accent.middle) + (atom.size < SCRIPT_SIZE * size) * size / 4
                ),
            )
        ]
    base = parsed(under)
    if is_arrow and (
        not base.is_variable or base.size < SCRIPT_SIZE * size or accent.x1 - accent.x0 > base.x1 - base.x0 + size
    ):
        return
    mark = ACCENT_GLYPHS.get(accent.node.text) or accent.node.text.replace("⟶", "→").replace("⟵", "←").replace("∼", "˜")
    is_planck = mark == "¯" and base.node.text == "h" and accent.top > base.top
    accent.is_faulty = False
    whole = joined(leaf_of("ℏ") if is_planck else Node("over", mark, (base.node,)), [base, accent], base)
    whole.x0, whole.x1, whole.is_word = (
        base.x0,
        base.x1,
        under[0].is_word and not accent.is_maths and not base.is_maths and under[0].node.kind != "letter",
    )
    whole.is_stack |= len(under) > 1
    whole.prose = under[0].prose
    sheet.replace([accent, *under], whole)


def take_brace(sheet: Sheet, brace: Atom) -> None:
    """Makes one atom of a horizontal brace, what it spans and its label."""
    is_under = brace.node.text == "⏟"
    top, bottom = (brace.top - _TALLEST, brace.top) if is_under else (brace.bottom, brace.bottom + _TALLEST)
    near = [atom for atom in sheet.within(brace.x0, top, brace.x1, bottom) if atom is not brace]
    if atoms := _side(near, brace.top if is_under else brace.bottom, is_under, _FRACTION_GAP):
        base, brace.is_faulty = parsed(atoms), False
        whole = joined(Node("under" if is_under else "over", brace.node.text, (base.node,)), [base, brace], base)
        whole.is_stack = True
        sheet.replace([brace, *atoms], whole)
        take_limits(sheet, whole)


def takes_limits(atom: Atom) -> bool:
    node = atom.node
    return (
        node.kind == "large"
        or node.text in _TAKE_LABELS
        or (node.kind == "name" and (node.text in LIMIT_FUNCTIONS or node.text.startswith("arg")))
    )


def take_limits(sheet: Sheet, base: Atom) -> None:
    """Joins an operator to the small rows that are centred over and under it."""
    if base.node.kind == "name":
        base = _with_prefix(sheet, base)
    furthest = _RELATION_GAP if base.node.kind == "relation" else _LIMIT_GAP
    under, over = (list(_limit_rows(sheet, base, is_over, furthest)) for is_over in (False, True))
    if not (under or over):
        return
    limits = [[parsed(atoms) for atoms in rows] for rows in (under, over[::-1])]
    nodes = [
        table("stack", [[each.node] for each in rows]) if rows[1:] else rows[0].node if rows else EMPTY
        for rows in limits
    ]
    whole = joined(Node("limits", "", (base.node, *nodes)), [base, *limits[0], *limits[1]], base)
    whole.is_stack = True
    sheet.replace([base, *[atom for atoms in under + over for atom in atoms]], whole)


def _with_prefix(sheet: Sheet, name: Atom) -> Atom:
    """The limit of lim sup or arg max is centred under both words."""
    for before in sheet.within(name.x0 - 1.5 * name.size, name.y - 0.1, name.x0, name.y + 0.1):
        text = before.node.text + name.node.text
        if text in ("limsup", "liminf", "argmax", "argmin") and name.x0 - before.x1 < name.size / 2:
            sheet.replace([before, name], whole := joined(Node("name", text), [before, name], name))
            return whole
    return name


def _limit_rows(sheet: Sheet, base: Atom, is_over: bool, furthest: float) -> Iterator[list[Atom]]:
    size, edge = base.size, base.top if is_over else base.bottom
    slack = _slack(base)
    while True:
        top, bottom = (edge - size, edge + size / 20) if is_over else (edge + size / 8, edge + 1.5 * size)
        near = sheet.within(base.x0 - size / 2, top, base.x1 + size / 2, bottom)
        first = [
            a
            for a in near
            if a.size < SCRIPT_SIZE * size and a.x0 < base.middle + 2 * slack and base.middle - 2 * slack < a.x1
        ]
        if not (first := _side(first, edge, is_over, furthest / 0.7)):
            return
        near = sheet.within(base.x0 - _TALLEST * 2, top, base.x1 + _TALLEST * 2, bottom)
        rows = rows_of([atom for atom in near if atom.size < SCRIPT_SIZE * size])
        if not (atoms := _centred_part(next(each for each in rows if first[0] in each), base)):
            return
        box = Box.around(atoms)
        if (box.bottom - edge if is_over else edge - box.top) > size / 5:
            return  # it is a script in the bend of an integral
        if any(
            a.size > SCRIPT_SIZE * size
            and a is not base
            and -size / 5 < box.x0 - a.x1 < size / 6
            and not a.is_floating
            and a.node.kind != "large"
            for a in sheet.within(box.x0 - size, box.top, box.x0, box.bottom + _ASCENT * size)
        ):
            return  # it is a script on another line
        yield atoms
        edge, furthest = box.top if is_over else box.bottom, _LIMIT_GAP * 0.7


def _slack(base: Atom) -> float:
    """Returns how far off centre its limits may be. Those of an integral follow its slant."""
    return _OFF_CENTRE * base.size * (2 if base.node.text in ("∫", "∬", "∭", "∮") else 1)


def _centred_part(atoms: list[Atom], base: Atom) -> list[Atom]:
    """Returns the longest stretch of a row that is centred on the base. The limits of two sums may nearly touch."""
    size = base.size
    stretch = min(
        runs_of(atoms, lambda run, atom: atom.x0 - max([each.x1 for each in run[-3:]]) < size / 2),
        key=lambda run: max(run[0].x0 - base.middle, base.middle - run[-1].x1),
    )
    parts = runs_of(stretch, lambda run, atom: atom.x0 - max([each.x1 for each in run[-3:]]) < size / 8)
    starts = [at for at, part in enumerate(parts) if part[0].x0 < base.middle]
    ends = [(at, max([atom.x1 for atom in part])) for at, part in enumerate(parts)]
    slack = _slack(base)
    fits = [
        (a, b)
        for a in starts
        for b, x1 in ends
        if x1 > base.middle and abs((parts[a][0].x0 + x1) / 2 - base.middle) < slack
    ]
    if not fits:
        return []
    spaced = [(a, b) for a, b in fits if parts[a][0].node.kind not in ("relation", "binary")]
    start, end = (
        min(spaced or fits, key=lambda fit: fit[1] - fit[0])
        if len(parts) > 1 and _is_tight(parts)
        else max(fits, key=lambda fit: fit[1] - fit[0])
    )
    return [atom for part in parts[start : end + 1] for atom in part]


def _is_tight(parts: list[list[Atom]]) -> bool:
    """Tells whether each part is a whole limit, such as i=1, or a single symbol."""
    return all(
        (len(part) == 1 and not part[0].is_word and part[0].node.kind in ("letter", "number"))
        or any(atom.node.kind == "relation" for atom in part[1:-1])
        for part in parts
    )
