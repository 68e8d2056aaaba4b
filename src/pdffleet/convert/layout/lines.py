"""Words into pieces (words set close together), and pieces into lines."""

import itertools
import re
from operator import attrgetter

from msgspec import Struct

from pdffleet.convert.content import RIGHT_TO_LEFT, Run, Table, mostly_right_to_left
from pdffleet.convert.layout import bidi
from pdffleet.convert.marks import Word
from pdffleet.convert.reading.characters import SOFT_HYPHEN, UNSPACED

# Distances are in ems.
_PIECE_GAP = 0.85  # about the narrowest gutter in print
_TAB_GAP = 2.0
_SPACE_GAP = 0.2
_ASCENT, _DESCENT = 0.72, 0.18

_NEEDS_CARE = re.compile(f"[{SOFT_HYPHEN}\u0590-\u1fff\u2e80-\U0010ffff]|f[il] ")
_left = attrgetter("x0")


class Piece(Struct, gc=False):
    """Words on one baseline with no wide gap between them, or a whole table."""

    words: list[Word]
    x0: float
    x1: float
    y: float
    size: float
    top: float
    bottom: float
    table: Table | None = None


class Line(Struct, gc=False):
    pieces: list[Piece]
    runs: list[Run]
    text: str
    x0: float
    x1: float
    y: float
    size: float
    first_word: float  # its width
    bold: bool
    right_to_left: bool = False


def pieces_of(words: list[Word]) -> list[Piece]:
    if len(words) < 2:
        return [_piece(words)] if words else []
    pieces, start = [], 0
    previous = words[0]
    for index in range(1, len(words)):
        word = words[index]
        size = word.size if word.size > previous.size else previous.size
        gap = word.x0 - previous.x1
        if not (-0.5 * size < gap < _PIECE_GAP * size and -0.55 * size < word.y - previous.y < 0.55 * size):
            if not _join_drop_cap(previous, word):
                pieces.append(_piece(words[start:index]))
                start = index
        previous = word
    pieces.append(_piece(words[start:]))
    return pieces


def _join_drop_cap(capital: Word, word: Word) -> bool:
    beside = -0.5 < (word.x0 - capital.x1) / word.size < 1 and 0 < capital.y - word.y < capital.size
    if beside and capital.size > 1.8 * word.size and len(capital.text) == 1 and capital.text.isupper():
        capital.y, capital.size, capital.x1, word.spaced = word.y, word.size, word.x0, False
        return True
    return False


def _piece(words: list[Word]) -> Piece:
    main = first = words[0]
    last = words[-1]
    if first.size != last.size or first.y != last.y or first.size != words[len(words) // 2].size:
        main = max(words, key=lambda word: len(word.text) * word.size**2)
    return Piece(
        words, first.x0, last.x1, main.y, main.size, main.y - _ASCENT * main.size, main.y + _DESCENT * main.size
    )


def rows_of(pieces: list[Piece]) -> list[list[Piece]]:
    """Groups neighbours in the given order that share a baseline."""
    rows: list[list[Piece]] = []
    for piece in pieces:
        if rows and not piece.table and not (first := rows[-1][0]).table:
            smaller, larger = sorted((piece.size, first.size))
            if abs(piece.y - first.y) < min(0.5 * larger, 0.8 * smaller):
                rows[-1].append(piece)
                continue
        rows.append([piece])
    return rows


def line_of(row: list[Piece], page_right_to_left: bool) -> Line:
    main = row[0]
    words = main.words
    if len(row) == 1 and (text := _plain_text(words)):
        style, first = words[0].style, words[0]
        return Line(row, [Run(text, style)], text, main.x0, main.x1, main.y, main.size, first.x1 - first.x0, style.bold)
    if len(row) > 1:
        row.sort(key=_left)
        main = max(row, key=lambda piece: piece.x1 - piece.x0)
        words = _without_overprints(row)
    spaces = _spaces(words)
    text = "".join([word.text for word in words])
    right_to_left = False
    if not text.isascii() and RIGHT_TO_LEFT.search(text):
        right_to_left = page_right_to_left or mostly_right_to_left(text)
        words, spaces = bidi.logical_order(words, spaces, right_to_left)
    runs = _runs(words, spaces, main)
    if right_to_left:
        bidi.face_brackets_inwards(runs)
    return Line(
        row,
        runs,
        runs[0].text if len(runs) == 1 else "".join([run.text for run in runs]),
        row[0].x0,
        max([piece.x1 for piece in row]),
        main.y,
        main.size,
        main.size if UNSPACED.match(words[0].text) else words[0].x1 - words[0].x0,
        all(run.style.bold for run in runs),
        right_to_left,
    )


def _plain_text(words: list[Word]) -> str | None:
    """Most lines are spaced Latin words in one setting, which need none of the care below."""
    first = words[0]
    style, y = first.style, first.y
    for word in words:
        if word.style is not style or word.y != y or not (word.spaced or word is first):
            return None
    text = " ".join([word.text for word in words])
    return None if _NEEDS_CARE.search(text) else text


def _without_overprints(row: list[Piece]) -> list[Word]:
    """Text printed twice, a hair apart, is how some programs make bold or a shadow."""
    words = [word for piece in row for word in piece.words]
    if all(left.x1 <= right.x0 for left, right in itertools.pairwise(row)):
        return words
    kept: list[Word] = []
    for word in sorted(words, key=_left):
        hair = 0.3 * min(word.size, word.x1 - word.x0)
        if not any(other.text.endswith(word.text) and abs(word.x1 - other.x1) < hair for other in kept[-2:]):
            kept.append(word)
    return kept


def _spaces(words: list[Word]) -> list[str]:
    """What stands to the left of each word."""
    spaces, previous = [""], words[0]
    for word in words[1:]:
        gap = (word.x0 - previous.x1) / word.size
        if gap > _TAB_GAP:
            spaces.append("\t")
        elif gap > _SPACE_GAP or gap < -1:
            spaces.append(" ")
        elif word.spaced:  # PDFium also puts spaces between ideographs, and breaks the line at a superscript
            tight = gap < 0.1 and (abs(word.y - previous.y) > 0.15 * word.size or UNSPACED.match(word.text))
            under_ligature = gap < 0.06 and previous.text.endswith(("fi", "fl"))
            spaces.append("" if tight or under_ligature else " ")
        else:
            spaces.append("")
        previous = word
    return spaces


def _runs(words: list[Word], spaces: list[str], main: Piece) -> list[Run]:
    runs: list[Run] = []
    parts: list[str] = []
    small, current = main.size * 0.87, None
    for word, space in zip(words, spaces, strict=True):
        style = word.style
        if word.size < small and not -0.08 < (rise := (main.y - word.y) / main.size) < 0.18:
            if len(word.text) <= 3 or main.x0 <= word.x0 <= main.x1:  # not small print that merely stands beside
                style = style._replace(shift=1 if rise > 0 else -1)
                if not space and parts and parts[-1][-1].isdigit() and word.text[0].isdigit() and style != current:
                    space = " "  # or a footnote mark would change the number in plain text
        if style is not current and style != current:
            if current is not None:
                runs.append(Run("".join(parts), current))
            parts, current = [], style
        parts.append(space + word.text)
    runs.append(Run("".join(parts), current or words[0].style))
    for run in runs:
        if SOFT_HYPHEN in run.text:  # only one that ends the line may be a mere break
            run.text = re.sub(f"{SOFT_HYPHEN}(?!$)" if run is runs[-1] else SOFT_HYPHEN, "-", run.text)
    return runs
