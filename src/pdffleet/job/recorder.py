"""Records an engine's outcomes in the ledger, moves their files to their destination, and counts finished lines."""

from collections import deque
from pathlib import Path

from msgspec.structs import replace

from pdffleet.errors import ERROR_LOG
from pdffleet.executors.contract import Listener
from pdffleet.job.duplicates import Duplicates
from pdffleet.model.outcome import Outcome
from pdffleet.options import catalogue
from pdffleet.options.parts import Options
from pdffleet.redaction import redact_text
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.ledger import reports
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.ledger.recording import Counts, Recording
from pdffleet.store.packing import Packer
from pdffleet.store.sinks.folder import IntermediateFolder
from pdffleet.store.storage import Storage

ERROR_LOG_BYTES = 500_000  # the size at which errors.log is rotated to errors.log.1


class Recorder:
    def __init__(self, ledger: Ledger, folder: JobFolder, options: Options, listener: Listener) -> None:
        self.counts = Counts()
        self.packer = Packer(ledger, folder, options)
        self._ledger = ledger
        self._folder = folder
        self._options = options
        self._listener = listener
        self._duplicates = Duplicates(ledger.results, Storage(folder, options.aws), self.packer)
        self._intermediates = IntermediateFolder(folder.intermediates)

    def begin(self) -> None:
        """Reports the job's initial progress to the listener. Call it once the work has been planned."""
        self.counts = Counts(*reports.progress(self._ledger))
        self([])
        if self.counts.done:
            self._listener.finished(self._ledger, None)

    def __call__(self, outcomes: list[Outcome], made_with: Options | None = None) -> None:
        if made_with and (remedied := catalogue.remedied(made_with, self._options)):
            for outcome in outcomes:  # drop failures that the current options may fix, so that they are redone
                outcome.results = [result for result in outcome.results if result.error not in remedied]
        finished = self._record(outcomes, made_with or self._options) if outcomes else set()
        self.packer.poll()
        for name in (name for outcome in outcomes for name in outcome.spent):
            self._intermediates.discard(name)
        self._listener.progress(self.counts.done, self.counts.failed, self.counts.total)
        self._listener.finished(self._ledger, finished)

    def _record(self, outcomes: list[Outcome], made_with: Options) -> set[int]:
        """Records the outcomes, and returns the finished tasks. A shard's members and rows are committed together."""
        output = replace(self._options.output, keep_in_s3=made_with.output.keep_in_s3)
        recording = Recording(self._ledger, made_with, output.destination, self.counts)
        unrecorded, finished = deque(sorted(outcomes, key=lambda outcome: outcome.task)), set()
        while unrecorded:
            self.packer.make_room_for(unrecorded[0])
            with self._ledger.database.transaction():
                while unrecorded and self.packer.has_room_for(unrecorded[0]):
                    outcome = unrecorded.popleft()
                    if outcome.run:  # a long document's last outcome has all its pages
                        self._ledger.backlog.mark_done(outcome, ())
                    else:
                        unrecorded += self._record_one(outcome, recording)
                        finished.add(outcome.task)
                self.packer.commit()
                self._ledger.job.summary_stamp = None
        return finished

    def _record_one(self, outcome: Outcome, recording: Recording) -> list[Outcome]:
        """Records one outcome, and returns the duplicates that were waiting for it."""
        if outcome.tracebacks:
            self._log(outcome)
        shared = self._duplicates.resolve(outcome, recording)
        self.packer.pack(outcome)
        recording.add(outcome, shared)
        return self._duplicates.released_by(outcome, recording)

    def _log(self, outcome: Outcome) -> None:
        source = reports.address_of(self._ledger, outcome.task)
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
