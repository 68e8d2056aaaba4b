"""Resumes an interrupted download from where it stopped.

The parts received so far are kept in the intermediate store, since the next attempt may run on another machine.
"""

import os
import shutil
from collections.abc import Callable

from msgspec.structs import replace

from pdffleet.errors import Failure
from pdffleet.fetch import diagnose
from pdffleet.fetch.http import ranges
from pdffleet.fetch.http.exchange import Response
from pdffleet.fetch.http.slot import Slot
from pdffleet.model.task import CutDownload


def keep_start(slot: Slot, path: str, length: int, first: Response) -> None:
    """Saves the first `length` bytes at `path`, which came in the response `first`, if the download can be resumed."""
    version, span = ranges.version_of(first), ranges.content_range(first)
    size = span[2] if span else first.length
    takes_ranges = (slot.contact.ranges or slot.task.ranges) != "refused"
    if version and size and 0 < length < size and takes_ranges and first.headers.get("accept-ranges") != b"none":
        os.truncate(path, length)
        landing_pages = len(slot.task.hop.leads) if slot.task.hop else 0
        disposition = first.headers.get("content-disposition", b"")
        _keep(slot, path, CutDownload(version, size, 0, (), landing_pages, disposition))


def finish(slot: Slot, cut: CutDownload, path: str) -> None:
    """Downloads the rest and writes the whole file to `path`. Raises `NoRanges` if it has changed or ranges fail."""
    rest = slot.place.prefix + "rest"
    try:
        _fetch_rest(slot, cut, rest)
    except Failure:
        if 0 < os.path.getsize(rest) < cut.size - cut.received:
            _keep(slot, rest, cut)
        raise
    with open(path, "wb") as whole:
        for name in (*cut.pieces, None):
            if not (piece := slot.place.intermediates.get(name, slot.place.prefix + "piece") if name else rest):
                raise ranges.NoRanges
            with open(piece, "rb") as file:
                shutil.copyfileobj(file, whole)
    if os.path.getsize(path) != cut.size:
        raise ranges.NoRanges


def _fetch_rest(slot: Slot, cut: CutDownload, path: str) -> None:
    with open(path, "wb") as file:

        def write(chunk: bytes) -> None:
            if cut.received + file.tell() + len(chunk) > cut.size:
                raise ranges.NoRanges
            file.write(chunk)

        def receive(response: Response) -> Callable[[bytes], object]:
            start, _, size = ranges.content_range(response) or (0, 0, 0)
            if (start, size, ranges.version_of(response)) != (cut.received, cut.size, cut.version):
                raise ranges.NoRanges
            slot.reserve_disk(2 * cut.size)
            response.headers.setdefault("content-disposition", cut.disposition)
            return write

        response = slot.get(slot.first_hop, receive, ranges.headers_for(cut.received, cut.size, cut.version))
        if response.status and (failure := diagnose.of_status(response.status, response.headers)).retryable:
            raise ranges.NoRanges if response.status == 501 else failure
        if not file.tell():
            raise ranges.NoRanges
        if cut.received + file.tell() < cut.size:
            raise diagnose.truncated(cut.received + file.tell(), cut.size)


def _keep(slot: Slot, path: str, before: CutDownload) -> None:
    name, received = f"work/{slot.task.id}-cut/{before.received}", before.received + os.path.getsize(path)
    slot.place.intermediates.put(path, name)
    slot.contact.cut = replace(before, received=received, pieces=(*before.pieces, name))
