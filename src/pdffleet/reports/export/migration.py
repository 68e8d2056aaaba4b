"""Assigns to a job the files that it exported under manifest format 1, which knew a job only by its OUTPUT's stem.

Several jobs may share that stem, so each job is checked once, by the outputs that it holds and by when it made them. A
doubtful file is assigned to no job, and so is never replaced.
"""

import math
from datetime import datetime
from pathlib import Path

from pdffleet.reports.export.destination import digest_of
from pdffleet.reports.export.manifest import LINK_DIGEST_SIZE, ExportedFile, Manifest, PlannedRow, content_in
from pdffleet.store import identity
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.storage import Storage

_NANOSECONDS = 10**9


def adopt_files(manifest: Manifest, ledger: Ledger, folder: JobFolder, storage: Storage) -> None:
    if not (files := _under_its_stem(manifest, folder, storage)):
        return
    # The contents of the job's results, and the digests of its files.
    held: set[str | bytes] = {
        f"{file.size} {file.checksum}" for file in ledger.results.all_files() if file.checksum is not None
    }
    made: dict[tuple[bytes | str, str], float] = {}  # by owner or by name, and operation
    for row in manifest.rows("outputs IS NOT NULL"):
        origins = row.origins(storage)
        made[row.owner, row.operation] = time = _made_by(row, origins[0])
        made[row.name_key, row.operation] = max(time, made.get((row.name_key, row.operation), 0))
    sizes = {int(file.origin.split()[0]) for file in files if content_in(file.origin) not in held}
    loose = list(filter(Path.is_file, (folder.root / "files").rglob("*") if sizes else ()))  # superseded ones too
    held.update(digest_of(str(path)) for path in loose if path.stat().st_size in sizes)
    is_held = [content_in(file.origin) in held or file.digest in held for file in files]

    created, last_export = identity.created_at(folder.root), max(_time_in(file.stamp) for file in files)
    if not any(is_held) and any(path.stat().st_mtime_ns <= last_export for path in loose):
        return  # the outputs that the job had at the time are not the exported ones
    # A folder that was copied since is younger than the export, but its rows still show their age.
    existed = min([created, *made.values()]) <= last_export
    wrote_folder = all(is_held) or (existed and 2 * sum(is_held) >= len(files))
    with_logins = {row.name_key for row in manifest.rows(f"length(owner) > {LINK_DIGEST_SIZE}")}
    for file, has_bytes in zip(files, is_held, strict=True):
        exported = _time_in(file.stamp) or last_export
        same_row = made.get((file.owner, file.operation))
        is_remade = (same_row or made.get((file.name_key, file.operation), 0)) > exported
        wrote_file = (same_row or file.name_key in with_logins) and created <= (_time_in(file.origin) or exported)
        if (has_bytes or is_remade) and (wrote_folder or wrote_file):
            manifest.record(file._replace(job=manifest.job))


def _under_its_stem(manifest: Manifest, folder: JobFolder, storage: Storage) -> list[ExportedFile]:
    """Returns the files recorded under the job's stem or a former one, or [] if the job has been checked before.

    A stem counts as a former one if no neighbouring job has it, and the origin of one of its files matches an output.
    """
    is_first = manifest.execute("INSERT OR IGNORE INTO judged VALUES (?)", (manifest.job,)).rowcount
    if not (is_first and (files := manifest.files("job NOT IN judged"))):
        return []
    own_origins = {origin for row in manifest.rows("true") for origin in row.origins(storage) if _time_in(origin)}
    neighbours = {identity.digest(other.name.removesuffix("_files")) for other in folder.root.parent.glob("*_files")}
    stems = {file.job for file in files if file.origin in own_origins} - neighbours
    stems.add(identity.digest(folder.summary.stem))
    return [file for file in files if file.job in stems]


def _made_by(row: PlannedRow, origin: str) -> float:
    """Returns the latest time at which a row's output can have been made. `converted_at` is cut to the second."""
    noted = datetime.fromisoformat(row.converted_at).timestamp() if row.converted_at else 0
    return min((noted + 1) * _NANOSECONDS, _time_in(origin) or math.inf)


def _time_in(text: str) -> int:
    """Returns the time with which a stamp or an origin ends, or 0 where it has none."""
    return int(text.rpartition(" ")[2] or 0)
