"""A stacked formula as one line of text: a fraction reads (a + b)/(2 c)."""

from msgspec.structs import replace

from pdffleet.convert.layout.lines import Line, Piece, line_of, pieces_of
from pdffleet.convert.marks import Box, Word
from pdffleet.model.page import Run

_HIGHEST, _LOWEST = 1.6, 1.8  # ems from a bar to the baselines of what it parts


def formula_line(pieces: list[Piece], bars: list[Box]) -> Line:
    """`pieces` are in the order of drawing, which typesetters keep the same as that of reading."""
    parts = [piece.words() for piece in pieces]
    for bar in bars:
        parts = _with_fraction_signs(parts, bar)
    lines = [line_of([piece], page_right_to_left=False) for words in parts for piece in pieces_of(words)]
    runs: list[Run] = []
    for line in lines:
        if runs and runs[-1].text[-1] not in "(/" and line.text[0] not in ")/":
            runs[-1].text += " "
        runs += line.runs
    box, spans = Box.around(pieces), [span for line in lines for span in line.spans]
    text, size = "".join([run.text for run in runs]), max([line.size for line in lines])
    return replace(lines[0], spans=spans, runs=runs, text=text, x0=box.x0, x1=box.x1, size=size)


def _with_fraction_signs(parts: list[list[Word]], bar: Box) -> list[list[Word]]:
    words = [word for part in parts for word in part]
    size = max([word.size for word in words])
    level = [word for word in words if bar.x0 < (word.x0 + word.x1) / 2 < bar.x1]
    over = [word for word in level if 0 < bar.top - word.y < _HIGHEST * size]
    under = [word for word in level if 0 < word.y - bar.top < _LOWEST * size]
    if not over or not under:
        return parts
    before = {over[0]: "(" * (len(over) > 1), under[0]: "/" + "(" * (len(under) > 1)}
    after = {over[-1]: ")" * (len(over) > 1), under[-1]: ")" * (len(under) > 1)}
    signed: list[list[Word]] = []
    for part in parts:
        signed.append([])
        for word in part:
            if sign := before.get(word):
                signed += [[word.sign(sign, word.x0, word.x0)], []]
            signed[-1].append(word)
            if sign := after.get(word):
                signed += [[word.sign(sign, word.x1, word.x1)], []]
    return [part for part in signed if part]
