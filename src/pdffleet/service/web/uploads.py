"""Writes a request's body, or the files of its form, to disk as they arrive."""

import asyncio
import contextlib
import io
import re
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
from pdffleet.service.web.context import Request, pairs_in

MOST_FILES = 10_000
_LIST_FIELDS = ("links", "list")
_PASTED = "links.txt"  # the file that such a field becomes
_LONGEST_FIELD = 4096  # bytes of an option in a form
_STALL_SECONDS = 60
_HEAD_SIZE = 4096
_MULTIPART, _URL_ENCODED = "multipart/form-data", "application/x-www-form-urlencoded"
# curl labels any body as URL-encoded, so a real form is recognised by its first field. A CSV may start with sep=.
_FIRST_FIELD = re.compile(rb"(?!sep=)[a-z][a-z_-]{1,30}=")
_STRIPPED_FILE = re.compile(rb"(%PDF-|PK\x03\x04)[^\r\n\0]+")  # the head of a PDF or a zip, as `curl -d` sends it
_LARGEST_URL_ENCODED = 10**7  # bytes, since such a form is decoded in memory


class Upload(NamedTuple):
    files: list[Path]
    fields: list[tuple[str, str]]  # the form's other fields


async def receive(request: Request, folder: Path) -> Upload:
    """Saves the request's files in its folder of uploads, and counts them against the caller's disk limit."""
    uploads = folder / UPLOADS
    kind, parameters = multipart.parse_options_header(request.headers.get("content-type", ""))
    if kind == _MULTIPART:
        with _reading_a_form():
            return await _receive_form(_chunks(request, folder), parameters.get("boundary", ""), uploads)
    with (path := uploads / "upload").open("w+b") as file:
        async for chunk in _chunks(request, folder):
            file.write(chunk)
        file.seek(0)
        head = file.read(_HEAD_SIZE)
    if kind == _URL_ENCODED and _STRIPPED_FILE.fullmatch(head):
        raise UsageError("The file has lost its line breaks. With curl, send it by --data-binary, and not by -d.")
    if kind == _URL_ENCODED and _FIRST_FIELD.match(head):
        return await asyncio.to_thread(_decode_form, path)
    return Upload(_unless_empty(path), [])


async def fields_alone(request: Request) -> list[tuple[str, str]]:
    """Returns the fields of a small form, for a request that takes options and no file."""
    kind, parameters = multipart.parse_options_header(request.headers.get("content-type", ""))
    if (body := await request.body()).strip() in (b"", b"{}"):
        return []
    if kind == _URL_ENCODED:
        return pairs_in(body)
    if kind != _MULTIPART:
        raise UsageError("The body is not a form. Send options in the query, or as the fields of a form.")
    with _reading_a_form():
        parts = multipart.MultipartParser(io.BytesIO(body), parameters.get("boundary", ""))
        return [(part.name or "", part.value) for part in parts]


@contextlib.contextmanager
def _reading_a_form() -> Iterator[None]:
    try:
        yield
    except multipart.ParserLimitReached:
        raise too_large(f"A form may hold {MOST_FILES:,} files, with short names. Send more as a zip.") from None
    except (multipart.MultipartError, UnicodeError, LookupError) as error:
        raise UsageError(f"The form cannot be read: {error}.") from None


def _decode_form(body: Path) -> Upload:
    """Replaces a URL-encoded form on disk by the list in it."""
    if body.stat().st_size > _LARGEST_URL_ENCODED:
        raise too_large(f"A URL-encoded form may have {shown_size(_LARGEST_URL_ENCODED)}. Send the list as the body.")
    pairs = pairs_in(body.read_bytes())
    body.unlink()
    links = "\n".join(value for name, value in pairs if name in _LIST_FIELDS)
    (path := body.with_name(_PASTED)).write_bytes(links.encode())
    fields = [(name, value) for name, value in pairs if name not in _LIST_FIELDS]
    if len(fields) > MOST_FILES or any(len(value) > _LONGEST_FIELD for _, value in fields):
        raise _long_option()
    return Upload(_unless_empty(path), fields)


def _long_option() -> Refusal:
    return too_large(f"A form's options must be few, and under {_LONGEST_FIELD:,} bytes each. A list goes in `links`.")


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
                        raise _long_option()
        parser.close()
    return upload


@contextlib.contextmanager
def _part(part: multipart.MultipartSegment, folder: Path, upload: Upload) -> Iterator[IO[bytes]]:
    if part.filename is None and part.name not in _LIST_FIELDS:
        yield (field := io.BytesIO())
        upload.fields.append((part.name or "", field.getvalue().decode()))
        return
    with (path := intake.free_path(folder, part.filename or _PASTED)).open("wb") as file:
        yield file
    upload.files.extend([path] if part.filename else _unless_empty(path))  # a browser sends its empty fields too


def _unless_empty(path: Path) -> list[Path]:
    if path.stat().st_size:
        return [path]
    path.unlink()
    return []
