"""Evaluates what a workbook does not store: the targets of =HYPERLINK(), and formulas saved without a result."""

import bisect
import functools
import itertools
import math
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from pdffleet.inputs.lists.budget import CELL, Budget, size_of
from pdffleet.inputs.lists.cells import Hyperlink, shown
from pdffleet.inputs.lists.spelling import is_link
from pdffleet.inputs.workbooks import functions, numbers, syntax
from pdffleet.inputs.workbooks.functions import UnknownValue
from pdffleet.inputs.workbooks.package import Cell, Formula, NoSuchSheet, SheetRow, Value, linked
from pdffleet.inputs.workbooks.syntax import Call, Name, Node, Reference

MOST_SHEETS, MOST_HELD_CELLS = 20, 2_000_000  # limits on what formulas may refer to outside their own row
_DEEPEST = 200  # nested calls and references; Python's own stack holds 1,000 frames
_LARGEST_RANGE = 1000  # cells
_HYPERLINK = re.compile(r"(?i)HYPERLINK\s*\(")
_TOO_DEEP = "it is nested too deeply"
_ROW_SIZE = 5  # a row's memory overhead, in cells


class Book(Protocol):
    calendar: numbers.Calendar
    has_booleans: bool  # if False, they are the numbers 1 and 0
    names: dict[tuple[str, str], str]  # each defined name's formula, by lower-case sheet ("" for all) and name

    def stored_rows(self, sheet: str) -> Iterator[SheetRow]:
        """Yields the rows of a sheet, whose name is in lower case, as the file has them. Raises NoSuchSheet."""


class _Origin(NamedTuple):
    """The cell whose formula is being evaluated."""

    sheet: str
    row: SheetRow
    column: int
    formula: Formula
    depth: int = 0


