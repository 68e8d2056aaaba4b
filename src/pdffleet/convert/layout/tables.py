"""Tables, from a grid of rules or from short texts that line up. In doubt, there is no table."""

import bisect
import re
from collections import defaultdict
from operator import attrgetter

from msgspec.structs import astuple

from pdffleet.convert.content import Block, Cell, Table, paragraphs_in
from pdffleet.convert.layout import markers
from pdffleet.convert.layout.grids import Grid, Span, grids
from pdffleet.convert.layout.lines import Piece, line_of, pieces_of, rows_of
from pdffleet.convert.layout.paragraphs import Context, paragraphs_of
from pdffleet.convert.layout.roles import gather_lists
from pdffleet.convert.marks import Box, Word

_FIGURE = re.compile(r"[-+−(]?[$€£]?\d[\d.,/:%)-]*")
_MOST_WORDS_A_CELL = 150  # more than this is a frame around the page's text


def ruled_tables(words: list[Word], rules: list[Box], context: Context) -> tuple[list[Table], list[Word]]:
    """The tables, and the words that are in none."""
    tables = []
    for grid in grids(rules):
        x0, top, x1, bottom = astuple(grid.box)
        inside: list[Word] = []
        outside: list[Word] = []
        for word in words:
            within = top < word.y - word.size * 0.3 < bottom and x0 < (word.x0 + word.x1) / 2 < x1
            (inside if within else outside).append(word)
        if len(inside) > 2 and (table := _fill(grid, inside, context)):
            tables.append(table)
            words = outside
    return tables, words


def _fill(grid: Grid, words: list[Word], context: Context) -> Table | None:
    cover, xs, ys = grid.spans(), grid.xs, grid.ys
    held: defaultdict[Span, list[Word]] = defaultdict(list)
    for word in words:
        row, column = bisect.bisect(ys, word.y - word.size * 0.3), bisect.bisect(xs, (word.x0 + word.x1) / 2)
        held[cover[row - 1, column - 1]].append(word)
    used_rows, used_columns = sorted({span.row for span in held}), sorted({span.column for span in held})
    if len(used_rows) < 2 or len(used_columns) < 2 or len(held) < max(3, 0.2 * len(used_rows) * len(used_columns)):
        return None
    if max(map(len, held.values())) > _MOST_WORDS_A_CELL and len(held) < 8:
        return None

    by_row: defaultdict[int, list[Span]] = defaultdict(list)
    extents: dict[Span, tuple[int, int]] = {}
    for span in dict.fromkeys(cover.values()):  # rows and columns with nothing in them are dropped
        first_row = bisect.bisect_left(used_rows, span.row)
        height = bisect.bisect_left(used_rows, span.row + span.rows) - first_row
        width = bisect.bisect_left(used_columns, span.column + span.columns) - bisect.bisect_left(
            used_columns, span.column
        )
        if height and width:
            by_row[first_row].append(span)
            extents[span] = (width, height)
    spanned = {
        row + step for row, spans in by_row.items() for s in spans if extents[s][1] > 1 for step in range(extents[s][1])
    }

    rows = []
    for row, spans in sorted(by_row.items()):
        spans.sort(key=attrgetter("column"), reverse=context.right_to_left)
        contents = [rows_of(sorted(pieces_of(held.get(span, [])), key=attrgetter("y"))) for span in spans]
        for part in [contents] if row in spanned else _unruled_rows(contents):
            rows.append(
                [
                    Cell(
                        _cell_blocks(lines, context, (xs[span.column], xs[span.column + span.columns] - 4)),
                        *extents[span],
                    )
                    for span, lines in zip(spans, part, strict=True)
                ]
            )
    return _table(rows, grid.box)


Lines = list[list[Piece]]


def _unruled_rows(cells: list[Lines]) -> list[list[Lines]]:
    """Several rows between two rules show as cells with a figure on every line."""
    figures = [
        lines
        for lines in cells
        if len(lines) > 1
        and all(_FIGURE.fullmatch(line[-1].words[-1].text) and len(line[0].words) < 3 for line in lines)
    ]
    if sum(map(len, figures)) < 3:
        return [cells]
    starts = [line[0].top for line in max(figures, key=len)][1:]
    parts: list[list[Lines]] = [[[] for _ in cells] for _ in range(len(starts) + 1)]
    for column, lines in enumerate(cells):
        for line in lines:
            parts[bisect.bisect(starts, line[0].y)][column].append(line)
    return parts


def aligned_table(rows: Lines, start: int, context: Context) -> tuple[Table, int] | None:
    """The table that begins at `rows[start]`, and the row after it."""
    columns: list[tuple[float, float]] = []
    end = start
    while end < len(rows) and len(rows[end]) > 1:
        row = rows[end]
        widened = _united([*columns, *((piece.x0, piece.x1) for piece in row)])
        far = end > start and row[0].y - rows[end - 1][0].y > 3 * row[0].size
        if far or len(widened) < max(len(columns), 2):
            break
        columns, end = widened, end + 1
    body = rows[start:end]
    if len(body) < 3 or sum(map(len, body)) < 0.6 * len(body) * len(columns):
        return None
    firsts = [min(row, key=attrgetter("x0")).words for row in body]
    if all(len(words) == 1 and markers.is_marker(words[0].text) for words in firsts) and len(columns) < 4:
        return None
    lasts = [max(row, key=attrgetter("x0")).words for row in body]
    figures = sum(len(words) < 3 and bool(_FIGURE.fullmatch(words[-1].text)) for words in lasts)
    if len(columns) == 2 and figures < len(body) - 1:
        return None

    starts = [x0 for x0, _ in columns]
    cells = []
    for row in body:
        parts: Lines = [[] for _ in columns]
        for piece in row:
            parts[bisect.bisect(starts, piece.x0) - 1].append(piece)
        cells.append([Cell(_cell_blocks([part] if part else [], context)) for part in parts])
    box = Box(columns[0][0], body[0][0].top, columns[-1][1], body[-1][0].bottom)
    return _table([row[::-1] for row in cells] if context.right_to_left else cells, box), end


def _united(extents: list[tuple[float, float]]) -> list[tuple[float, float]]:
    united: list[tuple[float, float]] = []
    for x0, x1 in sorted(extents):
        if united and x0 <= united[-1][1]:
            united[-1] = (united[-1][0], max(united[-1][1], x1))
        else:
            united.append((x0, x1))
    return united


def _cell_blocks(rows: Lines, context: Context, margins: tuple[float, float] | None = None) -> list[Block]:
    lines = [line_of(row, context.right_to_left) for row in rows]
    blocks: list[Block] = [*paragraphs_of(lines, context, margins)]
    return gather_lists(blocks) if len(blocks) > 1 else blocks


def _table(rows: list[list[Cell]], box: Box) -> Table:
    def bold(row: list[Cell]) -> bool:
        return all(line[0].style.bold for cell in row for text in paragraphs_in(cell.blocks) for line in text.lines)

    if bold(rows[0]) and not bold(rows[-1]):
        for cell in rows[0]:
            cell.header = True
    return Table(rows, box)
