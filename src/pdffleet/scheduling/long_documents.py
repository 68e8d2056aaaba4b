"""Tracks one job's long documents. Each is split into runs of pages that any worker can take, and then joined."""

from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field

from msgspec.structs import replace

from pdffleet.model.formats import FORMATS, Operation
from pdffleet.model.outcome import Outcome, Result, Split
from pdffleet.model.task import Join, LongDocument, PageRun, Task

_RUNS_TO_GIVE_UP = 3  # if every page of the first runs to finish hung or crashed, the rest could take days
_TRACEBACKS_KEPT = 3


@dataclass
class _Progress:
    task: Task
    document: LongDocument
    download: Outcome
    runs: list[PageRun]
    finished: dict[int, Outcome]  # by first page
    outstanding: int = 0
    failure: Outcome | None = None
    results: list[Result] = field(default_factory=list)


class LongDocuments:
    def __init__(self) -> None:
        self.waiting: deque[Task] = deque()
        self.settled: list[Outcome] = []
        self._open: dict[int, _Progress] = {}

    def __len__(self) -> int:
        return len(self._open)

    def pages(self) -> tuple[int, int]:
        """Returns the number of pages that are done and the total, over all open long documents."""
        runs = [(run.length, run.first in each.finished) for each in self._open.values() for run in each.runs]
        return sum(length for length, is_done in runs if is_done), sum(length for length, _ in runs)

    def runs_left(self) -> int:
        return sum(each.outstanding for each in self._open.values())

    def add(self, task: Task, split: Split, finished: list[Outcome]) -> None:
        """Queues a document's runs, except the `finished` ones, which were done before the job was interrupted."""
        split.download.spent += task.intermediate_files
        task = Task(task.id, task.source, "", split.operations)
        done = {outcome.run.first: outcome for outcome in finished if outcome.run}
        progress = self._open[task.id] = _Progress(task, split.runs[0].document, split.download, split.runs, done)
        todo = [replace(task, stage=run) for run in split.runs if run.first not in done]
        progress.outstanding = len(todo)
        self.waiting += todo
        if not todo:
            self._join(progress)

    def finish(self, task: Task, outcome: Outcome) -> None:
        progress = self._open[task.id]
        if isinstance(task.stage, Join):
            joined = {result.operation: result for result in outcome.results}
            self._settle(progress, outcome, [joined.get(result.operation, result) for result in progress.results])
            return
        progress.outstanding -= 1
        if outcome.run:
            progress.finished[outcome.run.first] = outcome
            self.settled.append(outcome)
            if len(progress.finished) == _RUNS_TO_GIVE_UP:
                self._abandon(progress, _hopeless_operations(list(progress.finished.values())))
        else:
            progress.failure = outcome
            self._abandon(progress, progress.task.operations)
        if progress.outstanding:
            return
        if progress.failure:  # the finished runs are kept for a retry
            failure, outcome = progress.failure, progress.download
            outcome.results += [replace(failure.results[0], operation=name) for name in progress.task.operations]
            outcome.retryable, outcome.tracebacks = failure.retryable, failure.tracebacks
            outcome.spent.append(progress.document.pdf)
            self.settled.append(outcome)
            del self._open[task.id]
        else:
            self._join(progress)

    def _abandon(self, progress: _Progress, operations: Collection[Operation]) -> None:
        for task in [self.waiting.popleft() for _ in range(len(self.waiting) if operations else 0)]:
            if task.id != progress.task.id:
                self.waiting.append(task)
            elif left := tuple(name for name in task.operations if name not in operations):
                self.waiting.append(replace(task, operations=left))
            else:
                progress.outstanding -= 1

    def _join(self, progress: _Progress) -> None:
        runs = [outcome for _, outcome in sorted(progress.finished.items())]
        for operation in progress.task.operations:
            parts = [result for run in runs for result in run.results if result.operation == operation]
            was_abandoned = len(parts) < len(progress.runs)
            progress.results.append(Result.combine([part for part in parts if part.error] if was_abandoned else parts))
        unwritten = [each for each in progress.results if not each.error and not FORMATS[each.operation].is_image]
        if not unwritten:
            self._settle(progress, Outcome(progress.task.id, []), progress.results)
            return
        failed_pages = {result.operation: result.failed_pages for result in unwritten}
        join = Join(progress.document, _page_models(runs), failed_pages)
        self.waiting.appendleft(replace(progress.task, operations=tuple(failed_pages), stage=join))

    def _settle(self, progress: _Progress, last: Outcome, results: list[Result]) -> None:
        runs, document = list(progress.finished.values()), progress.document
        results = [*progress.download.results, *results]
        outcome = replace(progress.download, results=results, retryable=last.retryable, document_key=document.key)
        outcome.tracebacks = [text for each in (last, *runs) for text in each.tracebacks][:_TRACEBACKS_KEPT]
        outcome.cost = sum((each.cost for each in (last, *runs)), outcome.cost)
        outcome.spent = [*outcome.spent, document.pdf, *_page_models(runs)]
        self.settled.append(outcome)
        del self._open[outcome.task]


def _hopeless_operations(runs: list[Outcome]) -> set[Operation]:
    results = [result for run in runs for result in run.results]
    return {result.operation for result in results} - {
        result.operation for result in results if result.error not in ("convert_timeout", "convert_crash")
    }


def _page_models(runs: list[Outcome]) -> tuple[str, ...]:
    return tuple(run.page_models.name for run in runs if run.page_models)
