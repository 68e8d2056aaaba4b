"""The routes that submit, list and control jobs."""

import asyncio
import time
from pathlib import Path
from typing import Any

from litestar import Response, delete, get, post
from msgspec import Struct, to_builtins

from pdffleet.job import check
from pdffleet.plurals import counted
from pdffleet.reports import status
from pdffleet.service import intake, policy
from pdffleet.service.home import UPLOADS
from pdffleet.service.job import Job, Lines, State
from pdffleet.service.web import uploads
from pdffleet.service.web.context import JobId, Request, job_of, query_of, service_of, still_there
from pdffleet.service.web.description import LIST_BODY, takes

_LONGEST_NAME = 200


class Created(Struct):
    id: str


class JobEntry(Struct):
    id: str
    name: str
    created_at: str
    state: State
    lines: Lines
    size: int  # bytes on the server's disk
    message: str | None  # why the job cannot go on at the moment
    notices: list[str]
    options: policy.Given  # as the owner gave them, without the password


class Findings(Struct):
    lines: int
    sources: int
    repeats: int
    bad: int
    bad_lines: list[tuple[str, str]]  # the first problems, each with its line's text
    missing: check.Lines  # lines that name no file, bucket or address that the server may read
    skipped: dict[str, check.Lines]  # by reason
    most_repeated: list[tuple[str, int]]
    top_hosts: list[tuple[str, int]]
    notices: list[str]


@post("/v1/jobs", opt=takes(policy.JOB_OPTIONS, LIST_BODY, "name"))
async def submit(request: Request) -> Response[Created]:
    """Starts a job on a list, or on PDFs and archives of PDFs. An accepted job survives a restart of the service."""
    service, account = service_of(request), request.user
    service.jobs.require_job_slot(account)
    with account.request_folder(service.home.scratch) as folder:
        name, given = await _receive(request, folder)
        async with account.readings:
            job = await asyncio.to_thread(service.jobs.submit, account, folder, name, given)
    return Response(Created(job.id), headers={"Location": f"/v1/jobs/{job.id}"})


@post("/v1/check", status_code=200, opt=takes(policy.JOB_OPTIONS, LIST_BODY, "name"))
async def check_list(request: Request) -> Findings:
    """Returns what `pdffleet check` finds in the input of a new job. No link is requested."""
    service, account = service_of(request), request.user

    def inspect(uploaded: Path, given: policy.Given) -> Findings:
        source = intake.source_in(uploaded)
        (rows, missing, skipped), notices = intake.findings(source, intake.options_for(source, given, service.rules))
        counts = rows.lines, rows.sources, rows.repeats, rows.bad
        return Findings(*counts, rows.bad_lines, missing, skipped, rows.most_named, rows.top_hosts, notices)

    with account.request_folder(service.home.scratch) as folder:
        _, given = await _receive(request, folder)
        async with account.readings:
            return await asyncio.to_thread(inspect, folder / UPLOADS, given)


@get("/v1/jobs")
async def list_jobs(request: Request) -> list[JobEntry]:
    """Returns the caller's jobs, the newest first."""
    return [_entry(job) for job in service_of(request).jobs.of(request.user)]


@get("/v1/jobs/{id:str}", sync_to_thread=True)
def job_status(request: Request, id: JobId) -> dict[str, Any]:
    """Returns what `pdffleet status --json` prints, merged with the job's entry in the list of jobs."""
    return _status(job_of(request, id))


@post("/v1/jobs/{id:str}/stop", status_code=200, sync_to_thread=True)
def stop(request: Request, id: JobId) -> dict[str, Any]:
    """Stops the job, and keeps its finished work. It stays stopped through a restart."""
    service_of(request).jobs.stop(job := job_of(request, id))
    return _status(job)


@post("/v1/jobs/{id:str}/resume", status_code=200, opt=takes(policy.CONVERSION_OPTIONS))
async def resume(request: Request, id: JobId) -> dict[str, Any]:
    """Runs what is left of the job. Options that are given replace the job's own."""
    job, given = job_of(request, id), policy.given_in(await _pairs(request), policy.CONVERSION_OPTIONS)
    await asyncio.to_thread(service_of(request).jobs.resume, job, given)
    return await asyncio.to_thread(_status, job)


@post("/v1/jobs/{id:str}/retry", status_code=200, opt=takes(policy.CONVERSION_OPTIONS, None, "only"))
async def retry(request: Request, id: JobId) -> dict[str, Any]:
    """Runs the temporary failures again, or with `only` the lines that have those errors or warnings."""
    job, pairs = job_of(request, id), await _pairs(request)
    only = [code for name, codes in pairs if name == "only" for code in codes.lower().replace(",", " ").split()]
    given = policy.given_in((pair for pair in pairs if pair[0] != "only"), policy.CONVERSION_OPTIONS)
    await asyncio.to_thread(service_of(request).jobs.retry, job, given, only)
    return await asyncio.to_thread(_status, job)


@post("/v1/jobs/{id:str}/refresh", status_code=200, opt=takes(policy.CONVERSION_OPTIONS))
async def refresh(request: Request, id: JobId) -> dict[str, Any]:
    """Checks every source again, and redoes the sources that have changed and the lines that failed."""
    job, given = job_of(request, id), policy.given_in(await _pairs(request), policy.CONVERSION_OPTIONS)
    await asyncio.to_thread(service_of(request).jobs.refresh, job, given)
    return await asyncio.to_thread(_status, job)


@delete("/v1/jobs/{id:str}", sync_to_thread=True)
def delete_job(request: Request, id: JobId) -> None:
    """Stops the job, and deletes its list and all its outputs."""
    service_of(request).jobs.delete(job_of(request, id))


async def _receive(request: Request, folder: Path) -> tuple[str, policy.Given]:
    """Returns the job's name and options. A wrong option in the query is refused before the upload."""
    service_of(request).rules.options(policy.given_in(query_of(request, without=["name"]), policy.JOB_OPTIONS))
    files, fields = await uploads.receive(request, folder)
    pairs = [*query_of(request), *fields]
    name = " ".join(dict(pairs).get("name", "").split())[:_LONGEST_NAME]
    name = name or (files[0].name if len(files) == 1 else counted(len(files), "file"))
    return name, policy.given_in((pair for pair in pairs if pair[0] != "name"), policy.JOB_OPTIONS)


async def _pairs(request: Request) -> list[tuple[str, str]]:
    """Returns the query's parameters and the form's fields. A form keeps a password out of the address."""
    return query_of(request) + await uploads.fields_alone(request)


def _entry(job: Job) -> JobEntry:
    state, record = job.state, job.record
    created_at = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record.created_at))
    notices = list(dict.fromkeys(record.list_notices + record.notices))
    options = {name: value for name, value in dict(record.options).items() if name != "password"}
    return JobEntry(job.id, record.name, created_at, state, record.lines, record.size, job.message, notices, options)


def _status(job: Job) -> dict[str, Any]:
    """Returns the job's status. The service's state wins, since a job that just started holds no folder lock yet."""
    entry = _entry(job)
    with still_there(job):
        standing = status.of(job.folder, status.HOSTS_IN_JSON)
    ended = standing.ended if entry.state == "finished" else None
    return dict(to_builtins(entry)) | standing._replace(state=entry.state, ended=ended).as_json()


ROUTES = (submit, check_list, list_jobs, job_status, stop, resume, retry, refresh, delete_job)
