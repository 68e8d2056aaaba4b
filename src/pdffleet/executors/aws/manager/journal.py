"""Writes a job's journal, with checkpoints so that a new manager need not read every entry."""

import zlib
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from pdffleet.executors.aws.cluster import Cluster
from pdffleet.executors.aws.protocol import JobKeys
from pdffleet.model.outcome import Outcome
from pdffleet.store.ledger.backlog import slim_outcome

_LARGEST_ENTRY = 5000  # outcomes
_OUTCOMES_PER_CHECKPOINT = 100_000  # bounds memory
_ENTRIES_PER_CHECKPOINT = 50


class _Checkpoint(Struct):
    """A summary of journal entries for the backlog, from the entry in its key up to `next_entry`."""

    next_entry: int
    entries: list[msgspec.Raw]  # kept encoded, which takes far less memory


class Journal:
    def __init__(self, cluster: Cluster, keys: JobKeys) -> None:
        self._cluster = cluster
        self._keys = keys
        self._unwritten: list[Outcome] = []
        self._checkpoint_from = self._checkpoint_size = 0
        self._checkpoint = _Checkpoint(0, [])

    def replay(self) -> Iterator[list[Outcome]]:
        """Yields the outcomes that earlier managers journalled. Call it before adding any."""
        while data := self._cluster.bucket.read(self._keys.checkpoint(self._checkpoint_from)):
            stored = msgspec.json.decode(zlib.decompress(data), type=_Checkpoint)
            self._checkpoint_from = self._checkpoint.next_entry = stored.next_entry
            yield from (msgspec.json.decode(entry, type=list[Outcome]) for entry in stored.entries)
        while (outcomes := self._cluster.journal(self._keys, self._checkpoint.next_entry)) is not None:
            self._passed(outcomes, self._checkpoint.next_entry + 1)
            yield outcomes

    def add(self, outcomes: list[Outcome]) -> None:
        self._unwritten += outcomes
        if len(self._unwritten) >= _LARGEST_ENTRY:
            self.flush()

    def flush(self) -> None:
        if outcomes := self._unwritten:
            self._unwritten = []
            self._passed(outcomes, self._cluster.append(self._keys, self._checkpoint.next_entry, outcomes))

    def close(self) -> None:
        """Ends the journal with an empty entry, which tells the client to read the job's ending."""
        self.flush()
        self._cluster.append(self._keys, self._checkpoint.next_entry, [])

    def _passed(self, outcomes: list[Outcome], next_entry: int) -> None:
        checkpoint = self._checkpoint
        checkpoint.entries.append(msgspec.Raw(msgspec.json.encode(list(map(slim_outcome, outcomes)))))
        self._checkpoint_size += len(outcomes)
        checkpoint.next_entry = next_entry
        is_long = next_entry - self._checkpoint_from >= _ENTRIES_PER_CHECKPOINT
        if is_long or self._checkpoint_size >= _OUTCOMES_PER_CHECKPOINT:
            data = zlib.compress(msgspec.json.encode(checkpoint), 1)
            self._cluster.bucket.write(self._keys.checkpoint(self._checkpoint_from), data)
            self._checkpoint_from, self._checkpoint_size, checkpoint.entries = next_entry, 0, []
