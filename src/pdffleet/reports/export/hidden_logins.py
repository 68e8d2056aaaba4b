"""Matches rows whose links have user info to the files that earlier exports wrote for them.

Such a link is shown with ***, so it cannot identify its row: two logins look alike, and format 1 of the manifest
spelled the link differently. So the row gets a new `owner` key at each export, and its files are reassigned to that
key.
"""

import itertools
from collections import defaultdict, deque
from collections.abc import Callable, Hashable

from pdffleet.reports.export.manifest import LINK_DIGEST_SIZE, ExportedFile, Manifest, PlannedRow, content_in
from pdffleet.store.storage import Storage


def match_files(manifest: Manifest, storage: Storage) -> None:
    with_logins = manifest.rows(f"length(owner) > {LINK_DIGEST_SIZE} ORDER BY +name_key, rowid")
    of_no_row = "name_key = ? AND job = ? AND owner NOT IN (SELECT owner FROM wanted) ORDER BY number"
    for name_key, rows in itertools.groupby(with_logins, lambda row: row.name_key):
        _match_same_name(manifest, list(rows), manifest.files(of_no_row, name_key, manifest.job), storage)


def _match_same_name(manifest: Manifest, rows: list[PlannedRow], files: list[ExportedFile], storage: Storage) -> None:
    """Matches rows of one name to files: by their bytes, then by their links, and then in order."""
    documents = defaultdict[tuple[str, int], list[ExportedFile]](list)  # the pages of one share a number
    for file in files:
        documents[file.operation, file.number].append(file)
    unmatched = dict.fromkeys(rows)

    def hand_over(files: list[ExportedFile], row: PlannedRow) -> None:
        manifest.executemany("UPDATE files SET owner = ? WHERE key = ?", ((row.owner, file.key) for file in files))

    def match(of_row: Callable[[PlannedRow], Hashable], of_pages: Callable[[list[ExportedFile]], Hashable]) -> None:
        alike = defaultdict[Hashable, deque[tuple[str, int]]](deque)
        for (operation, number), pages in documents.items():
            alike[operation, of_pages(pages)].append((operation, number))
        for row in list(unmatched):
            if found := alike[row.operation, of_row(row)]:
                hand_over(documents.pop(found.popleft()), row)
                del unmatched[row]

    match(
        lambda row: frozenset(map(content_in, row.origins(storage))),
        lambda pages: frozenset(content_in(page.origin) for page in pages),
    )
    firsts: dict[Hashable, PlannedRow] = {}
    for row in rows:
        is_repeat = firsts.setdefault((row.owner[:LINK_DIGEST_SIZE], row.operation, row.outputs), row) is not row
        if is_repeat and row in unmatched:
            manifest.execute("DELETE FROM wanted WHERE owner = ?", (row.owner,))
            del unmatched[row]
    match(lambda row: row.owner[:LINK_DIGEST_SIZE], lambda pages: pages[0].owner[:LINK_DIGEST_SIZE])
    match(lambda _: None, lambda _: None)
    operations = {row.operation for row in rows}
    # The files of an operation that is no longer asked for stay with their link, as those of any other row do.
    hand_over([file for file in files if file.operation not in operations], rows[0])
