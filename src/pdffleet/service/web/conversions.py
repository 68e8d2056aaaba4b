"""The route that converts one PDF and responds with its output."""

import asyncio
import contextlib
import zipfile
from collections.abc import Sequence
from http import HTTPStatus
from pathlib import Path

from litestar import post
from litestar.response.base import ASGIResponse

from pdffleet.api.conversion import operation_for, task_for
from pdffleet.errors import Failure, UsageError
from pdffleet.inputs.lists.cells import trim
from pdffleet.model.formats import MEDIA_TYPES, Operation
from pdffleet.model.outcome import Outcome
from pdffleet.model.task import Task
from pdffleet.model.warnings import codes_of
from pdffleet.options.parts import Options
from pdffleet.service import policy
from pdffleet.service.calls import Call
from pdffleet.service.home import UPLOADS
from pdffleet.service.refusal import Refusal
from pdffleet.service.web import sending, uploads
from pdffleet.service.web.context import Request, query_of, service_of
from pdffleet.service.web.description import PDF_BODY, takes

_OPTIONS = ("op", *policy.CONVERSION_OPTIONS)
_PAGES_NAMED = 200  # the most failed pages that the response header lists


@post("/v1/convert", status_code=200, opt=takes(_OPTIONS, PDF_BODY, "url", answers="*/*"))
async def convert(request: Request) -> ASGIResponse:
    """Converts the PDF in the body, or at `url`. Several output files come as a zip, and no output as status 204.

    `op` is ToMarkdown by default. The headers Pdffleet-Warnings, Pdffleet-Failed-Pages and Pdffleet-Page-Count hold the
    same facts as a row.
    """
    service, account = service_of(request), request.user
    with contextlib.ExitStack() as resources:
        folder = resources.enter_context(account.request_folder(service.home.scratch))
        files, fields = await uploads.receive(request, folder)
        pairs = [*query_of(request), *fields]
        links = [value for name, value in pairs if name == "url"]
        if len(files) + len(links) != 1:
            raise UsageError("Send one PDF as the body, or name one with ?url=. For more, make a job.")
        given = policy.given_in((pair for pair in pairs if pair[0] != "url"), _OPTIONS)
        options = service.rules.options(given, folder / UPLOADS if files else None)
        operation = _operation(options)
        if policy.needs_tesseract_here(options, [operation]):
            await asyncio.to_thread(policy.preflight, options, [operation])
        if files:
            task = Task(1, str(files[0]), "", (operation,))
        else:
            task = await asyncio.to_thread(_task_for_link, links[0], operation, options, folder)
        call = Call(service.hub, account, task, options, folder)
        gone = asyncio.ensure_future(sending.until_gone(request.receive))
        gone.add_done_callback(lambda _: None if gone.cancelled() else call.abandon())
        try:
            outcome = await call.outcome()
        finally:
            gone.cancel()
        return await _answer(outcome, folder, resources)


def _operation(options: Options) -> Operation:
    first, *others = options.list.op or ["ToMarkdown"]
    if others:
        raise UsageError("A conversion takes one op. For several, make a job.")
    return operation_for(first)


def _task_for_link(link: str, operation: Operation, options: Options, folder: Path) -> Task:
    try:
        return task_for(trim(link), operation, options, str(folder))
    except Failure as failure:
        raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, failure.code, failure.message) from None


async def _answer(outcome: Outcome, folder: Path, resources: contextlib.ExitStack) -> ASGIResponse:
    (result,) = outcome.results
    facts: dict[str, Sequence[object]] = {
        "pdffleet-page-count": [outcome.page_count] if outcome.page_count else [],
        "pdffleet-warnings": codes_of(result.warnings),
        "pdffleet-failed-pages": result.failed_pages[:_PAGES_NAMED],
    }
    headers = {name: ", ".join(map(str, values)) for name, values in facts.items() if values}
    if not (files := [folder / output.name for output in result.outputs]):
        return ASGIResponse(status_code=HTTPStatus.NO_CONTENT, headers=headers)
    path = files[0] if len(files) == 1 else await asyncio.to_thread(_zipped, files, folder / "outputs.zip")
    media_type = MEDIA_TYPES.get(path.suffix, "application/zip")
    return sending.file(path, media_type, headers | sending.attachment(path.name), resources)


def _zipped(files: list[Path], path: Path) -> Path:
    with zipfile.ZipFile(path, "w") as archive:
        for file in files:
            archive.write(file, file.name)
            file.unlink()
    return path
