"""Makes one attempt at one task: fetches the source, converts it, and stores the outputs in the sink.

The same code runs on a laptop, an EC2 worker and a Ray actor. It never sleeps: a download that must wait is returned as
`Postponed`, and a long PDF as `Split`. Output names come from the task and its bytes, so running a task twice is
harmless.
"""

import contextlib
import functools
import glob
import hashlib
import itertools
import os
import secrets
import shutil
from collections.abc import Callable, Collection, Sequence
from copy import copy as shallow_copy
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

import pdffleet
from pdffleet import filesystem
from pdffleet.converter_slots import ConverterSlots, Tenant
from pdffleet.errors import Failure, PdffleetError, internal_error
from pdffleet.fetch import diagnose
from pdffleet.fetch.disk import Disk, Reservation
from pdffleet.fetch.http.network import Network
from pdffleet.fetch.sources import kinds, permission, web
from pdffleet.fetch.sources.local_file import StagedCopy
from pdffleet.fetch.sources.source import FetchContext, FileChanged, MustWait, NotModified, Reach, Source, access_to
from pdffleet.meter import Meter
from pdffleet.model.conversion import BLOCK_SIZE, PAGE_MODELS, Converted, Missing, PdfFile, Reply, Request, TooLong
from pdffleet.model.formats import FORMATS, ORIGINAL, Operation
from pdffleet.model.outcome import AttemptReport, Contact, Outcome, Result, Split
from pdffleet.model.task import HeldOriginal, Join, LongDocument, PageRun, Recheck, Task
from pdffleet.model.version import Version
from pdffleet.options import catalogue
from pdffleet.options.parts import AwsOptions, ConvertOptions, FetchOptions
from pdffleet.sandbox import Sandbox
from pdffleet.store.claims import Claims
from pdffleet.store.sinks.contract import IntermediateStore, Sink, output_name
from pdffleet.store.sinks.folder import stored_file
from pdffleet.store.sinks.pdf_cache import PdfCache

FEW_PAGES = 4  # up to this many pages are fetched by range; for more, a whole download is cheaper
_TRAILER_SIZE = 4096  # bytes at the end of a PDF, without which it cannot be opened


@dataclass
class Job:
    """The options and storage of the job that a task belongs to."""

    fetch: FetchOptions
    convert: ConvertOptions
    aws: AwsOptions
    sink: Sink
    intermediates: IntermediateStore
    reach: Reach  # the kinds of source that this machine can read
    claims: Claims | None = None  # detects duplicate PDFs; with None, a duplicate is converted like any other PDF
    tenant: Tenant = field(default_factory=Tenant)

    @functools.cached_property
    def recipes(self) -> dict[Operation, str]:
        return catalogue.recipes(self.convert)


class Pipeline:
    """Runs tasks on shared converters and connections. Call `run` from one thread for each task in flight."""

    def __init__(
        self, scratch: Path, sandbox: Sandbox, network: Network, disk_share: float = 1, spare: int = 0
    ) -> None:
        """Reserves `spare` of the sandbox's converters for urgent tasks."""
        # The prefix is random, because threads of an interrupted run in this process may still be removing files.
        self._scratch = os.path.join(scratch, secrets.token_hex(4))
        self._serial = itertools.count()
        self._disk = Disk(scratch, disk_share)
        self.sandbox = sandbox
        self.converter_slots = ConverterSlots(sandbox.size - spare, spare)
        self.network = network
        self.pdf_cache = PdfCache()

    def run(self, task: Task, job: Job, on_downloaded: Callable[[Contact], object] = lambda _: None) -> AttemptReport:
        """Makes one attempt at the task, and returns its report.

        A bad link, a bad PDF or a bug in pdffleet becomes an outcome. A failing disk, sink or intermediate store
        raises, and the task stays undone.
        """
        prefix, disk = f"{self._scratch}_{next(self._serial)}_", Reservation(self._disk)
        ranges_may_suffice = all(
            not FORMATS[name].is_pdf and job.convert.pages_wanted(name) <= FEW_PAGES for name in task.operations
        )
        aws = access_to(task, job.aws)
        place = FetchContext(job.fetch, aws, self.network, job.intermediates, disk, prefix, ranges_may_suffice)
        if not task.operations:
            contact = web.probe_host(task, place)
            return AttemptReport(Outcome(task.id, [], retryable=contact.sign != "answered"), contact)
        attempt = _Attempt(self, task, job, place)
        try:
            report = attempt.run(on_downloaded)
            report.cost = attempt.meter.cost(report.contact)
            return report
        finally:
            attempt.clean_up()
            disk.resize(0)

    def branch(self) -> "Pipeline":
        """Returns a pipeline on the same converters and connections, whose `close` ends only its own tasks."""
        branch = shallow_copy(self)
        branch.sandbox, branch.network = self.sandbox.branch(), self.network.branch()
        return branch

    def close(self) -> None:
        self.network.close()
        self.sandbox.close()


