"""Takes a formula from the MathML or LaTeX in the PDF's tags, if that agrees with what the page shows."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import astuple

from pdffleet.convert.characters import LOST
from pdffleet.convert.marks import Box, Marks, Span, Tag
from pdffleet.convert.maths.atoms import SCRIPT_SIZE, Atom, Sheet, joined, left_edge
from pdffleet.convert.maths.symbols import EQUATION_NUMBER
from pdffleet.convert.sequences import runs_of
from pdffleet.model.content.formula import Node, leaves_of
from pdffleet.model.content.page import PLAIN

_VARIANTS = str.maketrans("ϕϵ", "φε")  # sources and fonts disagree on these

TaggedFormula = tuple[Node, set[int]]  # a formula, and the marked content that shows it


def tagged_formulas(tags: Sequence[Tag | int]) -> Iterator[TaggedFormula]:
    for tag in tags:
        if isinstance(tag, Tag) and not tag.source:
            yield from tagged_formulas(tag.children)
        elif isinstance(tag, Tag):
            from pdffleet.convert.maths.sources import tree_of  # slow to load

            if tree := tree_of(tag.source):
                yield tree, set(_ids_in(tag))


def _ids_in(tag: Tag) -> Iterator[int]:
    for child in tag.children:
        yield from (child,) if isinstance(child, int) else _ids_in(child)


def take_tagged(sheet: Sheet, tagged: list[TaggedFormula], spans: list[Span], bars: list[Box]) -> None:
    """Replaces each tagged formula's atoms with one, unless it wraps or its source has other letters or digits."""
    tags = {index: span.tag for span in spans for index in range(span.start, span.end)}
    by_tag: defaultdict[int, list[Atom]] = defaultdict(list)
    for atom in sheet.atoms():
        by_tag[tags.get(atom.glyphs[0], -1) if atom.glyphs else -1].append(atom)
    for tree, ids in tagged:
        atoms = _without_number(sorted([atom for each in ids for atom in by_tag.pop(each, ())], key=left_edge))
        if not atoms or _letters([atom.node for atom in atoms]) != _letters([tree]):
            continue
        box, own = Box.around(atoms), set(atoms)
        others = [a for a in sheet.within(*astuple(box)) if a not in own and box.holds_middle_of(a)]
        if not any(atom.is_word for atom in others) and all(map(sheet.holds, atoms)):
            whole = _as_formula(joined(tree, atoms + others, _on_the_line(atoms, box)))
            whole.bars = [*whole.bars, *filter(box.grown(whole.size, whole.size / 3).holds, bars)]
            whole.is_stack = whole.is_stack or bool(whole.bars)
            sheet.replace(atoms + others, whole)


def image_formulas(tagged: list[TaggedFormula], marks: Marks, first_index: int) -> list[Atom]:
    """Replaces each tagged formula that is an image with a span in `marks`, and returns the atoms of those formulas."""
    images, spans = {image.tag: image for image in marks.drawing.images}, list(marks.spans)
    atoms: list[Atom] = []
    for tree, ids in tagged:
        if spans and len(ids) == 1 and (image := images.pop(min(ids), None)) and all(s.tag not in ids for s in spans):
            box, index = image.box, first_index + len(atoms)
            like = min(spans, key=lambda span: abs(span.y - span.size / 4 - (box.top + box.bottom) / 2))
            y = like.y if box.top < like.y - like.size / 4 < box.bottom else (box.top + box.bottom + like.size) / 2
            place = box.x0, box.x1, y, like.size
            marks.spans.append(Span(LOST, *place, PLAIN, True, marks.angle, image.tag, start=index, end=index + 1))
            atoms.append(
                _as_formula(Atom(tree, box.x0, box.x1, box.top, box.bottom, y, like.size, [index], is_stack=True))
            )
            marks.drawing.images.remove(image)
    return atoms


def _as_formula(atom: Atom) -> Atom:
    atom.is_maths = atom.is_variable = atom.has_maths_letter = True
    atom.is_faulty, atom.is_stack = False, atom.is_stack or bool(atom.node.parts)
    return atom


def _letters(nodes: Iterable[Node]) -> Counter[str]:
    text = "".join([leaf.text for node in nodes for leaf in leaves_of(node)])
    return Counter(filter(str.isalnum, text.translate(_VARIANTS)))


def _without_number(atoms: list[Atom]) -> list[Atom]:
    parts = runs_of(atoms, lambda run, atom: atom.x0 - run[-1].x1 < atom.size)
    numbers = [
        part for part in parts[:1] + parts[-1:] if EQUATION_NUMBER.fullmatch("".join([a.node.text for a in part]))
    ]
    return [atom for part in parts if len(parts) == 1 or part not in numbers for atom in part]


def _on_the_line(atoms: list[Atom], box: Box) -> Atom:
    """Returns the largest atom whose baseline is nearest to the middle."""
    size = max([atom.size for atom in atoms])
    large = [atom for atom in atoms if atom.size > SCRIPT_SIZE * size]
    return min(large, key=lambda atom: abs(atom.y - size / 4 - (box.top + box.bottom) / 2))
