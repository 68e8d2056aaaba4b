"""A queue of fragments that can be searched ahead. Queued fragments are kept on disk, so memory use is constant."""

import pickle
import sqlite3
from collections.abc import Iterator
from typing import Self

from pdffleet.fetch.archives.warc.fragments import Fragment


class Lookahead:
    def __init__(self, fragments: Iterator[Fragment]) -> None:
        self._fragments = fragments
        self._taken = self._read = 0  # offsets; the fragments between them are queued
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("CREATE TABLE waiting (following INTEGER PRIMARY KEY, fragment BLOB)")

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Fragment:
        fragment = next(self.ending_after(self._taken)) if self._taken < self._read else next(self._fragments)
        self.drop_through(fragment)
        return fragment

    def drop_through(self, fragment: Fragment) -> None:
        self._taken = fragment.tail.following
        self._read = max(self._read, self._taken)

    def ending_after(self, offset: int) -> Iterator[Fragment]:
        """Yields the remaining fragments that end after `offset`, without consuming them."""
        offset, execute = max(offset, self._taken), self._database.execute
        while offset < self._read:
            query = "SELECT following, fragment FROM waiting WHERE following > ? ORDER BY following LIMIT 1"
            offset, stored = execute(query, (offset,)).fetchone()
            yield pickle.loads(stored)
        for fragment in self._fragments:
            self._read = fragment.tail.following
            execute("INSERT INTO waiting VALUES (?, ?)", (self._read, pickle.dumps(fragment)))
            if self._read > offset:
                yield fragment

    def close(self) -> None:
        self._database.close()
