"""Carries a list from the caller's thread to a job's thread, and the job's rows back."""

import itertools
import threading
from collections import deque
from collections.abc import Iterator

from pdffleet.api.row import Row

MOST_ROWS_WAITING = 1000  # bounds memory: with this many unread, the job waits for its reader
_ITEMS_AT_A_TIME = 1000
_WAKE_SECONDS = 0.5  # on Windows, Ctrl-C does not end a wait


class Stopped(BaseException):
    """An exception that unwinds the job's thread, as Ctrl-C would."""


class Handoff:
    """The channel between a stream's caller and the thread that runs its job."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._items: list[object] | None = None
        self._wants_items = False
        self._rows: deque[Row] = deque()
        self._is_planned = False
        self._is_paused = True
        self._is_stopped = False
        self._is_over = False
        self._error: BaseException | None = None

    # The job's side.

    def items(self) -> Iterator[object]:
        while True:
            with self._changed:
                self._wants_items = True
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._items is not None or self._is_stopped)
                self.raise_if_stopped()
                items, self._items = self._items, None
            if not items:
                return
            yield from items

    def raise_if_stopped(self) -> None:
        if self._is_stopped:
            raise Stopped

    def wait_for_reader(self) -> None:
        """Blocks while the stream is paused. The first call also signals that the job has been planned."""
        with self._changed:
            self._is_planned = True
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._is_paused or self._is_stopped)
            self.raise_if_stopped()

    def put(self, row: Row) -> None:
        with self._changed:
            if len(self._rows) >= MOST_ROWS_WAITING:  # wait until half are read: waking for each row is slow
                self._changed.wait_for(lambda: len(self._rows) <= MOST_ROWS_WAITING // 2 or self._is_stopped)
            self.raise_if_stopped()
            self._rows.append(row)
            self._changed.notify_all()

    def end(self, error: BaseException | None) -> None:
        with self._changed:
            self._is_over, self._error = True, error
            self._changed.notify_all()

    # The caller's side.

    def supply(self, items: Iterator[object]) -> None:
        """Feeds `items` to the job until it is planned. They are read in this thread, as a database cursor requires."""
        while True:
            with self._changed:
                while not (self._wants_items or self._is_planned or self._is_over):
                    self._changed.wait(_WAKE_SECONDS)
                if not self._wants_items:
                    self._raise_job_error()
                    return
            batch = list(itertools.islice(items, _ITEMS_AT_A_TIME))
            with self._changed:
                self._items, self._wants_items = batch, False
                self._changed.notify_all()

    def take(self) -> Row | None:
        """Waits for the next row and returns it, or returns None after the last row."""
        with self._changed:
            if self._is_paused or len(self._rows) == MOST_ROWS_WAITING // 2 + 1:
                self._is_paused = False
                self._changed.notify_all()
            while not (self._rows or self._is_over or self._is_stopped):
                self._changed.wait(_WAKE_SECONDS)
            if self._rows:
                return self._rows.popleft()
            self._raise_job_error()
            return None

    def pause(self) -> None:
        """Pauses the job until the next `take`."""
        self._is_paused = True

    def stop(self) -> None:
        with self._changed:
            self._is_stopped = True
            self._rows.clear()
            self._changed.notify_all()

    def _raise_job_error(self) -> None:
        error, self._error = self._error, None
        if error and not self._is_stopped:
            raise error
