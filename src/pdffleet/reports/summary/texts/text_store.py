"""Keeps the text segments in step with the ledger. Child processes write the large ones while the job runs."""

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
CHILD_BYTES = 2_000_000  # a smaller segment is written faster than a child process starts
MOST_SEGMENTS = 120  # a search loads a file from each, so beyond this the small ones are merged
_MOST_CHILDREN = 8
_RESULTS_AT_ONCE = 2000  # results read per call while the job runs, so that the scheduler is not delayed


class _Segment(NamedTuple):
    keys: list[int]
    weight: int
    file_names: list[str]


class TextStore:
    """A summary's text segments. `outputs` is the job's folder, which differs from `folder` during an export."""

    def __init__(self, ledger: Ledger, folder: JobFolder, outputs: Path) -> None:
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
        self._running: dict[Future[bytes], segment.SegmentRequest] = {}
        self._last_result = reports.last_result(ledger)
        self._begun_at = self._written_at = time.monotonic()
        self._recall()
        self._has_earlier_segments = bool(self.segments)

    def file_names(self) -> set[str]:
        return {name for each in self.segments.values() for name in each.file_names}

    def follow(self) -> None:
        """Queues the new results of a running job, without waiting for any child process."""
        self._collect(most_running=len(self._running))
        if len(self._running) < self._children:
            last = min(self._last_result + _RESULTS_AT_ONCE, reports.last_result(self._ledger))
            self._take(reports.results(self._ledger, documents.BITS, (self._last_result + 1, last)))
            self._last_result = last

    def write_if_due(self) -> None:
        """Writes the queued texts at growing intervals, so the first are soon searchable and segments stay few."""
        if time.monotonic() - self._written_at > (self._written_at - self._begun_at) / 2:
            self._write_waiting(segment_count=1)

    def complete(self) -> None:
        """Brings the segments up to date, so that they hold the text of every line and nothing else."""
        self._collect(most_running=0)
        if self._has_earlier_segments:
            self._drop_outdated()
        self._take(reports.results(self._ledger, documents.BITS), may_wait=True)
        self.finish()

    def finish(self) -> None:
        """Writes the queued texts, and waits for the child processes."""
        self._write_waiting(segment_count=self._children)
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
                self._write_waiting(segment_count=1)
                if may_wait:
                    self._collect(most_running=self._children)

    def _write_waiting(self, segment_count: int) -> None:
        waiting, weight = self._waiting, self._waiting_weight
        if not waiting:
            return
        self._waiting, self._waiting_weight, self._written_at = [], 0, time.monotonic()
        segment_count = max(1, min(segment_count, weight // CHILD_BYTES, len(waiting)))
        for first in range(segment_count):
            request = segment.SegmentRequest(
                str(self._folder.summary), str(self._outputs), waiting[first::segment_count]
            )
            if weight < CHILD_BYTES:
                self._write_here(request)
            else:
                self._running[self._pool.submit(_write_in_a_child, request)] = request

    def _write_here(self, request: segment.SegmentRequest) -> None:
        try:
            self._note(segment.write(request))
        except BaseException:  # `complete` takes them again
            self._keys.difference_update(text.key for texts in request.documents for text in texts)
            self._weight -= sum(texts[0].weight for texts in request.documents)
            raise

    def _collect(self, most_running: int) -> None:
        """Collects segments until at most `most_running` remain.

        A failed child's work is redone here to raise its error.
        """
        while done := [future for future in self._running if future.done()] or (
            len(self._running) > most_running and wait(self._running, return_when=FIRST_COMPLETED).done
        ):
            for future in done:
                request = self._running.pop(future)
                try:
                    self._note(msgspec.json.decode(future.result(), type=segment.Head | None))
                except (OSError, ValueError):
                    self._write_here(request)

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


def _write_in_a_child(request: segment.SegmentRequest) -> bytes:
    with start_child(segment.__name__) as child:
        return child.communicate(msgspec.json.encode(request))[0]