class Formulas:
    def __init__(self, book: Book, budget: Budget) -> None:
        self._book, self._budget = book, budget
        self._sheets: dict[str, tuple[list[SheetRow], Iterator[SheetRow] | None]] = {}  # rows read, and the rest
        self._held_cells = 0
        self._parse: Callable[[str], Node] = functools.lru_cache(maxsize=64)(self._parse_uncached)

    def cells(self, sheet: str, row: SheetRow) -> list[Cell]:
        """Returns a row's cells, with the links and results of its formulas."""
        cells = list(row.cells)
        for column, formula in row.formulas.items():
            self._budget.spend(len(formula.text))
            is_hyperlink = bool(_HYPERLINK.search(formula.text))
            if is_hyperlink or formula.is_stale:
                cells[column] = self._cell(_Origin(sheet.casefold(), row, column, formula), is_hyperlink)
        return cells

    def _cell(self, origin: _Origin, is_hyperlink: bool) -> Cell:
        label, problem, shows_link = str(shown(origin.row.cells[origin.column])), "", False
        try:
            label = self._label(origin) if origin.formula.is_stale else label
        except UnknownValue as error:
            problem = str(error)
        if is_hyperlink:
            try:
                shows_link = not _hides_link(tree := self._parse(origin.formula.text)) and bool(label)
                if target := label if shows_link and is_link(label) else self._target(tree, origin):
                    return linked(label, [target])
            except (UnknownValue, RecursionError) as error:
                problem = "" if shows_link else _reason(error)
        return Hyperlink(label, (), problem) if problem else label

    def _label(self, origin: _Origin) -> str:
        if not isinstance(value := self._result(origin), float):
            return functions.text(value)
        if math.isnan(value):  # an error that was saved, such as #N/A
            return str(shown(origin.row.cells[origin.column]))
        self._budget.spend(numbers.FORMAT_COST * len(origin.formula.code))
        return numbers.formatted(repr(value), origin.formula.code, self._book.calendar)

    def _target(self, node: Node, origin: _Origin) -> str | None:
        """Returns the link that a formula opens, or None if it gives no link, as when IF chooses plain text."""
        if not isinstance(node, Call):
            return None
        if (branch := self._branch(node, origin)) is not None:
            return self._target(branch, origin)
        if node.name == "HYPERLINK" and node.arguments:
            if not (target := functions.text(self._evaluate(node.arguments[0], origin))):
                raise UnknownValue("its link is empty")
            return target
        if _hides_link(node):
            raise UnknownValue(f"it uses HYPERLINK within {node.name[:40]}")
        return None

    def _result(self, origin: _Origin) -> Value:
        """Returns a formula's value. A stale formula is evaluated once, and its result is cached."""
        row, column, formula = origin.row, origin.column, origin.formula
        if formula.is_stale and column not in row.results:
            row.results[column] = UnknownValue("it refers to itself")
            try:
                value = self._evaluate(self._parse(formula.text), origin)
                row.results[column] = 0.0 if value is None else value
            except (UnknownValue, RecursionError) as error:
                row.results[column] = _stored(row, column) if formula.has_result else UnknownValue(_reason(error))
        result = row.results[column] if formula.is_stale else _stored(row, column)
        if isinstance(result, Exception):
            raise UnknownValue(str(result))
        return result

    def _parse_uncached(self, formula: str) -> Node:
        self._budget.spend(CELL * len(formula) // 4)  # a token has about four characters
        return syntax.parse(formula)

    def _branch(self, call: Call, origin: _Origin) -> Node | None:
        """Returns the argument that IF, IFERROR, IFNA or brackets select, or None for any other call."""
        match call:
            case Call("IF", (condition, then, *otherwise)) if len(otherwise) < 2:
                return then if functions.number(self._evaluate(condition, origin)) else (*otherwise, False)[0]
            case Call("IFERROR" | "IFNA", (value, _)) | Call("(", (value,)):  # errors raise UnknownValue anyway
                return value
        return None

    def _evaluate(self, node: Node, origin: _Origin) -> Value:
        if (origin := origin._replace(depth=origin.depth + 1)).depth > _DEEPEST:
            raise UnknownValue(_TOO_DEEP)
        value: Value
        if isinstance(node, Reference):
            value, *others = self._range(node, origin)
            if others:
                raise UnknownValue("it uses a range where one value is needed")
        elif isinstance(node, Name):
            names, key = self._book.names, node.text.casefold()
            if not (text := names.get((origin.sheet, key)) or names.get(("", key))):
                raise UnknownValue(f"it uses {node.text[:40]}")
            from_a1 = Formula(text, down=origin.row.number - 1, right=origin.column)  # names are relative to A1
            value = self._evaluate(self._parse(text), origin._replace(formula=from_a1))
        elif not isinstance(node, Call):
            value = node
        elif (branch := self._branch(node, origin)) is not None:
            value = self._evaluate(branch, origin)
        elif node.name == "HYPERLINK" and node.arguments:
            value = self._evaluate(node.arguments[-1], origin)
        elif node.name not in functions.NAMES:
            raise UnknownValue(f"it uses {node.name[:40]}")
        else:
            values: list[Value] = []
            for argument in node.arguments:
                if isinstance(argument, Reference) and node.name in functions.TAKE_RANGES:
                    values += self._range(argument, origin)
                else:
                    values.append(self._evaluate(argument, origin))
            value = functions.call(node.name, values, self._book.calendar)
        self._budget.spend(CELL + size_of(value))
        return float(value) if isinstance(value, bool) and not self._book.has_booleans else value

    def _range(self, reference: Reference, origin: _Origin) -> list[Value]:
        sheet, shift = (reference.sheet or origin.sheet).casefold(), (origin.formula.down, origin.formula.right)
        (top, left), (bottom, right) = syntax.place(reference.first, *shift), syntax.place(reference.last, *shift)
        rows, columns = range(top, bottom + 1), range(left, right + 1)
        if top < 1 or left < 0 or not 0 < len(rows) * len(columns) <= _LARGEST_RANGE:
            raise UnknownValue(f"it refers to no cells, or to more than the limit of {_LARGEST_RANGE:,}")
        self._budget.spend(CELL * len(rows) * len(columns))
        values: list[Value] = []
        for number in rows:
            row = origin.row if (sheet, number) == (origin.sheet, origin.row.number) else self._row(sheet, number)
            for column in columns:
                value = _stored(row, column)
                if formula := row.formulas.get(column):
                    value = self._result(_Origin(sheet, row, column, formula, origin.depth + 1))
                if isinstance(value, float) and math.isnan(value):
                    raise UnknownValue("it refers to a cell that holds an error")
                values.append(value)
        return values

    def _row(self, sheet: str, number: int) -> SheetRow:
        """Returns a row of any sheet. The sheet is read a second time, and cached down to the last row referred to."""
        if sheet not in self._sheets:
            if len(self._sheets) == MOST_SHEETS:
                raise UnknownValue(f"formulas refer to more than the limit of {MOST_SHEETS} sheets")
            rest = self._book.stored_rows(sheet)
            try:
                self._sheets[sheet] = [], itertools.chain(list(itertools.islice(rest, 1)), rest)
            except NoSuchSheet:
                self._sheets[sheet] = [], None
        rows, unread = self._sheets[sheet]
        if unread is None:
            raise UnknownValue("it refers to a sheet that is not in this workbook")
        while not rows or rows[-1].number + rows[-1].repeats <= number:
            if self._held_cells > MOST_HELD_CELLS:
                raise UnknownValue(f"formulas refer to rows with more than the limit of {MOST_HELD_CELLS:,} cells")
            if not (row := next(unread, None)):
                break
            self._held_cells += _ROW_SIZE + len(row.cells)
            self._budget.spend(CELL * (_ROW_SIZE + len(row.cells)) + size_of(row.cells))
            if row.cells:
                if rows and row.number <= rows[-1].number:
                    raise ValueError("its rows are out of order")
                rows.append(row)
        at = bisect.bisect(rows, number, key=lambda row: row.number) - 1
        return rows[at] if at >= 0 and number < rows[at].number + rows[at].repeats else SheetRow(number)


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, UnknownValue) else _TOO_DEEP


def _stored(row: SheetRow, column: int) -> Value:
    if column in row.values:
        return row.values[column]
    text = str(shown(row.cells[column])) if column < len(row.cells) else ""
    return text or ("" if column in row.formulas else None)


def _hides_link(node: Node) -> bool:
    """Returns whether a formula may show something other than its link."""
    if not isinstance(node, Call):
        return False
    has_label = node.name == "HYPERLINK" and node.arguments[:1] != node.arguments[-1:]
    return has_label or any(map(_hides_link, node.arguments))
