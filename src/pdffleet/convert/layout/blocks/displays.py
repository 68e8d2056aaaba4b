"""Tells which lines of a column are displayed formulas, and makes blocks of them with their numbers."""

import itertools
from collections.abc import Iterator

from msgspec import Struct

from pdffleet.convert.layout.blocks import list_labels
from pdffleet.convert.layout.blocks.paragraphs import Context, paragraph_of_lines
from pdffleet.convert.layout.blocks.scanned_formulas import with_scanned_formulas
from pdffleet.convert.layout.drafts import Block, Paragraph, Picture, paragraphs_in
from pdffleet.convert.layout.lines import Piece, line_of, opening_of, spans_in
from pdffleet.convert.layout.regions.tables import runs
from pdffleet.convert.marks import Box, FormulaSpan
from pdffleet.convert.maths.atoms import Atom
from pdffleet.convert.maths.brackets import EQUATION_NUMBER
from pdffleet.convert.maths.page import PageMaths
from pdffleet.convert.maths.parsing import formula_of, is_english, letters_of
from pdffleet.convert.maths.spans import symbols_of
from pdffleet.convert.sequences import runs_of
from pdffleet.model.formula import EMPTY, Node, core_of, is_unfinished, table
from pdffleet.model.formula_text import text_of_formula
from pdffleet.model.page import Formula, Run, Style

# Ems.
_NUMBER_GAP = 0.45  # the least between a formula and its number
_INDENT = 0.9
_OFF_CENTRE = 0.7
_SHORTEST_PROSE = 14
_SPACE_AROUND = 0.55  # between the ink of a display and that of the prose, where lines of prose have less
_LINE_GAP = 1.0  # the most between the ink of two lines of one display
_ALIGNED = 0.08

_RELATIONS = "=≈≤≥<>≡∼"
_MOST_WORDS = 7
_PROSE_NEARBY = 3  # lines before and after


class _Line(Struct, eq=False):
    pieces: list[Piece]
    box: Box
    terms: list[Atom] = []  # none unless it may be a line of a display
    number: str = ""
    words: int = 0


def with_displays(rows: list[list[Piece]], context: Context) -> Iterator[list[Piece] | Paragraph | Picture]:
    """Yields the rows of a column, with a block in the place of those of each display."""
    maths = context.maths
    if not maths and context.is_scanned:
        yield from with_scanned_formulas(rows, context)
        return
    if not maths or not any(type(span) is FormulaSpan for row in rows for piece in row for span in piece.spans):
        yield from rows
        return
    lines = [_line(row, maths) for row in rows]
    for line in [line for line, other in _neighbours(lines) if _is_row_of_table(line, other)]:
        line.terms = []
    prose = [at for at, line in enumerate(lines) if not (line.terms or line.number) and line.pieces[0].spans]
    shown: set[_Line] = set()
    for at, line in enumerate(lines):
        if line.terms and _is_displayed(lines, at, prose, shown):
            shown.add(line)
    for above, line in itertools.pairwise(lines[::-1]):  # the first line of a long formula may start at the margin
        if above in shown and line.terms and not line.words and _goes_on(above) and _is_close(line, above):
            shown.add(line)
    for above, line in _neighbours(lines):
        if (
            line.number
            and not line.terms
            and above in shown
            and above.terms
            and not above.number
            and _is_close(above, line)
        ):
            shown.add(line)
    for group in runs_of(lines, lambda run, line: line in shown and run[-1] in shown and _is_close(run[-1], line)):
        if group[0] not in shown:
            yield group[0].pieces
            continue
        for equation in _equations(group):
            yield _block(equation, maths, context)


def with_pictures_of_faults(blocks: list[Block], angle: int) -> Iterator[Block]:
    """Yields each block, and after it a picture of each formula in its lines that could not be read."""
    for block in blocks:
        yield block
        for paragraph in paragraphs_in([block]) if not isinstance(block, Picture) else ():
            for span in (
                [span for line in paragraph.printed for span in line.spans] if paragraph.purpose != "formula" else ()
            ):
                if type(span) is FormulaSpan and not span.style.formula:
                    yield Picture(span.box.grown(1, 1), None, angle, "", [], is_backdrop=False)


