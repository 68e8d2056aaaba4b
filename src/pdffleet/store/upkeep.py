"""Keeps the ledger and the files consistent: finds lost outputs, and deletes unused ones.

Pruning also removes the pages of unfinished long PDFs. A kill can leave a few files that no row names, which are reused
when the same options run again.
"""

import tarfile
import zlib
from collections.abc import Callable

from pdffleet import filesystem
from pdffleet.model.outcome import StoredFile
from pdffleet.options.parts import Options
from pdffleet.plurals import counted
from pdffleet.store.inventory import GONE, Inventory
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.sinks import shard
from pdffleet.store.sinks.contract import is_remote
from pdffleet.store.sinks.spool import is_spooled
from pdffleet.store.storage import Storage


def find_losses(ledger: Ledger, folder: JobFolder, options: Options, notice: Callable[[str], None]) -> None:
    """Marks for redoing each result that has a missing or truncated file, as after a power failure."""
    storage, shard_sizes = Storage(folder, options.aws), _repair_shards(ledger, folder)
    outputs, intermediates = Inventory(folder.root, options.aws), Inventory(folder.intermediates, options.aws)

    def is_there(file: StoredFile) -> bool:
        if is_spooled(file.name) and not options.output.pack:
            return False
        if (size := outputs.size_of(file.container)) is None:
            return True
        if size < (file.offset or 0) + file.size:
            return False
        return shard_sizes.get(file.container, size) == size or is_intact_member(file)

    def is_intact_member(file: StoredFile) -> bool:
        """Checks a member's name as well as its bytes, since tar shifts the others when it deletes one."""
        name = file.name.rpartition("#")[2].encode() + b"\0"
        header = StoredFile(file.name, len(name), zlib.crc32(name), (file.offset or 0) - tarfile.BLOCKSIZE)
        return storage.is_unedited(header) and storage.is_unedited(file)

    with ledger.database.transaction():
        if any_lost := ledger.results.mark_lost(
            is_there, lambda file: (intermediates.size_of(file.name) or 0) >= file.size
        ):
            ledger.job.is_planned, ledger.job.summary_stamp = False, None
        for name, size in shard_sizes.items():
            if size == GONE:
                ledger.shards.close(name)
    if any_lost:
        notice("Some outputs have expired, been removed or been cut short, so they are made again.")


def _repair_shards(ledger: Ledger, folder: JobFolder) -> dict[str, int]:
    """Repairs interrupted shards, and returns the size at which each is trusted unread, or GONE if it was left open."""
    sizes = {}
    for name, size, is_closed, _ in ledger.shards.all():
        path = folder.root / name
        if not size:
            filesystem.discard(path)
            ledger.shards.forget(name)
            continue
        sizes[name] = size + len(shard.END) if is_closed else GONE
        if not is_remote(name) and path.exists() and (not is_closed or path.stat().st_size < size):
            shard.truncate_shard(path, size)
    return sizes


def prune(ledger: Ledger, folder: JobFolder, options: Options) -> str:
    """Deletes the files that no current outcome uses, and returns what to tell the user."""
    storage = Storage(folder, options.aws, ledger.job.tag)
    shard_sizes = {each.name: each.size + len(shard.END) for each in ledger.shards.all()}
    ledger.results.drop_superseded()
    deleted, left, example = 0, 0, ""
    for files in ledger.results.unused_files():
        if storage.delete(files, shard_sizes.get(files[0].container)):
            deleted += 1
        else:
            left, example = left + 1, folder.relative(files[0].container)
    ledger.results.forget_unused()
    pruned = f"Pruned {counted(deleted, 'file')} that no row points at any more."
    reason = "Left for you to delete, since they were edited, or written by another job or an earlier release"
    return f"{pruned} {reason}: {left:,}, such as {example}." if left else pruned
