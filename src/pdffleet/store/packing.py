"""--pack: moves outputs from the spool into tar shards, and with --store uploads each shard once it is closed.

With --store, up to three shards are on the local disk at a time.
"""

import os
import secrets
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

from msgspec.structs import replace

from pdffleet import filesystem, s3
from pdffleet.model.attachments import has_figures, relinked
from pdffleet.model.outcome import Outcome, StoredFile
from pdffleet.options.parts import Options
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.sinks import shard, spool
from pdffleet.store.sinks.bucket import StoreSink
from pdffleet.store.sinks.folder import stored_file

SHARD_BYTES, SHARD_SECONDS = 256_000_000, 600


@dataclass
class _OpenShard:
    name: str
    writer: shard.ShardWriter
    opened_at: float = field(default_factory=time.monotonic)
    members: set[str] = field(default_factory=set)


class Packer:
    """Packs outputs into shards. Between `pack` and recording, call only `has_room_for`, `pack` and `commit`."""

    def __init__(self, ledger: Ledger, folder: JobFolder, options: Options) -> None:
        self._shards = ledger.shards
        self._root = folder.root
        self._options = options
        self._open: _OpenShard | None = None
        self._upload: tuple[str, Future[str]] | None = None  # a shard's name, and its address

    def is_filling(self, name: str) -> bool:
        return self._open is not None and self._open.name == name

    def has_room_for(self, outcome: Outcome) -> bool:
        """Returns whether the outcome fits the open shard. Its outputs stay together, and no name may occur twice."""
        files = (file for result in outcome.results for file in result.outputs if spool.is_spooled(file.name))
        if outcome.run or not (members := [spool.member_name(outcome.task, file.name) for file in files]):
            return True
        return (
            self._open is not None and self._open.writer.size < SHARD_BYTES and self._open.members.isdisjoint(members)
        )

    def make_room_for(self, outcome: Outcome) -> None:
        if not self.has_room_for(outcome):
            self._close_shard()
            name = self._shards.open(secrets.token_hex(4), self._options.output.store)  # lets jobs share a store
            self._open = _OpenShard(name, shard.ShardWriter(self._root / name))

    def pack(self, outcome: Outcome) -> None:
        """Moves the outcome's spooled files into the open shard. A result that lacks a file is left to be redone."""

        def is_there(file: StoredFile) -> bool:
            return not spool.is_spooled(file.name) or os.path.exists(f"{self._root}/{file.name}")

        outcome.results = [result for result in outcome.results if all(map(is_there, result.outputs))]
        for result in outcome.results:
            if has_figures(file.name for file in result.outputs) and spool.is_spooled(result.outputs[0].name):
                result.outputs = [self._linked_to_members(outcome.task, *result.outputs), *result.outputs[1:]]
            result.outputs = [self._packed(outcome.task, file) for file in result.outputs]

    def commit(self) -> None:
        """Makes the new members visible. Call it within the transaction that records their results."""
        if self._open:
            self._open.writer.commit()
            self._shards.note_size(self._open.name, self._open.writer.size)

    def poll(self) -> None:
        """Closes the open shard if it is older than SHARD_SECONDS, and records an upload that has finished."""
        if self._open and time.monotonic() - self._open.opened_at > SHARD_SECONDS:
            self._close_shard()
        if self._upload and self._upload[1].done():
            self._await_upload()

    def upload_pending(self) -> None:
        """Uploads the shards that an interrupted run left behind."""
        for each in self._shards.all():
            if each.store and (self._root / each.name).exists():
                self._start_upload(each.name, each.store)
        self._await_upload()

    def finish(self) -> None:
        self._close_shard()
        self._await_upload()

    def close(self) -> None:
        """Closes the open shard's file without finishing the shard. The next run finishes it."""
        if self._open:
            self._open.writer.close()

    def _linked_to_members(self, task: int, document: StoredFile, *figures: StoredFile) -> StoredFile:
        """Rewrites a spooled document, so that its links work when the shard is unpacked."""
        path = self._root / document.name
        path.write_bytes(relinked(path.read_bytes(), [spool.member_name(task, each.name) for each in figures]))
        return replace(stored_file(str(path), document.name), pages=document.pages)

    def _packed(self, task: int, file: StoredFile) -> StoredFile:
        if not spool.is_spooled(file.name):
            return file
        assert self._open
        path, member = f"{self._root}/{file.name}", spool.member_name(task, file.name)
        offset = self._open.writer.add(path, member)
        self._open.members.add(member)
        filesystem.discard(path)
        return replace(file, name=f"{self._open.name}#{member}", offset=offset)

    def _close_shard(self) -> None:
        if not (filled := self._open):
            return
        self._open = None
        filled.writer.close()
        if not filled.members:  # the outputs that it was opened for were already stored
            filesystem.discard(self._root / filled.name)
            self._shards.forget(filled.name)
            return
        self._shards.close(filled.name)
        if store := self._options.output.store:
            self._start_upload(filled.name, store)

    def _start_upload(self, name: str, store: str) -> None:
        """Starts a background upload once the last has ended, so a slow network pauses the job and spares the disk."""
        self._await_upload()
        sink = StoreSink(s3.client("s3", self._options.aws), store, self._options.output.job_tag)
        thread = ThreadPoolExecutor(1, "shard")
        self._upload = name, thread.submit(sink.upload, str(self._root / name), name)
        thread.shutdown(wait=False)

    def _await_upload(self) -> None:
        if self._upload:
            (name, upload), self._upload = self._upload, None
            self._shards.uploaded(name, upload.result())
            filesystem.remove(self._root / name)