def _line(row: list[Piece], maths: PageMaths) -> _Line:
    spans = spans_in(row)
    formulas = [span for span in spans if type(span) is FormulaSpan]
    line = _Line(row, Box.around([*row, *[span.box for span in formulas]]))
    if not spans or sum([piece.word_count for piece in row]) > 60:
        return line
    if not formulas:
        text = "".join([span.text for span in spans])
        if EQUATION_NUMBER.fullmatch(text):
            line.number = text
        if line.number or text[0] not in _RELATIONS:
            return line
    main = formulas[0] if formulas else row[0]
    if len(row) > 1 and EQUATION_NUMBER.fullmatch(text := "".join([span.text for span in row[-1].spans])):
        line.number, spans = text, spans_in(row := row[:-1])
    terms = maths.terms_between(main.y, main.size, line.box.x0, max([piece.x1 for piece in row]))
    parts = runs_of(terms, lambda run, term: term.x0 - run[-1].x1 < _NUMBER_GAP * term.size)
    for end in (-1, 0) if len(parts) > 1 else ():
        if not line.number and EQUATION_NUMBER.fullmatch(text := "".join([term.node.text for term in parts[end]])):
            gap = parts[1][0].x0 - parts[0][-1].x1
            if end or gap > 2 * main.size:  # a nearer one on the left is the label of an item
                line.number, terms = text, [term for term in terms if term not in parts[end]]
    words = [term for term in terms if term.is_word and (term.node.kind == "text" or is_english(term))]
    words = [
        word for word in words if len(letters_of(word)) > 1 and not any(s.x0 <= word.middle <= s.x1 for s in formulas)
    ]
    line.words = sum([word.node.text.count(" ") + 1 for word in words])
    glyphs = {index for term in itertools.chain(*parts) for index in term.glyphs}
    is_whole = all(span.start in glyphs or span.end - 1 in glyphs for span in spans)
    is_whole = is_whole and not any(term.is_faulty and term.is_word for term in terms)
    is_item = not line.number and type(spans[0]) is not FormulaSpan and list_labels.opening(opening_of(row))
    is_wordy = (
        sum([word.x1 - word.x0 for word in words]) > (0.8 if line.number else 0.5) * Box.around(terms or row).width
    )
    if terms and is_whole and line.words <= _MOST_WORDS and not (is_item or is_wordy or spans[0].style.mono):
        line.terms, line.box = terms, Box.around(terms)
    else:
        line.number = ""
    return line


def _is_displayed(lines: list[_Line], at: int, prose: list[int], shown: set[_Line]) -> bool:
    """A display has a number, or is centred, or stands in from the margin with space around it."""
    line, above = lines[at], lines[at - 1] if at else None
    size, box = line.terms[0].size, line.box
    if line.number or (above in shown and above and _is_close(above, line) and _goes_on(line)):
        return True
    if not any(type(span) is FormulaSpan for span in spans_in(line.pieces)):
        return False
    near = sorted(prose, key=lambda other: abs(other - at))[: 2 * _PROSE_NEARBY] if len(prose) < 200 else []
    if not near:
        return not line.words
    column = Box.around([lines[other].box for other in near])
    before, after = (box.x0 - column.x0) / size, (column.x1 - box.x1) / size
    is_centred = before > _INDENT and abs(before - after) < _OFF_CENTRE and column.width > _SHORTEST_PROSE * size
    below = lines[at + 1] if at + 1 < len(lines) else None
    gaps = [box.top - above.box.bottom if above else size, below.box.top - box.bottom if below else size]
    is_apart = min(gaps) > _SPACE_AROUND * size
    if line.words:
        opens_with_word = line.terms[0].is_word and is_english(line.terms[0])
        is_among = above in shown or (below and below.terms and not below.words)
        return (is_centred and before > 2.5) or (
            before > 2 and not opens_with_word and (is_apart or bool(is_among) or is_centred)
        )
    if above and not above.terms and not above.number and gaps[0] < _SPACE_AROUND * size and not is_centred:
        start = above.pieces[0]
        is_hanging = list_labels.opening(opening_of(above.pieces)) and before < 4 if start.spans else False
        if column.x1 - above.box.x1 < 3 * size + box.width and (box.x0 < above.box.x0 + _INDENT * size or is_hanging):
            return False  # it is the last line of a paragraph
    return (
        is_centred
        or is_apart
        or before > 2
        or (before > _INDENT and (gaps[0] > _SPACE_AROUND * size or above in shown))
    )


