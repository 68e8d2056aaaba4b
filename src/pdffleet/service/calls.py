"""A single conversion, which joins the hub as a job of one task and has priority at the converters."""

import asyncio
import contextlib
import functools
import logging
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path

from pdffleet import filesystem
from pdffleet.api.conversion import own_name
from pdffleet.converter_slots import Tenant
from pdffleet.errors import ERROR_LOG
from pdffleet.executors.contract import Workspace
from pdffleet.executors.hub import Hub, Member
from pdffleet.model.activity import Activity
from pdffleet.model.outcome import Outcome, size_of_outputs
from pdffleet.model.task import Task
from pdffleet.options.parts import Options
from pdffleet.redaction import redact_text
from pdffleet.scheduling.single_backlog import SingleBacklog
from pdffleet.service.accounts import Account
from pdffleet.service.refusal import Refusal
from pdffleet.store.sinks.folder import IntermediateFolder


class _FlatSink:
    """A sink that keeps all outputs in one folder, under the names by which a document links to them."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def add(self, path: str, name: str) -> str:
        filesystem.replace(path, self._folder / (name := own_name(name)))
        return name

    def commit(self) -> None:
        """Does nothing, since the outputs need not outlive the request."""


def _outlet(folder: Path) -> tuple[_FlatSink, None]:
    return _FlatSink(folder), None


class Call(Member):
    backlog: SingleBacklog

    def __init__(self, hub: Hub, account: Account, task: Task, options: Options, folder: Path) -> None:
        tenant, outlet = Tenant(account.person, is_urgent=True), functools.partial(_outlet, folder)
        super().__init__(SingleBacklog(task), Workspace(options, IntermediateFolder(folder), outlet, 1, tenant))
        self.has_one_task = True
        self._hub = hub
        self._account = account
        self._folder = folder
        self._loop = asyncio.get_running_loop()
        self._has_ended = asyncio.Event()

    async def outcome(self) -> Outcome:
        """Converts the PDF into the call's folder, and returns the outcome. Raises `Refusal` if a row would fail."""
        self._hub.add(self)
        try:
            await self._has_ended.wait()
        finally:
            if not self._has_ended.is_set():
                self.abandon()
        if self.error:
            raise self.error
        outcome = self.backlog.outcome
        assert outcome
        for traceback in outcome.tracebacks:
            logging.getLogger("pdffleet").error("%s", redact_text(traceback))
        (result,) = outcome.results
        if result.error:
            message = (result.message or "").replace(ERROR_LOG, "the server's log")
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, result.error, message)
        return outcome

    def abandon(self) -> None:
        self._hub.dismiss(self, Refusal(HTTPStatus.REQUEST_TIMEOUT, "timeout", "The client disconnected."))

    def take(self, outcomes: list[Outcome], activity: Activity) -> None:
        self.backlog.settle(outcomes)
        self.has_one_task = not activity.pages  # a long document has a task for each run of its pages
        if size := size_of_outputs(outcome for outcome in outcomes if outcome.run):
            self._in_the_loop(self._charge, size)

    def end(self, error: BaseException | None) -> None:
        self.error = error
        self._in_the_loop(self._has_ended.set)

    def _charge(self, size: int) -> None:
        """Counts a long document's finished pages against --max-disk, since their images could fill the disk."""
        if self._folder in self._account.sizes:
            self._account.sizes[self._folder] += size
            if not self._account.has_room():
                self._hub.dismiss(self, self._account.disk_refusal())

    def _in_the_loop(self, call: Callable[..., None], *arguments: object) -> None:
        with contextlib.suppress(RuntimeError):  # the service has closed its loop
            self._loop.call_soon_threadsafe(call, *arguments)
