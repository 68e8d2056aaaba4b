"""Builds the block for a display: a formula if all of it was parsed, or else a picture labelled with its symbols."""

import itertools
from collections.abc import Iterator

from msgspec.structs import replace

from pdffleet.convert.layout.blocks.paragraphs import Context, paragraph_of_lines
from pdffleet.convert.layout.displays.lines import Line, indexes_of, is_among
from pdffleet.convert.layout.drafts import Block, Paragraph, Picture, paragraphs_in
from pdffleet.convert.layout.lines import line_of, spans_in
from pdffleet.convert.marks import Box, FormulaSpan
from pdffleet.convert.maths.atoms import Atom
from pdffleet.convert.maths.page import PageMaths
from pdffleet.convert.maths.parsing import formula_of
from pdffleet.convert.maths.spans import as_word, symbols_of
from pdffleet.model.content.formula import EMPTY, Node, core_of, table
from pdffleet.model.content.page import Run, Style

# In ems.
_TIGHTEST_LINES = 0.8  # from baseline to baseline. Closer rows are parts of a structure that was not parsed
_ALIGNED = 0.08
_MARGIN = 0.3  # around a picture

_MOST_TRIED = 20  # relations to try as the alignment point of the lines


def block_of(lines: list[Line], maths: PageMaths, context: Context) -> Paragraph | Picture:
    printed = [line_of(line.segments, page_right_to_left=False) for line in lines]
    paragraph = paragraph_of_lines(printed, [False] * len(printed), context)
    if not (rows := [line.terms for line in lines if line.terms]):
        return paragraph
    number = next((line.number for line in lines if line.number), "")
    box = Box.around([*[line.box for line in lines], *[segment for line in lines for segment in line.segments]])
    wholes = list(map(maths.checked, rows))
    glyphs = {index for whole in wholes for index in whole.glyphs}
    others = [span for line in lines if not (line.terms or line.number) for span in spans_in(line.segments)]
    others = [span for span in others if not is_among(span, glyphs)]
    spans = {span for line in lines for span in spans_in(line.segments)}.difference(others)
    own = {index for span in spans for index in indexes_of(span)}
    if not glyphs <= own or len(glyphs) < sum([len(set(whole.glyphs)) for whole in wholes]):
        return paragraph  # otherwise some glyphs would be output twice
    left_over = [span.text for span in others]
    overlap = any(itertools.starmap(_overlap, itertools.pairwise(wholes)))
    if left_over or overlap or any(whole.is_faulty for whole in wholes):
        paragraph.lines = [[Run(" ".join([*map(symbols_of, wholes), *left_over, number]).strip())]]
        margin = _MARGIN * wholes[0].size
        return Picture(box.grown(margin, margin), None, context.angle, "", [paragraph], False, is_formula=True)
    node = wholes[0].node if len(rows) == 1 else _aligned(rows)
    formula = as_word(Node("numbered", number, (node,)) if number else node)
    paragraph.lines = [[Run(formula.text, Style(formula=formula))]]
    paragraph.purpose, paragraph.box, paragraph.size = "formula", box, wholes[0].size
    return paragraph


def _overlap(above: Atom, below: Atom) -> bool:
    """Returns whether two lines are too close, or one reaches past the other's baseline, as a shared brace would."""
    return below.y - above.y < _TIGHTEST_LINES * below.size or above.bottom > below.y or below.top < above.y


def _aligned(rows: list[list[Atom]]) -> Node:
    """Returns the rows as one table, aligned at a relation that they share or that the later rows continue from."""
    slack = _ALIGNED * rows[0][0].size
    relations = [term.x0 for terms in rows for term in terms if core_of(term.node).kind == "relation"]
    counts = [sum([abs(x - other) < slack for other in relations]) for x in relations[:_MOST_TRIED]]
    if max(counts, default=0) < 2 and not (relations and all(terms[0].x0 > relations[0] for terms in rows[1:])):
        return table("gathered", [[formula_of(terms).node] for terms in rows])
    x = relations[counts.index(max(counts))] - slack
    halves = [([term for term in terms if term.x0 < x], [term for term in terms if term.x0 >= x]) for terms in rows]
    return table("aligned", [[formula_of(half).node if half else EMPTY for half in pair] for pair in halves])


def release_changed_formulas(blocks: list[Block]) -> None:
    """Turns each formula that layout has split or joined to a word into plain text, as its tree no longer matches."""
    for run in [run for paragraph in paragraphs_in(blocks) for line in paragraph.lines for run in line]:
        if run.style.formula and run.text.strip() != run.style.formula.text:
            run.style = replace(run.style, formula=None)


def with_unparsed_as_pictures(blocks: list[Block], angle: int) -> Iterator[Block]:
    """Yields each block, followed by a picture of each inline formula in it that could not be parsed."""
    for block in blocks:
        yield block
        lines = [line for each in paragraphs_in([block]) if each.purpose != "formula" for line in each.printed]
        for span in [span for line in lines for span in line.spans]:
            if type(span) is FormulaSpan and not span.style.formula:
                yield Picture(span.box.grown(1, 1), None, angle, "", [], is_backdrop=False)
