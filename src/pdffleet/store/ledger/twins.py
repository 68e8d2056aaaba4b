"""The results that were made from the same bytes as some other source has."""

from collections.abc import Iterator

from pdffleet.model.formats import FORMATS, Operation
from pdffleet.model.outcome import Result, Twin
from pdffleet.model.version import Metadata, Version
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.ledger.shelf import decode_outputs

_MOST_TRIED = 20


def candidates(ledger: Ledger, version: Version, operation: Operation) -> Iterator[Twin]:
    """Where `version` has no hash, these only have its size."""
    rows = ledger.database.execute(
        f"""SELECT outputs, warnings, snippet, failed_pages, page_count, title, author, language, created
            FROM versions INDEXED BY contents CROSS JOIN results ON results.task = versions.task AND version = number
            WHERE size = ? AND sha256 IS ? AND operation = ? AND NOT stale AND error IS NULL LIMIT {_MOST_TRIED}""",
        (version.size, version.sha256 and bytes.fromhex(version.sha256), FORMATS[operation].bit),
    )
    for outputs, warnings, snippet, failed, page_count, *metadata in rows.fetchall():
        failed_pages = list(map(int, failed.split()))
        result = Result(operation, None, None, decode_outputs(outputs), warnings.split(), snippet, failed_pages)
        yield Twin(result, page_count, Metadata(*metadata))


def files_of(ledger: Ledger, task: int) -> set[str]:
    """The names in the task's results, present and earlier."""
    query = "SELECT outputs FROM results WHERE task = ?1 UNION ALL SELECT outputs FROM shelf WHERE task = ?1"
    rows = ledger.database.execute(query, (task,))
    return {file.name for (outputs,) in rows if outputs for file in decode_outputs(outputs)}
