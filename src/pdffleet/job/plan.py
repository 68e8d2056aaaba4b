"""Plans the rounds in which an engine works through a job. Nearly every job needs only the first."""

import itertools

from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.storage import Storage


def first_round(ledger: Ledger, storage: Storage) -> None:
    """Plans the list's work. A refresh delays work that a stored original could serve until that is revalidated."""
    ledger.plan()
    if ledger.job.is_refreshing:
        with ledger.changing():
            ledger.refresh.check_originals_first()
    _use_cached_state(ledger, storage)


def second_round(ledger: Ledger, storage: Storage) -> bool:
    """Plans the work that a refresh delayed, and duplicates with no result to share. Returns whether work remains."""
    if ledger.job.is_refreshing:
        ledger.plan()
    if has_work := bool(len(ledger.backlog)):
        _use_cached_state(ledger, storage)
    return has_work


def last_round(ledger: Ledger) -> bool:
    """Plans to fetch all that is left from its source, as when an original is gone. Returns whether work remains."""
    if has_work := bool(len(ledger.backlog)):
        ledger.backlog.use_cached(())
    return has_work


def _use_cached_state(ledger: Ledger, storage: Storage) -> None:
    rechecks = ledger.refresh.rechecks() if ledger.job.is_refreshing else ()
    ledger.backlog.use_cached(itertools.chain(ledger.originals(storage.address_of), rechecks))
