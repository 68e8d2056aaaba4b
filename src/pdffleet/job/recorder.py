"""Puts an engine's outcomes in the ledger, and keeps the count of lines."""

from pathlib import Path

from pdffleet.errors import ERROR_LOG
from pdffleet.executors.contract import Listener
from pdffleet.job.delivery import Delivery
from pdffleet.model.outcome import Outcome, StoredFile
from pdffleet.options import catalogue
from pdffleet.options.parts import Options
from pdffleet.redaction import redact_text
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.ledger import reports
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.sinks.folder import FolderSink, FolderStash

ERROR_LOG_BYTES = 500_000  # and as much again in errors.log.1


class Recorder:
    def __init__(
        self, ledger: Ledger, folder: JobFolder, options: Options, listener: Listener, delivery: Delivery
    ) -> None:
        self.not_redone = 0
        self._ledger = ledger
        self._folder = folder
        self._options = options
        self._listener = listener
        self._delivery = delivery
        self._files = FolderSink(folder.root)
        self._stash = FolderStash(folder.stash)
        self._done = self._failed = self._total = 0
        self._unannounced: dict[str, tuple[StoredFile, set[int]]] = {}  # by shard: one of its members, and its tasks

    def begin(self) -> None:
        """Once the work has been planned."""
        self._done, self._failed, self._total = reports.progress(self._ledger)
        self([])
        if self._done:
            self._listener.finished(self._ledger, None)

    def __call__(self, outcomes: list[Outcome], made_with: Options | None = None) -> None:
        for outcome in outcomes:
            if outcome.tracebacks and not outcome.run:
                self._log(outcome)
        if made_with and (remedied := catalogue.remedied(made_with, self._options)):
            for outcome in outcomes:  # these stay undone
                outcome.results = [result for result in outcome.results if result.error not in remedied]
        options = (made_with or self._options).convert
        for batch in self._delivery.batches(outcomes):
            recorded = self._ledger.record(batch, catalogue.recipes(options), options.ocr_mode, self._files.checksum_of)
            self._done += recorded.done
            self._failed += recorded.failed
            self.not_redone += recorded.not_redone
        for name in (name for outcome in outcomes for name in outcome.spent):
            self._stash.discard(name)
        self._listener.progress(self._done, self._failed, self._total)
        self._announce([outcome for outcome in outcomes if not outcome.run])

    def _announce(self, outcomes: list[Outcome]) -> None:
        """The listener may hand out these tasks' rows at once, so one whose shard is yet to move waits for that."""
        will_move = self._delivery.packer.will_ship
        for outcome in outcomes:
            for file in filter(will_move, (file for result in outcome.results for file in result.outputs)):
                self._unannounced.setdefault(file.container, (file, set()))[1].add(outcome.task)
        tasks = {outcome.task for outcome in outcomes}
        for shard in [shard for shard, (member, _) in self._unannounced.items() if not will_move(member)]:
            tasks |= self._unannounced.pop(shard)[1]
        for _, waiting in self._unannounced.values():
            tasks = tasks - waiting
        if tasks:
            self._listener.finished(self._ledger, tasks)

    def _log(self, outcome: Outcome) -> None:
        source = reports.source_of(self._ledger, outcome.task)
        _append(self._folder.root / ERROR_LOG, redact_text("\n".join([source, *outcome.tracebacks]), source))
        for result in outcome.results:  # a worker does not know what the job's folder is called
            if result.error == "internal_error" and result.message:
                result.message = result.message.replace(ERROR_LOG, self._folder.relative(ERROR_LOG))


def _append(path: Path, text: str) -> None:
    import logging.handlers  # few jobs need it

    log = logging.handlers.RotatingFileHandler(path, "a", ERROR_LOG_BYTES, 1, "utf-8", errors="replace")
    log.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    log.emit(logging.makeLogRecord({"msg": text}))
    log.close()
