"""Exports a job's outputs to a folder, as files that are named after their rows."""

import hashlib
import re
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from pdffleet.errors import UsageError
from pdffleet.model.formats import ORIGINAL, SEARCHABLE
from pdffleet.plurals import counted
from pdffleet.redaction import HIDDEN
from pdffleet.reports import rows
from pdffleet.reports.export import file_names, hidden_logins, migration, template
from pdffleet.reports.export.destination import Destination
from pdffleet.reports.export.manifest import LINK_DIGEST_SIZE, Manifest, PlannedRow
from pdffleet.reports.export.placement import Disposition, Placement
from pdffleet.store import identity, option_sets
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.ledger import reports
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.storage import Storage


def write(
    ledger: Ledger, folder: JobFolder, target: Path, name: str | None, notice: Callable[[str], None]
) -> tuple[str, bool]:
    """Exports the files. Returns a sentence with the counts, and whether every output could be exported."""
    kept = rows.kept_names(ledger)
    fields = [*kept, *rows.FIRST_FIELDS, *rows.later_fields(kept)]
    naming = template.Template(template.DEFAULT if name is None else name, fields)
    if target.resolve().is_relative_to(folder.root.resolve()):
        raise UsageError(f"{target} is within the job's own folder. Choose another.")

    with Destination.opened(target, identity.ids_of(folder)) as destination:
        manifest, storage = destination.manifest, Storage(folder, option_sets.remembered_options(ledger).aws)
        destination.survey(naming.depth)
        manifest.plan(_wanted(ledger, folder, naming, manifest))
        migration.adopt_files(manifest, ledger, folder, storage)
        hidden_logins.match_files(manifest, storage)
        placement = Placement(destination, storage)
        placement.place_all()

    counts = placement.counts
    for disposition in Disposition:
        if (count := counts[disposition]) and isinstance(disposition.value, str):
            example = placement.examples[disposition]
            notice(disposition.value.format(rows=counted(count, "row"), files=counted(count, "file"), example=example))
    if failed := reports.lines_with_a_result(ledger, only_failed=True):
        notice(f"Failed, with nothing to export: {counted(failed, 'line')}. --failed lists them in a table.")
    new, updated, unchanged = (
        counts[Disposition.NEW],
        counts[Disposition.UPDATED],
        counts[Disposition.UNCHANGED] + counts[Disposition.EDITED],
    )
    totals = f"{new:,} new, {updated:,} updated, {unchanged:,} unchanged, {counts[Disposition.REMOVED]:,} removed"
    is_whole = not (counts[Disposition.MISSING] or counts[Disposition.NO_FOLDER])
    return f"Wrote {counted(new + updated, 'file')} to {target}: {totals}.", is_whole


def _wanted(ledger: Ledger, folder: JobFolder, naming: template.Template, manifest: Manifest) -> Iterator[PlannedRow]:
    has_originals = ORIGINAL.name in reports.operations(ledger)
    for detail in rows.read(ledger, folder):
        row, name = detail.row, naming.name_of(detail.record(), detail.row.file_name)
        owner = hashlib.blake2s(msgspec.json.encode([name.wanted, row.url]), digest_size=LINK_DIGEST_SIZE).digest()
        if f"{HIDDEN}@" in row.url:
            owner += secrets.token_bytes(8)
        elif "://" not in row.url:  # an earlier export may now be a source
            manifest.note_input(re.split(r"[/\\]", row.url)[-1], bytes.fromhex(row.pdf_sha256 or ""))
        operation = "" if row.error == "bad_line" else row.operation or ""
        stem = f"{name.stem}.searchable" if has_originals and operation == SEARCHABLE.name else name.stem
        name_key = file_names.folded(stem)
        yield PlannedRow(owner, operation, name_key, stem, name.is_exact, detail.stored_outputs, row.converted_at)
