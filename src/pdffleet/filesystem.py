"""Removes and renames files, retrying while Windows has them locked because another program has them open.

Virus scanners, indexers, browsers and converters that were just killed all release a file within moments.
"""

import contextlib
import itertools
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

_WAIT_SECONDS = 5
# Windows' ERROR_ACCESS_DENIED (from replacing an open file), ERROR_SHARING_VIOLATION and ERROR_LOCK_VIOLATION.
_IN_USE = (5, 32, 33)

AnyPath = str | os.PathLike[str]


def is_in_use(error: BaseException) -> bool:
    return getattr(error, "winerror", None) in _IN_USE


def replace(path: AnyPath, target: AnyPath) -> None:
    _retry_while_locked(lambda: os.replace(path, target))


def remove(path: AnyPath) -> None:
    _retry_while_locked(lambda: os.remove(path))


def aside_names(stem: str, ending: str) -> Iterator[str]:
    """Yields the names to try for a file that is in the way: a.original.txt, a.original-2.txt, and so on."""
    return (f"{stem}.original{f'-{copy}' if copy > 1 else ''}{ending}" for copy in itertools.count(1))


def set_aside(path: Path) -> Path:
    """Renames a file that is in the way, as a.txt to a.original.txt, and returns its new path."""
    names = aside_names(path.stem, path.suffix)
    free = next(other for other in map(path.with_name, names) if not os.path.lexists(other))
    replace(path, free)
    return free


def discard(path: AnyPath) -> None:
    """Removes a file if possible. A file that is missing or stays locked is no error."""
    try:
        remove(path)
    except OSError as error:
        if not (isinstance(error, FileNotFoundError) or is_in_use(error)):
            raise


def discard_folder(path: AnyPath) -> None:
    """Removes as much of a folder as possible, and ignores errors."""
    with contextlib.suppress(OSError):
        _retry_while_locked(lambda: shutil.rmtree(path))
    shutil.rmtree(path, ignore_errors=True)


@contextlib.contextmanager
def temporary_folder(parent: AnyPath | None = None) -> Iterator[str]:
    """Yields a temporary folder. Unlike `TemporaryDirectory`, it does not raise if a file cannot be removed."""
    path = tempfile.mkdtemp(prefix=".pdffleet-" if parent else "pdffleet-", dir=parent)
    try:
        yield path
    finally:
        discard_folder(path)


def is_denied(path: Path, access: int) -> bool:
    """Returns whether the file exists and forbids the access. Opening it to check would drop this process's locks."""
    try:
        path.stat()
        is_allowed = os.access(path, access, effective_ids=os.access in os.supports_effective_ids)
        return not is_allowed and path.exists()  # a database's log file may vanish between the calls
    except OSError as error:
        return isinstance(error, PermissionError)


def _retry_while_locked(change: Callable[[], object]) -> None:
    try:
        change()
        return
    except OSError as error:
        if not is_in_use(error):
            raise
    import tenacity  # imported late, or every converter would load it

    tenacity.Retrying(
        retry=tenacity.retry_if_exception(is_in_use),
        wait=tenacity.wait_exponential(multiplier=0.005, max=0.25),
        stop=tenacity.stop_after_delay(_WAIT_SECONDS),
        reraise=True,
    )(change)
