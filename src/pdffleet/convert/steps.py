"""Confines a failure to the page and the operations that caused it.

Each step is announced to the parent process. If this process crashes or times out, the parent repeats the request with
that step listed in `crashes`, and the step is skipped.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from pdffleet.convert.outputs import Output
from pdffleet.convert.pdfium.source import NotFetched
from pdffleet.errors import Failure, internal_error
from pdffleet.model.conversion import WHOLE_DOCUMENT, Request, Step

MOST_CRASHES_IN_A_ROW = 8  # after this many, the request's remaining pages are failed without being tried
_MOST_OPTIONAL_CRASHES = 2
_TRACEBACKS_KEPT = 3

Found = TypeVar("Found")


class Steps:
    def __init__(self, request: Request, send: Callable[[Step], None]) -> None:
        self.tracebacks: list[str] = []
        self._crashes = request.crashes
        self._send = send
        self._announced = Step(WHOLE_DOCUMENT, request.operations)
        (first, last), *others = request.page_ranges
        self._is_one_step = len(request.operations) == 1 and first == last and not others

    def skip_what_crashed(self, outputs: Sequence[Output], pages: Sequence[int]) -> None:
        """Marks as failed the pages that crashed or timed out in an earlier process."""
        for output in outputs if self._crashes else ():
            crashes = {each.step.page: each for each in self._crashes if output.operation in each.step.operations}
            if crash := crashes.get(WHOLE_DOCUMENT):
                output.fail(WHOLE_DOCUMENT, Failure(crash.code, crash.message))
            in_a_row, latest = 0, None
            for page in filter(output.is_open, pages):
                if crash := crashes.get(page, latest if in_a_row >= MOST_CRASHES_IN_A_ROW else None):
                    output.fail(page, Failure(crash.code, crash.message))
                in_a_row, latest = (in_a_row + 1, crash) if crash else (0, None)

    def optional(self, page: int, work: Callable[[], Found]) -> Found | None:
        """Runs work whose failure fails no operation. Returns None if the work hung or crashed an earlier process."""
        crashed = [each.step.page for each in self._crashes if not each.step.operations]
        if page in crashed or len(crashed) >= _MOST_OPTIONAL_CRASHES:
            return None
        self._send(Step(page, []))
        try:
            return work()
        finally:
            self._send(self._announced)

    @contextlib.contextmanager
    def step(self, page: int, outputs: Sequence[Output], check: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Runs a block, and fails the page for `outputs` if it raises. `check` raises if bytes were not fetched."""
        step = Step(page, [output.operation for output in outputs])
        if step != self._announced and not self._is_one_step:
            self._announced = step
            self._send(step)
        try:
            yield
            return
        except NotFetched:
            raise
        except Failure as error:
            failure = error
        except MemoryError:
            failure = Failure("convert_crash", "Converting this PDF ran out of memory; raise --convert-memory.")
        except Exception as error:
            failure, traceback = internal_error(error)
            self.tracebacks = [*self.tracebacks, traceback][:_TRACEBACKS_KEPT]
        check()
        for output in outputs:
            output.fail(page, failure)
