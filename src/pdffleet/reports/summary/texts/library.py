"""Keeps the segments in step with the ledger. Large ones are written by child processes, beside the job."""

import contextlib
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import NamedTuple

import msgspec

import pdffleet
from pdffleet.children import start_child
from pdffleet.reports.summary import files
from pdffleet.reports.summary.texts import documents, segment
from pdffleet.reports.summary.texts.documents import Text
from pdffleet.sandbox import usable_cores
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.ledger import reports
from pdffleet.store.ledger.ledger import Ledger

JOB_BYTES = 1_000_000_000  # of plain text: beyond this, a corpus needs a search engine
SEGMENT_BYTES = 16_000_000  # which bounds a child's memory
CHILD_BYTES = 2_000_000  # less than this is written sooner than a child starts
MOST_SEGMENTS = 120  # a search loads a file from each, so beyond this the small ones are merged
_MOST_CHILDREN = 8
_RESULTS_AT_ONCE = 2000  # that a running job looks at, so that its scheduler is not kept waiting


class _Segment(NamedTuple):
    keys: list[int]
    weight: int
    file_names: list[str]


class Library:
    def __init__(self, ledger: Ledger, folder: JobFolder, outputs: Path) -> None:
        """`outputs` is the job's folder, which is not the summary's own in an export."""
        self.segments: dict[str, _Segment] = {}
        self._ledger = ledger
        self._folder = folder
        self._outputs = outputs
        self._keys: set[int] = set()  # that are in a segment, or on their way into one
        self._weight = 0  # of those
        self._waiting: list[list[Text]] = []
        self._waiting_weight = 0
        self._children = min(usable_cores(), _MOST_CHILDREN)
        self._pool = ThreadPoolExecutor(self._children)
        self._running: dict[Future[bytes], segment.Order] = {}
        self._last_result = reports.last_result(ledger)
        self._begun_at = self._written_at = time.monotonic()
        self._recall()
        self._has_earlier_segments = bool(self.segments)

    def file_names(self) -> set[str]:
        return {name for each in self.segments.values() for name in each.file_names}

    def follow(self) -> None:
        """Takes the results of a running job that are new. It never waits for a child."""
        self._collect(most_running=len(self._running))
        if len(self._running) < self._children:
            last = min(self._last_result + _RESULTS_AT_ONCE, reports.last_result(self._ledger))
            self._take(reports.results(self._ledger, documents.BITS, (self._last_result + 1, last)))
            self._last_result = last

    def write_if_due(self) -> None:
        """The pauses grow with the run, so its first texts can soon be searched, and a long run has few segments."""
        if time.monotonic() - self._written_at > (self._written_at - self._begun_at) / 2:
            self._write_waiting(pieces=1)

    def complete(self) -> None:
        """Covers the text of every line, and of nothing else."""
        self._collect(most_running=0)
        if self._has_earlier_segments:
            self._drop_outdated()
        self._take(reports.results(self._ledger, documents.BITS), may_wait=True)
        self.finish()

    def finish(self) -> None:
        """Writes what has been taken."""
        self._write_waiting(pieces=self._children)
        self._collect(most_running=0)

    def _take(self, results: reports.ResultRows, may_wait: bool = False) -> None:
        for found in documents.among(results):
            if self._weight >= JOB_BYTES:
                return
            if texts := [text for text in found if text.key not in self._keys]:
                self._keys.update(text.key for text in texts)
                self._waiting.append(texts)
                self._weight += texts[0].weight
                self._waiting_weight += texts[0].weight
            if self._waiting_weight >= SEGMENT_BYTES:
                self._write_waiting(pieces=1)
                if may_wait:
                    self._collect(most_running=self._children)

    def _write_waiting(self, pieces: int) -> None:
        waiting, weight = self._waiting, self._waiting_weight
        if not waiting:
            return
        self._waiting, self._waiting_weight, self._written_at = [], 0, time.monotonic()
        pieces = max(1, min(pieces, weight // CHILD_BYTES, len(waiting)))
        for first in range(pieces):
            order = segment.Order(str(self._folder.summary), str(self._outputs), waiting[first::pieces])
            if weight < CHILD_BYTES:
                self._write_here(order)
            else:
                self._running[self._pool.submit(_write_in_a_child, order)] = order

    def _write_here(self, order: segment.Order) -> None:
        try:
            self._note(segment.write(order))
        except BaseException:  # `complete` takes them again
            self._keys.difference_update(text.key for texts in order.documents for text in texts)
            self._weight -= sum(texts[0].weight for texts in order.documents)
            raise

    def _collect(self, most_running: int) -> None:
        """Where a child has failed, its work is done here, so that the cause is told."""
        while done := [future for future in self._running if future.done()] or (
            len(self._running) > most_running and wait(self._running, return_when=FIRST_COMPLETED).done
        ):
            for future in done:
                order = self._running.pop(future)
                try:
                    self._note(msgspec.json.decode(future.result(), type=segment.Head | None))
                except (OSError, ValueError):
                    self._write_here(order)

    def _note(self, head: segment.Head | None) -> None:
        if head:
            keys = [key for document in head.documents for key in document.keys]
            self.segments[head.name] = _Segment(keys, head.weight, head.file_names)

    def _recall(self) -> None:
        present = {path.name for path in files.beside(self._folder)}
        for name in sorted(name for name in present if name.startswith("segment-")):
            with contextlib.suppress(OSError, ValueError):
                head = files.get_data(self._folder, name, segment.Head)
                if head.version == pdffleet.__version__ and present.issuperset(head.file_names):
                    self._note(head)
        self._count_segments()

    def _drop_outdated(self) -> None:
        """Drops each segment that holds a text which has left the job, since the summary may be published."""
        unused = set(self._keys)
        for texts in documents.among(reports.results(self._ledger, documents.BITS)):
            unused.difference_update(text.key for text in texts)
            if not unused:
                break
        least_weight = SEGMENT_BYTES // 2 if len(self.segments) > MOST_SEGMENTS else 0
        self.segments = {
            name: each
            for name, each in self.segments.items()
            if unused.isdisjoint(each.keys) and each.weight >= least_weight
        }
        self._waiting, self._waiting_weight = [], 0
        self._count_segments()

    def _count_segments(self) -> None:
        self._keys = {key for each in self.segments.values() for key in each.keys}
        self._weight = sum(each.weight for each in self.segments.values())


def _write_in_a_child(order: segment.Order) -> bytes:
    with start_child(segment.__name__) as child:
        return child.communicate(msgspec.json.encode(order))[0]
