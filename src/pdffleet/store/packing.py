"""--pack: moves outputs from the spool into tar shards, and with --store uploads each shard once it is closed."""

import secrets
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

from msgspec.structs import replace

from pdffleet import filesystem, s3
from pdffleet.model.outcome import Outcome, StoredFile
from pdffleet.options.parts import Options
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.sinks import shard, spool

SHARD_BYTES, SHARD_SECONDS = 256_000_000, 600


@dataclass
class _Filling:
    name: str
    writer: shard.ShardWriter
    opened_at: float = field(default_factory=time.monotonic)
    members: set[str] = field(default_factory=set)


class Packer:
    def __init__(self, ledger: Ledger, folder: JobFolder, options: Options) -> None:
        self._shards = ledger.shards
        self._root = folder.root
        self._store, self._aws = options.output.store, options.aws
        self._open: _Filling | None = None
        self._upload: tuple[str, str, Future[None]] | None = None  # the shard's name and address
        self._unshipped: dict[str, set[int]] = {}  # with the tasks that point into each

    def will_ship(self, file: StoredFile) -> bool:
        return file.container in self._unshipped

    def has_room_for(self, outcome: Outcome) -> bool:
        """A source's outputs stay together, and no shard has a name twice."""
        if not (filling := self._open):
            return True
        members = (spool.member_name(outcome.task, file.name) for file in _spooled(outcome))
        return filling.writer.size < SHARD_BYTES and filling.members.isdisjoint(members)

    def pack(self, outcome: Outcome) -> None:
        for result in outcome.results:
            result.outputs = [self._packed(outcome.task, file) for file in result.outputs]
            for file in filter(self.will_ship, result.outputs):
                self._unshipped[file.container].add(outcome.task)

    def commit(self) -> None:
        """Call it just before the results are recorded."""
        if self._open:
            self._open.writer.commit()
            self._shards.note_size(self._open.name, self._open.writer.size)

    def tend(self) -> None:
        """This and what follows may be called only when all that was packed has been recorded."""
        if self._open and time.monotonic() - self._open.opened_at > SHARD_SECONDS:
            self.close_shard()
        if self._upload and self._upload[2].done():
            self._await_upload()

    def close_shard(self) -> None:
        if filling := self._open:
            self._open = None
            filling.writer.close()
            self._shards.close(filling.name)
            if self._store:
                self._ship(filling.name, self._store)

    def ship_leftovers(self) -> None:
        """Of a run that was stopped."""
        for each in self._shards.all():
            if each.store and (self._root / each.name).exists():
                self._ship(each.name, each.store)
        self._await_upload()

    def finish(self) -> None:
        self.close_shard()
        self._await_upload()

    def close(self) -> None:
        """The next run closes the shard."""
        if self._open:
            self._open.writer.close()

    def _packed(self, task: int, file: StoredFile) -> StoredFile:
        if not spool.is_spooled(file.name):
            return file
        filling = self._open = self._open or self._new_shard()
        path, member = f"{self._root}/{file.name}", spool.member_name(task, file.name)
        offset = filling.writer.add(path, member)
        filling.members.add(member)
        filesystem.discard(path)
        return replace(file, name=f"{filling.name}#{member}", offset=offset)

    def _new_shard(self) -> _Filling:
        name = self._shards.open(secrets.token_hex(4), self._store)  # so that jobs can share a store
        if self._store:
            self._unshipped[name] = set()
        return _Filling(name, shard.ShardWriter(self._root / name))

    def _ship(self, name: str, store: str) -> None:
        """One at a time, so that a slow line holds the job back before the disk is full."""
        self._await_upload()
        address, thread = f"{store.rstrip('/')}/{name}", ThreadPoolExecutor(1, "shard")
        client, path = s3.client("s3", self._aws), str(self._root / name)
        self._upload = name, address, thread.submit(s3.upload, client, path, address, ContentType="application/x-tar")
        thread.shutdown(wait=False)

    def _await_upload(self) -> None:
        if self._upload:
            (name, address, upload), self._upload = self._upload, None
            upload.result()
            self._shards.moved(name, address, self._unshipped.pop(name, None))
            filesystem.remove(self._root / name)


def mend_shards(ledger: Ledger, folder: JobFolder) -> list[str]:
    """Returns those whose members must be checked: they were left open, or are gone or cut short."""
    doubted = []
    for name, size, is_closed, _ in ledger.shards.all():
        path = folder.root / name
        if not size:
            filesystem.discard(path)
            ledger.shards.forget(name)
        elif not (is_closed and path.exists() and path.stat().st_size == size + len(shard.END)):
            doubted.append(name)
            if path.exists() and (not is_closed or path.stat().st_size < size):
                shard.cut_back(path, size)
    return doubted


def _spooled(outcome: Outcome) -> list[StoredFile]:
    return [file for result in outcome.results for file in result.outputs if spool.is_spooled(file.name)]
