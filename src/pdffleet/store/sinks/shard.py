"""Writes a shard: a tar file of outputs. It is a valid tar at every moment, even if the process is killed."""

import contextlib
import os
import re
import shutil
import tarfile
import time
from pathlib import Path

_BLOCK = tarfile.BLOCKSIZE
END = bytes(2 * _BLOCK)
_OUR_MEMBER = re.compile(r"\d{6,}\.((page|table|figure)-[\w-]+\.|searchable\.)?\w+")


class ShardWriter:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(exist_ok=True)
        self.size = 0  # bytes, without the end-of-archive blocks
        self._file = path.open("xb")
        self._held_back: tuple[int, bytes] | None = None

    def add(self, path: str, member: str) -> int:
        """Appends the file as `member`, and returns the offset of its data."""
        info = tarfile.TarInfo(member)
        info.size, info.mtime = os.path.getsize(path), int(time.time())
        header = info.tobuf(tarfile.GNU_FORMAT)
        if not self._held_back:  # readers stop at an empty header, and so see nothing before `commit`
            self._held_back, header = (self.size, header), bytes(_BLOCK)
        self._file.write(header)
        with open(path, "rb") as file:
            shutil.copyfileobj(file, self._file)
        self._file.write(bytes(-info.size % _BLOCK))
        offset, self.size = self.size + _BLOCK, self._file.tell()
        return offset

    def commit(self) -> None:
        if self._held_back:
            (place, header), self._held_back = self._held_back, None
            self._file.write(END)
            self._file.seek(place)  # seeking also flushes
            self._file.write(header)
            self._file.seek(self.size)

    def close(self) -> None:
        with self._file:
            self._file.flush()
            os.fsync(self._file.fileno())


def truncate_shard(path: Path, size: int) -> None:
    """Truncates a shard after its last whole member within `size` bytes, unless a person has rewritten it."""
    end, found_size = 0, path.stat().st_size
    with contextlib.suppress(tarfile.ReadError), tarfile.open(path, "r:") as shard:
        for member in shard:
            if not _OUR_MEMBER.fullmatch(member.name) or member.uname:
                return
            if (after := member.offset_data + member.size + -member.size % _BLOCK) <= min(size, found_size):
                end = after
    if end < size and found_size >= end + len(END) and found_size % tarfile.RECORDSIZE == 0:
        return  # somebody removed members with tar, which pads the rest
    with path.open("r+b") as file:
        file.seek(end)
        file.write(END)
        file.truncate()
        os.fsync(file.fileno())
