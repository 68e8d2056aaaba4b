"""Sends a file, or anything else that is read in pieces, without holding it in memory."""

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
    """An answer in pieces. It takes over `resources`, and closes them however the sending ends."""

    _should_set_content_length = False

    def __init__(
        self, pieces: Iterator[bytes], media_type: str, headers: Mapping[str, str], resources: contextlib.ExitStack
    ) -> None:
        super().__init__(headers={**headers, "content-type": media_type})
        self._pieces = pieces
        self._resources = resources.pop_all()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._resources:
            gone = asyncio.ensure_future(until_gone(receive))
            self._resources.callback(gone.cancel)
            await self.start_response(send)
            while not gone.done() and (piece := await asyncio.to_thread(next, self._pieces, b"")):
                await send({"type": "http.response.body", "body": piece, "more_body": True})
            await send({"type": "http.response.body", "body": b"", "more_body": False})


async def until_gone(receive: Receive) -> None:
    """Returns when the caller has hung up."""
    while (await receive())["type"] != "http.disconnect":
        pass


def file(path: Path, media_type: str, headers: Mapping[str, str], resources: contextlib.ExitStack) -> ASGIResponse:
    """Sends the file as it is when it is opened, even if it is replaced meanwhile."""
    opened = resources.enter_context(path.open("rb"))
    if (size := os.fstat(opened.fileno()).st_size) <= _CHUNK:
        return ASGIResponse(body=opened.read(), headers={**headers, "content-type": media_type})
    pieces = iter(functools.partial(opened.read, _CHUNK), b"")
    return Streamed(pieces, media_type, {**headers, "content-length": str(size)}, resources)


def attachment(name: str) -> dict[str, str]:
    """Returns the header that makes a browser save the answer under this name."""
    plain = quote(name, safe="")
    return {"content-disposition": f"attachment; filename=\"{plain}\"; filename*=UTF-8''{plain}"}
