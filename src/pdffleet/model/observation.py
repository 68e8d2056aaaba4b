"""The measured outcome of one source in a sample, which forecasts are made from."""

from typing import NamedTuple

from pdffleet.model.cost import Cost
from pdffleet.model.formats import Operation
from pdffleet.model.outcome import StoredFile

Product = tuple[StoredFile, ...]  # the files of one operation. Sources with the same bytes may share it


class Observation(NamedTuple):
    host: str
    lines: int = 1
    causes: tuple[tuple[str, int], ...] = ()  # each cause of failure, with its number of lines
    products: tuple[Product, ...] = ()
    page_count: int = 0
    retryable: bool = False
    attempts: int = 1
    cost: Cost | None = None  # None where it was done outside a sample
    operations: tuple[Operation, ...] = ()  # those that succeeded
