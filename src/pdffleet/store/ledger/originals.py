"""The PDFs that ToPDF has kept. Whatever else is asked of such a source is converted from that file."""

from collections.abc import Callable, Iterator

from pdffleet.model import member
from pdffleet.model.formats import ORIGINAL
from pdffleet.model.task import HeldOriginal
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.ledger.shelf import decode_outputs


def held(ledger: Ledger, address_of: Callable[[str], str]) -> Iterator[tuple[int, HeldOriginal]]:
    """For each undone task that has one. `address_of` is given an output's name."""
    rows = ledger.database.execute(f"""
        SELECT id, outputs, sha256, http_status, final_url FROM tasks
        CROSS JOIN results ON results.task = id AND operation = {ORIGINAL.bit}
        CROSS JOIN versions ON versions.task = id AND number = version
        WHERE todo > 0 AND error IS NULL AND NOT stale""")
    for task, outputs, sha256, http_status, final_url in rows:
        (file,) = decode_outputs(outputs)
        address, place = address_of(file.container), None
        if file.offset is not None:
            address, place = member.address_of(address, "original"), member.Member(file.offset, file.size)
        yield task, HeldOriginal(address, sha256.hex(), http_status, final_url, place)
