"""Streams a file or other chunked content as a response, without holding it in memory."""

import asyncio
import contextlib
import functools
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import quote

from litestar.response.base import ASGIResponse
from litestar.types import Receive, Scope, Send

_CHUNK = 512 * 1024


class Streamed(ASGIResponse):
    """A streamed response. It takes over `resources`, and closes them however the sending ends."""

    _should_set_content_length = False

    def __init__(
        self, chunks: Iterator[bytes], media_type: str, headers: Mapping[str, str], resources: contextlib.ExitStack
    ) -> None:
        super().__init__(headers={**headers, "content-type": media_type})
        self._chunks = chunks
        self._resources = resources.pop_all()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._resources:
            gone = asyncio.ensure_future(until_gone(receive))
            self._resources.callback(gone.cancel)
            await self.start_response(send)
            while not gone.done() and (chunk := await asyncio.to_thread(next, self._chunks, b"")):
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
            await send({"type": "http.response.body", "body": b"", "more_body": False})


async def until_gone(receive: Receive) -> None:
    """Waits until the client disconnects."""
    while (await receive())["type"] != "http.disconnect":
        pass


def file(path: Path, media_type: str, headers: Mapping[str, str], resources: contextlib.ExitStack) -> ASGIResponse:
    """Returns a response with the file's content as it is now, even if the file is replaced while it is sent."""
    opened = resources.enter_context(path.open("rb"))
    if (size := os.fstat(opened.fileno()).st_size) <= _CHUNK:
        return ASGIResponse(body=opened.read(), headers={**headers, "content-type": media_type})
    chunks = iter(functools.partial(opened.read, _CHUNK), b"")
    return Streamed(chunks, media_type, {**headers, "content-length": str(size)}, resources)


def attachment(name: str) -> dict[str, str]:
    """Returns the header that makes a browser save the response under this name."""
    plain = quote(name, safe="")
    return {"content-disposition": f"attachment; filename=\"{plain}\"; filename*=UTF-8''{plain}"}