def _neighbours(lines: list[_Line]) -> list[tuple[_Line, _Line]]:
    """Returns each line with the one below it, and then with the one above it."""
    return [*itertools.pairwise(lines), *itertools.pairwise(lines[::-1])]


def _is_row_of_table(line: _Line, other: _Line) -> bool:
    """Aligned equations have columns too, but they have relations, and so have the lines around them."""
    if not line.terms or line.number or other.number or len(line.pieces) < 2 or len(other.pieces) < 2:
        return False
    has_relation = any(core_of(term.node).kind == "relation" for term in line.terms)
    is_padded = any(piece.text[0] in _RELATIONS or piece.text[0] in "+−" for piece in line.pieces)
    return not is_padded and not (has_relation and other.terms) and runs.share_gaps(line.pieces, other.pieces)


def _is_close(one: _Line, other: _Line) -> bool:
    return max(other.box.top - one.box.bottom, one.box.top - other.box.bottom) < _LINE_GAP * one.pieces[0].size


def _goes_on(line: _Line) -> bool:
    """Tells whether it opens with an operator, and so continues the line above."""
    return bool(line.terms) and core_of(line.terms[0].node).kind in ("relation", "binary")


def _equations(group: list[_Line]) -> list[list[_Line]]:
    """Cuts the lines of a display so that no part has two numbers, and each number stays with its own equation."""
    if sum([bool(line.number) for line in group]) < 2 and not any(line.number and line.terms for line in group):
        return [group]
    parts: list[list[_Line]] = []
    for lines in runs_of(group, lambda run, line: _is_one_statement(run[-1], line)):
        ends = [at + 1 for at, line in enumerate(lines) if line.number][:-1]
        parts += [lines[start:end] for start, end in itertools.pairwise([0, *ends, len(lines)])]
    return parts


def _is_one_statement(above: _Line, line: _Line) -> bool:
    return not (above.terms and line.terms) or _goes_on(line) or is_unfinished(above.terms[-1].node)


def _block(lines: list[_Line], maths: PageMaths, context: Context) -> Paragraph | Picture:
    number = next((line.number for line in lines if line.number), "")
    printed = [line_of(line.pieces, page_right_to_left=False) for line in lines]
    paragraph = paragraph_of_lines(printed, [False] * len(printed), context)
    box = Box.around([*[line.box for line in lines], *[piece for line in lines for piece in line.pieces]])
    if not (rows := [line.terms for line in lines if line.terms]):
        return paragraph
    wholes = [maths.checked(terms) for terms in rows]
    overlap = any(below.y - above.y < below.size * 0.8 for above, below in itertools.pairwise(wholes))
    if overlap or any(whole.is_faulty for whole in wholes):
        paragraph.lines = [[Run(" ".join([*map(symbols_of, wholes), number]).strip())]]
        return Picture(box.grown(2, wholes[0].size / 3), None, context.angle, "", [paragraph], False, is_formula=True)
    node = wholes[0].node if len(rows) == 1 else _aligned(rows)
    node = Node("numbered", number, (node,)) if number else node
    paragraph.lines = [[Run("".join(text_of_formula(node).split()), Style(formula=Formula(node)))]]
    paragraph.purpose, paragraph.box, paragraph.size = "formula", box, wholes[0].size
    return paragraph


def _aligned(rows: list[list[Atom]]) -> Node:
    """Lines up the rows at a relation that most of them have in one place. The others go on from its right."""
    size = rows[0][0].size
    relations = [term.x0 for terms in rows for term in terms if core_of(term.node).kind == "relation"]
    counts = [sum([abs(x - other) < _ALIGNED * size for other in relations]) for x in relations[:20]]
    if max(counts, default=0) < 2 and not (relations and all(terms[0].x0 > relations[0] for terms in rows[1:])):
        return table("gathered", [[formula_of(terms).node] for terms in rows])
    x = relations[counts.index(max(counts))] - _ALIGNED * size
    halves = [([term for term in terms if term.x0 < x], [term for term in terms if term.x0 >= x]) for terms in rows]
    return table("aligned", [[formula_of(half).node if half else EMPTY for half in pair] for pair in halves])
