"""The routes that send a job's rows, outputs, summary and exports."""

import asyncio
import contextlib
import itertools
import re
from collections.abc import Generator
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import msgspec
from litestar import get
from litestar.handlers import HTTPRouteHandler
from litestar.params import Parameter
from litestar.response.base import ASGIResponse

from pdffleet.errors import UsageError
from pdffleet.model.formats import MEDIA_TYPES
from pdffleet.options.types import SWITCH
from pdffleet.reports import rows
from pdffleet.reports.export import export, file_names
from pdffleet.service.job import SUMMARY, Job
from pdffleet.service.refusal import not_found
from pdffleet.service.web import sending
from pdffleet.service.web.context import JobId, Request, job_of, query_of, service_of, still_there
from pdffleet.service.web.description import takes
from pdffleet.store.ledger import reports

_ROWS_PER_CHUNK = 500
# Nothing else in a job's folder is sent: the ledger holds links with their passwords, and the operator's options.
_OUTPUT = re.compile(
    r"summary_files/(files(/\d+){2}(/\w[\w-]{0,99})?/\w[\w-]{0,99}\.\w+|(results|refresh)\.jsonl)", re.A
)
_OF_SUMMARY = re.compile(rf"{re.escape(SUMMARY)}|summary_files/summary/[\w-]{{1,99}}\.(html|js)", re.A)
_SUMMARY_TYPES = {".html": MEDIA_TYPES[".html"], ".js": "text/javascript; charset=utf-8"}
_SUMMARY_POLICY = {"content-security-policy": "frame-ancestors 'self'"}  # its pages carry their own policy
_EXPORT_TYPES = {
    ".zip": "application/zip",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ".csv": MEDIA_TYPES[".csv"],
    ".jsonl": MEDIA_TYPES[".jsonl"],
    ".parquet": "application/vnd.apache.parquet",
}
_EXPORT_SWITCHES = ("failed", "with-text", "chunks")


@get("/v1/jobs/{id:str}/rows", opt=takes(answers=MEDIA_TYPES[".jsonl"]))
async def job_rows(request: Request, id: JobId) -> ASGIResponse:
    """Returns the rows of the lines that are done so far, in input order, as in results.jsonl."""
    job, resources = job_of(request, id), contextlib.ExitStack()
    chunks = resources.enter_context(contextlib.closing(_row_chunks(job)))
    first = await asyncio.to_thread(next, chunks, b"")  # read first, so that a failure can still set the status
    return sending.Streamed(itertools.chain([first], chunks), MEDIA_TYPES[".jsonl"], {}, resources)


def _row_chunks(job: Job) -> Generator[bytes]:
    with still_there(job), job.folder.opened() as ledger:
        reports.freeze(ledger)
        done = (
            each.record() if each.kept else each.row for each in rows.read(ledger, job.folder) if not each.is_waiting
        )
        while batch := list(itertools.islice(done, _ROWS_PER_CHUNK)):
            yield msgspec.json.Encoder().encode_lines(batch)


@get("/v1/jobs/{id:str}/files/{path:path}", sync_to_thread=True, opt=takes(answers="*/*"))
def job_file(
    request: Request, id: JobId, path: Annotated[str, Parameter(description="As in a row's outputs, or summary.html")]
) -> ASGIResponse:
    """Returns an output, or the job's live summary. A browser shows an output in a sandbox, and saves a PDF."""
    job, path = job_of(request, id), path.lstrip("/")
    file = job.root / path
    if _OF_SUMMARY.fullmatch(path):
        media_type, headers = _SUMMARY_TYPES[file.suffix], _SUMMARY_POLICY
    elif _OUTPUT.fullmatch(path) and file.suffix in MEDIA_TYPES:
        media_type, headers = MEDIA_TYPES[file.suffix], sending.attachment(file.name) if file.suffix == ".pdf" else {}
    else:
        raise not_found("The job has no such file. Give an output's path as its row has it.")
    try:
        with contextlib.ExitStack() as resources:
            return sending.file(file, media_type, headers, resources)
    except (FileNotFoundError, NotADirectoryError):
        raise not_found("The job has no such file, or not yet.") from None


def _export_route(ending: str) -> HTTPRouteHandler:
    @get(
        f"/v1/jobs/{{id:str}}/export{ending}",
        operation_id=f"export_{ending[1:]}",
        opt=takes((), None, *_EXPORT_SWITCHES, answers=_EXPORT_TYPES[ending]),
    )
    async def job_export(request: Request, id: JobId) -> ASGIResponse:
        """Returns what `pdffleet export` writes. For an unfinished job, the header Pdffleet-Notice says so."""
        job, account = job_of(request, id), request.user
        failed, with_text, chunks = _switches(request)

        def write(target: Path) -> list[str]:
            with still_there(job):
                return export(
                    job.folder, str(target), name=None, failed=failed, with_text=with_text, chunks=chunks
                ).notices

        with contextlib.ExitStack() as resources:
            target = (
                resources.enter_context(account.request_folder(service_of(request).home.scratch)) / f"export{ending}"
            )
            await account.exports.acquire()
            resources.callback(account.exports.release)
            notices = await asyncio.to_thread(write, target)
            headers = sending.attachment(file_names.safe(_stem_of(job.record.name)) + ending)
            if notice := " ".join(notices).replace("Run its command again", "Resume it"):
                headers["pdffleet-notice"] = quote(notice, safe=" ,.:;'()")[:2000].strip()
            return sending.file(target, _EXPORT_TYPES[ending], headers, resources)

    return job_export


def _stem_of(name: str) -> str:
    """Returns an export's file name: the job's name with a suffix, so that saving it cannot overwrite the list."""
    return re.sub(r"\.[A-Za-z]\w{1,6}$", "", name).strip() + "-results"


def _switches(request: Request) -> list[bool]:
    given = {name.replace("_", "-"): value for name, value in query_of(request)}
    try:
        if given.keys() <= set(_EXPORT_SWITCHES):
            values = [SWITCH.read(given.get(name, "false") or "true") for name in _EXPORT_SWITCHES]
            return msgspec.convert(values, list[bool], strict=False)
    except msgspec.ValidationError:
        pass
    raise UsageError(f"An export takes only these options, each true or false: {', '.join(_EXPORT_SWITCHES)}.")


ROUTES = (job_rows, job_file, *map(_export_route, _EXPORT_TYPES))
