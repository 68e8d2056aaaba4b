"""Limits how far a workbook or a Parquet file may expand, since a few bytes of either can repeat a long value."""

import os

from pdffleet.errors import UsageError

# Work is counted in characters. Ordinary files expand to under 100 for each of their bytes.
ALWAYS_ALLOWED, ALLOWED_PER_BYTE = 20_000_000, 1000
CELL, LINK = 20, 100  # the fixed cost of each, in characters, on top of its text


class Budget:
    def __init__(self, path: str) -> None:
        self._path = path
        self.file_size = os.path.getsize(path)
        self.total = self._left = ALWAYS_ALLOWED + ALLOWED_PER_BYTE * self.file_size

    def spend(self, characters: int) -> None:
        self._left -= characters
        if self._left < 0:
            raise UsageError(
                f"{self._path} expands to more than the limit for a file of its size, {self.total:,} characters. "
                "Remove the values that it repeats, or save it as CSV."
            )

    def spend_on_row(self, sources: list[str], carried: object, split: str | None) -> None:
        """Charges for a row's entries before they are made. Each link is also charged for a copy of `carried`."""
        links = sum(1 + text.count(split) + text.count("\n") for text in sources) if split else len(sources)
        self.spend(size_of(sources) + links * (LINK + size_of(carried)))


def size_of(value: object) -> int:
    """Counts the characters in a value, however it is nested."""
    if isinstance(value, str | bytes):
        return len(value)
    if isinstance(value, dict):
        value = list(value.items())
    return sum(map(size_of, value)) if isinstance(value, list | tuple) else 1
