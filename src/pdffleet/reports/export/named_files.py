"""A job's outputs in a folder, named after their rows."""

import hashlib
import re
import secrets
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec

from pdffleet.errors import UsageError
from pdffleet.plurals import counted
from pdffleet.redaction import HIDDEN
from pdffleet.reports import rows
from pdffleet.reports.export import file_names, hidden_logins, migration, template
from pdffleet.reports.export.destination import Destination
from pdffleet.reports.export.manifest import LINK_DIGEST_SIZE, Manifest, Wanted
from pdffleet.reports.export.placement import Fate, Placement
from pdffleet.reports.export.report import Report
from pdffleet.store import identity, option_sets
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.ledger import reports
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.storage import Storage

_NOTICES = {
    Fate.NUMBERED: "Numbered, since another row has the same name: {rows}, such as {example}.",
    Fate.IN_THE_WAY: (
        "Numbered, since a file of yours or of another job has the name: {rows}. "
        "To free a name, move the file, such as {example}, and export again."
    ),
    Fate.EDITED: "Left as you edited them: {files}, such as {example}.",
    Fate.EDITED_AND_OUTDATED: "Out of date, but left as you edited them: {files}, such as {example}.",
    Fate.REMOVED: "Removed, since they no longer belong under their names: {files}, such as {example}.",
    Fate.NOT_REPLACED: "Left from an earlier link, until the row's new one has an output: {files}, such as {example}.",
    Fate.UNNAMED: "Unnamed, since the fields of --name are empty: {rows}, such as {example}.",
    Fate.UNLISTED: "Left, though no row has their names any more: {files}, such as {example}.",
    Fate.INPUT: "Left, since the job now reads them as sources: {files}, such as {example}.",
    Fate.MISSING: (
        "Not exported, since an output is gone or cut short: {rows}, such as {example}. "
        "The job's command makes those on this disk again."
    ),
    Fate.NO_FOLDER: "Not exported, since a file or a symbolic link has their folder's name: {rows}, such as {example}.",
}


def write(ledger: Ledger, folder: JobFolder, target: Path, name: str | None) -> Report:
    kept = rows.kept_names(ledger)
    fields = [*kept, *rows.FIRST_FIELDS, *rows.later_fields(kept)]
    naming = template.Template(template.DEFAULT if name is None else name, fields)
    if target.resolve().is_relative_to(folder.root.resolve()):
        raise UsageError(f"{target} is within the job's own folder. Choose another.")

    with Destination.opened(target, identity.ids_of(folder)) as destination:
        destination.survey(naming.depth)
        destination.manifest.plan(_wanted(ledger, folder, naming, destination.manifest))
        storage = Storage(folder, option_sets.remembered_options(ledger).aws)
        placement = Placement(destination, storage)
        migration.adopt_files(destination.manifest, folder, placement.origins)
        hidden_logins.match_files(destination.manifest, placement.origins)
        placement.place_all()

    counts = placement.counts
    notices = [
        text.format(
            rows=counted(counts[fate], "row"), files=counted(counts[fate], "file"), example=placement.examples[fate]
        )
        for fate, text in _NOTICES.items()
        if counts[fate]
    ]
    if failed := reports.lines_with_a_result(ledger, only_failed=True):
        notices.append(f"Failed, with nothing to export: {counted(failed, 'line')}. --failed lists them in a table.")
    return Report(_totals(counts, target), notices, is_whole=not (counts[Fate.MISSING] or counts[Fate.NO_FOLDER]))


def _wanted(ledger: Ledger, folder: JobFolder, naming: template.Template, manifest: Manifest) -> Iterator[Wanted]:
    for reading in rows.read(ledger, folder):
        row, name = reading.row, naming.name_of(reading.record())
        owner = hashlib.blake2s(msgspec.json.encode([name.wanted, row.url]), digest_size=LINK_DIGEST_SIZE).digest()
        if f"{HIDDEN}@" in row.url:
            owner += secrets.token_bytes(8)
        elif "://" not in row.url:  # an earlier export may now be a source
            manifest.note_input(re.split(r"[/\\]", row.url)[-1], bytes.fromhex(row.pdf_sha256 or ""))
        operation = "" if row.error == "bad_line" else row.operation or ""
        name_key = file_names.folded(name.stem)
        yield Wanted(owner, operation, name_key, name.stem, name.is_exact, reading.stored_outputs, row.converted_at)


def _totals(counts: Counter[Fate], target: Path) -> str:
    new, updated, unchanged = counts[Fate.NEW], counts[Fate.UPDATED], counts[Fate.UNCHANGED] + counts[Fate.EDITED]
    return (
        f"Wrote {counted(new + updated, 'file')} to {target}: "
        f"{new:,} new, {updated:,} updated, {unchanged:,} unchanged, {counts[Fate.REMOVED]:,} removed."
    )
