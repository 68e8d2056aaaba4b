"""Writes a request's body, or the files of its form, to disk as they arrive."""

import asyncio
import contextlib
import io
from collections.abc import AsyncIterator, Iterator
from http import HTTPStatus
from pathlib import Path
from typing import IO, NamedTuple

import multipart

from pdffleet.errors import UsageError
from pdffleet.options.types import shown_size
from pdffleet.service import intake
from pdffleet.service.home import UPLOADS
from pdffleet.service.refusal import Refusal, too_large
from pdffleet.service.web.context import Request

MOST_FILES = 10_000
_LIST_FIELDS = ("links", "list")
_LONGEST_FIELD = 4096  # bytes of an option in a form
_STALL_SECONDS = 60


class Upload(NamedTuple):
    files: list[Path]
    fields: list[tuple[str, str]]  # the rest of a form


async def receive(request: Request, folder: Path) -> Upload:
    """Fills the request's folder of uploads, and counts it against the caller's disk."""
    uploads = folder / UPLOADS
    kind, parameters = multipart.parse_options_header(request.headers.get("content-type", ""))
    if kind == "multipart/form-data":
        try:
            return await _receive_form(_chunks(request, folder), parameters.get("boundary", ""), uploads)
        except multipart.ParserLimitReached:
            raise too_large(f"A form may hold {MOST_FILES:,} files, with short names. Send more as a zip.") from None
        except (multipart.MultipartError, UnicodeError) as error:
            raise UsageError(f"The form cannot be read: {error}.") from None
    with (path := uploads / "upload").open("wb") as file:
        async for chunk in _chunks(request, folder):
            file.write(chunk)
    return Upload(_unless_empty(path), [])


async def _chunks(request: Request, folder: Path) -> AsyncIterator[bytes]:
    account, limit = request.user, request.user.limits.max_upload

    def reserve(size: int) -> None:
        if size > limit:
            raise too_large(
                f"The upload is larger than the limit of {shown_size(limit)}. Send it in parts, or as links."
            )
        if (more := size - account.sizes[folder]) > 0:
            account.require_room(more)
            account.sizes[folder] = size

    reserve(request.content_length or 0)
    received, has_more = 0, True
    while has_more:
        message = None
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_STALL_SECONDS):
                message = await request.receive()
        if not message or message["type"] != "http.request":
            raise Refusal(HTTPStatus.REQUEST_TIMEOUT, "timeout", "The upload stalled or broke off. Send it again.")
        reserve(received := received + len(message["body"]))
        has_more = message.get("more_body", False)
        if message["body"]:
            yield message["body"]


async def _receive_form(chunks: AsyncIterator[bytes], boundary: str, folder: Path) -> Upload:
    upload, parser = Upload([], []), multipart.PushMultipartParser(boundary, max_segment_count=MOST_FILES)
    with contextlib.ExitStack() as open_part:
        async for chunk in chunks:
            for event in parser.parse(chunk):
                if isinstance(event, multipart.MultipartSegment):
                    part = open_part.enter_context(_part(event, folder, upload))
                elif event is None:
                    open_part.close()
                else:
                    part.write(event)
                    if isinstance(part, io.BytesIO) and part.tell() > _LONGEST_FIELD:
                        raise too_large(f"An option may have {_LONGEST_FIELD:,} bytes. Name a field of links `links`.")
        parser.close()
    return upload


@contextlib.contextmanager
def _part(part: multipart.MultipartSegment, folder: Path, upload: Upload) -> Iterator[IO[bytes]]:
    if part.filename is None and part.name not in _LIST_FIELDS:
        yield (field := io.BytesIO())
        upload.fields.append((part.name or "", field.getvalue().decode()))
        return
    with (path := intake.free_path(folder, part.filename or "links.txt")).open("wb") as file:
        yield file
    upload.files.extend([path] if part.filename else _unless_empty(path))  # a browser sends its empty fields too


def _unless_empty(path: Path) -> list[Path]:
    if path.stat().st_size:
        return [path]
    path.unlink()
    return []
