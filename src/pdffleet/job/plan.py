"""Plans the rounds in which an engine works through a job. Nearly every job needs only the first."""

import itertools

from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.storage import Storage


def first_round(ledger: Ledger, storage: Storage) -> None:
    """Plans all that the list asks for, but in a refresh it delays what a stored original could serve."""
    ledger.plan()
    if ledger.job.is_refreshing:
        with ledger.changing():
            ledger.refresh.check_originals_first()
    _use_cached_state(ledger, storage)


def second_round(ledger: Ledger, storage: Storage) -> bool:
    """Plans what a refresh delayed, and the duplicates that found no result to share. Returns whether there is any."""
    if ledger.job.is_refreshing:
        ledger.plan()
    if has_work := bool(len(ledger.backlog)):
        _use_cached_state(ledger, storage)
    return has_work


def last_round(ledger: Ledger) -> bool:
    """Plans to fetch whatever is left from its source, as when an original is gone. Returns whether there is any."""
    if has_work := bool(len(ledger.backlog)):
        ledger.backlog.use_cached(())
    return has_work


def _use_cached_state(ledger: Ledger, storage: Storage) -> None:
    rechecks = ledger.refresh.rechecks() if ledger.job.is_refreshing else ()
    ledger.backlog.use_cached(itertools.chain(ledger.originals(storage.address_of), rechecks))