class _Attempt:
    def __init__(self, pipeline: Pipeline, task: Task, job: Job, place: FetchContext) -> None:
        self.meter = Meter(task, pipeline.converter_slots, job.tenant)
        self._pipeline = pipeline
        self._task = task
        self._job = job
        self._place = place
        self._source: Source | None = None
        self._long_pdf: PdfFile | None = None
        self._contact = Contact()
        self._outcome = Outcome(task.id, [], attempts=task.attempt if task.host else None)
        self._operations = task.operations  # those that have no result yet
        self._left_files = bool(task.cut or task.stage)

    def run(self, on_downloaded: Callable[[Contact], object]) -> AttemptReport:
        outcome, split = self._outcome, None
        try:
            if self._task.stage:
                self._from_intermediates()
            else:
                split = self._from_source(on_downloaded)
        except MustWait as signal:
            return AttemptReport(signal.postponed, self._contact)
        except NotModified:
            outcome = Outcome.not_modified(self._task)
        except FileChanged as failure:
            outcome = Outcome.not_fetched(self._task, failure)
        except Failure as failure:
            self._fail(failure)
            self._contact.sign, self._contact.retry_after = failure.sign or self._contact.sign, failure.retry_after
        except Exception as error:
            if _is_infrastructure_error(error):
                raise
            ours, traceback = internal_error(error)
            self._fail(ours)
            outcome.tracebacks.append(traceback)
        if isinstance(original := self._task.cached, HeldOriginal):
            outcome.http_status, outcome.final_url = original.http_status, original.final_url
            outcome.from_original = True
        elif self._source:
            self._source.describe(outcome)
        return AttemptReport(split or outcome, self._contact)

    def clean_up(self) -> None:
        """Removes the attempt's files. Listing the folder is slow, so that is done only if there may be several."""
        prefix = self._place.prefix
        for path in glob.glob(glob.escape(prefix) + "*") if self._left_files else [prefix + "source"]:
            filesystem.discard(path)

    def _fail(self, failure: Failure) -> None:
        self._outcome.results += [Result(name, failure.code, failure.message) for name in self._operations]
        self._outcome.retryable = failure.retryable

    def _from_source(self, on_downloaded: Callable[[Contact], object]) -> Split | None:
        original = self._task.cached if isinstance(self._task.cached, HeldOriginal) else None
        try:
            pdf, from_a_part = self._fetch()
            self.meter.downloaded(pdf)
            on_downloaded(self._contact)
            version = self._version_of(pdf)
            self._check_source()
        except Failure:
            if original:
                return None  # the stored original is unreadable; the task stays undone, so a later round fetches it
            raise
        if original and version.sha256 != original.sha256:
            return None
        self._outcome.version = version
        self._outcome.unchanged = self._unchanged(version)
        self._mark_done(self._outcome.unchanged)
        if self._job.claims and version.sha256:
            self._outcome.duplicates = self._job.claims.left_to_others(self._task.id, version.sha256, self._operations)
            self._mark_done(self._outcome.duplicates)
        return self._make(pdf, version, from_a_part)

    def _mark_done(self, done: Collection[Operation]) -> None:
        self._operations = tuple(name for name in self._operations if name not in done)

    def _make(self, pdf: PdfFile, version: Version, from_a_part: Converted | None) -> Split | None:
        if ORIGINAL.name in self._operations:
            self._keep_original(pdf)
        if not self._operations:
            return None
        reply = from_a_part or self._convert_whole(pdf, self._operations)
        self._learn_from(reply)
        if isinstance(reply, TooLong):
            wanted, pages = self._job.convert.pages_wanted, sum(length for *_, length in reply.runs)
            if covers := [name for name in self._operations if wanted(name, reply.page_count) < pages]:
                try:
                    converted = self._convert_whole(pdf, covers)
                except Failure as failure:  # a first page that cannot be rendered must not fail the text too
                    converted = Converted([Result(name, failure.code, failure.message) for name in covers], None, [])
                assert isinstance(converted, Converted)
                self._store(converted)
            return Split(self._split_long_document(pdf, reply, version), self._outcome, self._operations)
        self._store(reply)
        return None

    def _fetch(self) -> tuple[PdfFile, Converted | None]:
        """Returns the fetched PDF, and its conversion if the file was fetched by range.

        The ranges that PDFium needs are found by trying to convert the file, so the conversion is a by-product.
        """
        permission.require(self._task, self._job.fetch.readable)
        task = replace(self._task, source=self._task.address)
        kind = kinds.kind_of(task.source)
        is_staged = task.staged_validator or kind.reach > self._job.reach
        source = self._source = (StagedCopy if is_staged else kind)(task, self._place)
        self._contact, reply = source.contact, None
        with contextlib.closing(source):
            pdf = source.fetch()
            if pdf.blocks is not None and self._needs_whole_file_hash(pdf):
                pdf = source.extend(pdf, None)
            while pdf.blocks is not None and not reply:
                unchanged = self._unchanged(self._version_of(pdf))
                if not (operations := [name for name in self._operations if name not in unchanged]):
                    break
                pdf, reply = self._convert_in_part(source, pdf, operations)
        return pdf, reply

    def _version_of(self, pdf: PdfFile) -> Version:
        assert self._source
        validator = None if isinstance(self._task.cached, HeldOriginal) else self._source.validator
        return Version(pdf.size, _sha256(pdf.path) if pdf.blocks is None else None, validator)

    def _unchanged(self, version: Version) -> list[Operation]:
        if isinstance(recheck := self._task.cached, Recheck) and recheck.version.is_same(version):
            return [name for name in self._operations if name in recheck.operations]
        return []

    def _needs_whole_file_hash(self, part: PdfFile) -> bool:
        """Returns whether a refresh needs the whole file's hash to decide if the source has changed."""
        if not isinstance(recheck := self._task.cached, Recheck) or not recheck.version.sha256:
            return False
        return recheck.version.is_same(self._version_of(part)) is None

    def _keep_original(self, pdf: PdfFile) -> None:
        """Stores the original PDF, in a converter request of its own, so that other operations cannot fail it."""
        examined = self._convert_whole(pdf, [ORIGINAL.name])
        assert isinstance(examined, Converted)
        if not (result := examined.results[0]).error:
            self._left_files, copy = True, self._place.prefix + "out" + ORIGINAL.ending
            self._copy(pdf, copy)
            result.outputs = [stored_file(copy, ORIGINAL.ending)]
        self._learn_from(examined)
        self._store(examined)

    def _copy(self, pdf: PdfFile, path: str) -> None:
        try:
            shutil.copyfile(pdf.path, path)
        finally:
            self._check_source()

    def _check_source(self) -> None:
        """Raises if a local source has changed since it was opened, which matters because it is read in place."""
        if self._source:
            self._source.check_unchanged()

    def _learn_from(self, reply: Converted | TooLong) -> None:
        self._outcome.page_count = reply.page_count
        if self._outcome.version:
            self._outcome.version = replace(self._outcome.version, metadata=reply.metadata)

    def _convert_in_part(
        self, source: Source, pdf: PdfFile, operations: Sequence[Operation]
    ) -> tuple[PdfFile, Converted | None]:
        """Converts from the blocks fetched so far, or else fetches the blocks that PDFium missed and returns no result.

        No converter is held during the download, and no output ever comes from a failed read.
        """
        if pdf.blocks is not None and (pdf.size - 1) // BLOCK_SIZE not in pdf.blocks:
            return source.extend(pdf, Missing(max(0, pdf.size - _TRAILER_SIZE), _TRAILER_SIZE)), None
        try:
            reply = self._convert(pdf, operations)
        except Failure:
            reply = None  # the crash may be caused by the missing blocks
        if isinstance(reply, Converted) and not any(result.failed_pages for result in reply.results):
            return pdf, reply
        for path in glob.glob(glob.escape(self._place.prefix) + "out*"):
            filesystem.remove(path)
        return source.extend(pdf, reply if isinstance(reply, Missing) else None), None

    def _from_intermediates(self) -> None:
        """Converts a run of a long document's pages, or joins the runs, from files in the intermediate store."""
        task, intermediates, prefix = self._task, self._job.intermediates, self._place.prefix
        assert task.stage
        document, parts = task.stage.document, task.stage.parts if isinstance(task.stage, Join) else ()
        found = [intermediates.get(name, f"{prefix}part{index}") for index, name in enumerate(parts)]
        if task.needs_long_pdf:
            found.append(self._pipeline.pdf_cache.get(intermediates, document.pdf, prefix + "source"))
        if len(paths := [path for path in found if path]) < len(found):
            raise Failure("not_found", "The job's working copy of this PDF is gone; retry the line.", retryable=True)
        if task.needs_long_pdf:
            self._long_pdf = PdfFile(path := paths.pop(), os.path.getsize(path), document.start)
        converted = self._convert_whole(paths or self._long_pdf or [], self._operations)
        assert isinstance(converted, Converted)
        self._store(converted)

    def _convert_whole(self, given: PdfFile | list[str], operations: Sequence[Operation]) -> Converted | TooLong:
        if isinstance(reply := self._convert(given, operations), Missing):
            raise Failure("truncated", "The file changed or vanished while it was read; retry it.", retryable=True)
        return reply

    def _convert(self, given: PdfFile | list[str], operations: Sequence[Operation]) -> Reply:
        task, prefix = self._task, self._place.prefix + "out"
        request = Request(given, list(operations), self._job.convert, prefix, task.stage, long_pdf=self._long_pdf)
        left_before, self._left_files = self._left_files, True
        try:
            with self.meter.converting():
                reply = self._pipeline.sandbox.convert(request)
        except Failure:
            self._check_source()
            raise
        self._check_source()
        if isinstance(reply, Converted) and not any(each.error or each.failed_pages for each in reply.results):
            self._left_files = left_before
        return reply

    def _store(self, converted: Converted) -> None:
        task, job, outcome, prefix = self._task, self._job, self._outcome, self._place.prefix + "out"
        for result in converted.results:
            recipe = job.recipes[result.operation]
            if result.depends_on_ocr and job.convert.ocr != "off":
                recipe += f" {job.convert.ocr_mode}"
            sha256 = task.stage.document.sha256 if task.stage else outcome.version and outcome.version.sha256
            content = sha256 or ("" if task.stage else repr([made.checksum for made in result.outputs]))
            result.outputs = [
                replace(made, name=job.sink.add(prefix + made.name, output_name(task, recipe, content, made.name)))
                for made in result.outputs
            ]
        job.sink.commit()
        outcome.results += converted.results
        outcome.tracebacks += converted.tracebacks
        self._mark_done([result.operation for result in converted.results])
        accounts_for_its_pages = all(result.failed_pages or not result.error for result in outcome.results)
        if isinstance(task.stage, PageRun) and accounts_for_its_pages:
            outcome.run = task.stage
            if os.path.exists(path := prefix + PAGE_MODELS):
                outcome.page_models = stored_file(path, task.stage.document.pages_from(task.stage.first))
                job.intermediates.put(path, outcome.page_models.name)

    def _split_long_document(self, pdf: PdfFile, long: TooLong, version: Version) -> list[PageRun]:
        task, job, copy = self._task, self._job, self._place.prefix + "source"
        if pdf.path != copy:  # the user's own file may change while its runs are converted
            self._copy(pdf, copy)
        recipes = [(operation, job.recipes[operation]) for operation in self._operations]
        digest = hashlib.sha256(repr((version.sha256, recipes, job.convert.ocr_mode, pdffleet.__version__)).encode())
        key = f"{task.id}-{digest.hexdigest()[:16]}"
        document = LongDocument(key, long.page_count, long.title, long.language, pdf.start, version.sha256 or "")
        job.intermediates.put(copy, document.pdf)
        return [PageRun(document, *run) for run in long.runs]


def _sha256(path: str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:  # the path may be the user's own file
        raise diagnose.unreadable(error) from None


def _is_infrastructure_error(error: Exception) -> bool:
    """Returns whether the error comes from our own disk or from AWS, and not from the line's source."""
    return isinstance(error, OSError | PdffleetError) or type(error).__module__.startswith("botocore")
