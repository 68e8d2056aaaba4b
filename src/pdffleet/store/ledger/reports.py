"""Read-only queries on a ledger: its lines with their outcomes, and counts."""

import json
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple, cast

from pdffleet.model.formats import Operation
from pdffleet.store.ledger import sample
from pdffleet.store.ledger.backlog import operations_in
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.ledger.schema import LINES_AND_OUTCOMES, Redo
from pdffleet.store.sinks.contract import without_member

_WITH_RESULTS = f"{LINES_AND_OUTCOMES} LEFT JOIN results ON results.id = result AND error IS NULL"
_WARNINGS = "warnings || iif(outdated IS NULL, '', ' outdated')"
_HOST = "(SELECT host FROM sources WHERE sources.id = lines.source)"
_HAS_A_ROW = "(redo IS NOT NULL OR lines.source IS NULL)"  # includes a row that is waiting to be redone

ROW_TABLES = f"{_WITH_RESULTS} LEFT JOIN documents ON documents.id = outcomes.document"
ROW_COLUMNS = f"""line, lines.operation, url, iif(problem IS NULL, error, 'bad_line'), coalesce(problem, message),
    outputs, {_WARNINGS}, snippet, kept, failed_pages, warning_pages, scanned_pages, text_language,
    iif(size, (SELECT file_name FROM sources WHERE sources.id = lines.source), NULL),
    version, producer, is_tagged, iif(error = 'password_required', true, is_encrypted), standard,
    http_status, final_url, attempts,
    outcomes.page_count, size, nullif(lower(hex(sha256)), ''), title, author, language, created,
    iif(error IS NULL AND size, strftime('%Y-%m-%dT%H:%M:%SZ', finished, 'unixepoch'), NULL)"""

ResultRows = Iterator[tuple[int, int, str, int | None]]


class Group(NamedTuple):
    """Lines with the same error, status, host and warnings."""

    error: str | None
    http_status: int | None
    host: str | None
    warnings: str | None
    is_waiting: bool
    lines: int
    retryable: int
    example: str


class ListFindings(NamedTuple):
    lines: int
    sources: int
    repeats: int  # lines that ask for what an earlier line asks for
    bad: int
    bad_lines: list[tuple[str, str]]  # the problem, and the line
    most_named: list[tuple[str, int]]
    top_hosts: list[tuple[str, int]]


def progress(ledger: Ledger) -> tuple[int, int, int]:
    """Returns the numbers of done, failed and all lines. Lines that a sample leaves waiting are not counted."""
    counted = "redo = 0 OR lines.source IS NULL OR lines.source IN sample" if sample.is_confined(ledger) else "true"
    done, failed, total = ledger.database.execute(f"""
        SELECT count(problem) + total(redo = 0), count(problem) + total(redo = 0 AND error IS NOT NULL), count(*)
        FROM {LINES_AND_OUTCOMES} WHERE {counted}""").fetchone()
    return int(done), int(failed), total


def lines_with_a_result(ledger: Ledger, only_failed: bool = False) -> int:
    condition = "coalesce(problem, error) IS NOT NULL" if only_failed else _HAS_A_ROW
    return int(ledger.database.value(f"SELECT count(*) FROM {LINES_AND_OUTCOMES} WHERE {condition}"))


def freeze(ledger: Ledger) -> None:
    """Starts a read transaction, so that all later queries see the same snapshot of a running job."""
    ledger.database.execute("BEGIN")


def without_waiting_lines(ledger: Ledger) -> Ledger:
    """Returns a temporary copy that looks like a finished job."""
    copy = ledger.database.temporary_copy()
    copy.executescript(f"""
        DELETE FROM lines WHERE rowid IN (SELECT lines.rowid FROM {LINES_AND_OUTCOMES} WHERE NOT {_HAS_A_ROW});
        UPDATE outcomes SET redo = redo & {Redo.LOST} WHERE redo;""")
    return Ledger(copy)


def groups(ledger: Ledger) -> Iterator[Group]:
    """Yields the lines' groups, the largest first."""
    query = f"""
        SELECT iif(problem IS NULL, error, 'bad_line') AS code, iif(error = 'http_error', http_status, NULL) AS status,
               iif(error IS NULL, '', coalesce(final_host, {_HOST})) AS site, {_WARNINGS} AS cases,
               problem IS NULL AND redo IS NOT 0 AS is_waiting,
               count(*) AS size, coalesce(sum(retryable), 0), coalesce(message, problem)
        FROM {_WITH_RESULTS} GROUP BY code, status, site, cases, is_waiting ORDER BY size DESC"""
    return map(Group._make, ledger.database.execute(query))


def lines(ledger: Ledger) -> Iterator[Any]:
    """Yields every line in input order, as a plain tuple, since there may be ten million."""
    return ledger.database.execute(f"SELECT {ROW_COLUMNS} FROM {ROW_TABLES} ORDER BY lines.rowid")


def failures(ledger: Ledger, sources: Collection[int], with_bad_lines: bool) -> Iterator[tuple[int, str, str, str]]:
    """Yields the number, the link, the error and the message of each failed line of these sources."""
    if with_bad_lines:
        yield from ledger.database.execute("SELECT line, url, 'bad_line', problem FROM lines WHERE source IS NULL")
    query = f"""SELECT DISTINCT line, url, error, message FROM {LINES_AND_OUTCOMES}
        WHERE lines.source IN (SELECT value FROM json_each(?)) AND error IS NOT NULL AND redo = 0"""
    yield from ledger.database.execute(query, (str(list(sources)),))


def last_result_at(ledger: Ledger) -> float | None:
    return cast(float | None, ledger.database.value("SELECT max(finished) FROM outcomes"))


def last_place(ledger: Ledger) -> int:
    """Returns the last row's position in the list, from 1. Rows may share a line number, but not a position."""
    return int(ledger.database.value("SELECT coalesce(max(rowid), 0) FROM lines"))


def rows_between(ledger: Ledger, first: int, last: int) -> Iterator[Any]:
    """Yields each row's position, its host, its source's outputs for other operations, and the columns of `lines`."""
    other_outputs = f"""
        SELECT nullif(json_group_object(CAST(other.operation AS TEXT), json(made.outputs)), '{{}}')
        FROM outcomes AS theirs CROSS JOIN recipes AS other ON other.id = theirs.recipe
        CROSS JOIN results AS made ON made.id = theirs.result
        WHERE theirs.source = lines.source AND theirs.recipe != recipes.id AND other.is_current AND theirs.error IS NULL
        AND NOT theirs.redo & {Redo.LOST}
        AND other.operation IN (SELECT operation FROM lines AS asker WHERE asker.source = theirs.source)"""
    query = f"""
        SELECT lines.rowid, coalesce(iif(error IS NULL, NULL, final_host), {_HOST}, ''), ({other_outputs}),
            {ROW_COLUMNS}
        FROM {ROW_TABLES} WHERE lines.rowid BETWEEN ? AND ? AND {_HAS_A_ROW} ORDER BY lines.rowid"""
    return ledger.database.execute(query, (first, last))


def fingerprint(ledger: Ledger, first: int, last: int) -> str | None:
    """Returns a string that changes whenever one of these rows does, or None if there is no row yet."""
    query = f"""SELECT count(*), total(finished), total(length(outputs)), count(outdated) FROM {_WITH_RESULTS}
        WHERE lines.rowid BETWEEN ? AND ? AND {_HAS_A_ROW}"""
    sums = ledger.database.execute(query, (first, last)).fetchone()
    return repr(sums) if sums[0] else None


def last_result(ledger: Ledger) -> int:
    return int(ledger.database.value("SELECT coalesce(max(id), 0) FROM results"))


def results(ledger: Ledger, operations: int, ids: tuple[int, int] | None = None) -> ResultRows:
    """Yields the document, operation, outputs and page count of each result on this disk, oldest first.

    With `ids`, the results are those in that inclusive range, and otherwise those that a line uses. `operations` is a
    mask.
    """
    which = "BETWEEN ? AND ?" if ids else f"IN (SELECT result FROM {LINES_AND_OUTCOMES} WHERE error IS NULL)"
    query = f"""SELECT coalesce(document, -results.id), made_by.operation, outputs, page_count
        FROM results CROSS JOIN recipes AS made_by ON made_by.id = recipe
        WHERE made_by.operation & ? AND NOT instr(outputs, '://') AND results.id {which} ORDER BY results.id"""
    return ledger.database.execute(query, (operations, *(ids or ())))


def files(ledger: Ledger) -> Iterator[str]:
    """Yields the name of each file or shard that a line points at, once."""
    ledger.database.create_function("without_member", 1, without_member)
    query = f"""SELECT DISTINCT without_member(json_extract(value, '$[0]')) FROM results, json_each(outputs)
        WHERE results.id IN (SELECT result FROM {LINES_AND_OUTCOMES} WHERE error IS NULL)"""
    return (name for (name,) in ledger.database.execute(query))


def sources_with_more_pages(ledger: Ledger, operations: int, pages: int) -> int:
    """Counts the PDFs of more than `pages` that were converted by one of the `operations`, which are given as bits."""
    query = f"""SELECT count(DISTINCT lines.source) FROM {LINES_AND_OUTCOMES}
        WHERE lines.operation & ? AND page_count > ? AND error IS NULL AND redo = 0"""
    return int(ledger.database.value(query, operations, pages))


def kept_type(ledger: Ledger, index: int) -> str:
    """Returns the JSON type of a --keep column's values. JSON Lines can give several, which is "mixed"."""
    query = "SELECT DISTINCT replace(json_type(kept, ?), 'false', 'true') AS kind FROM lines WHERE kind != 'null'"
    kinds = {str(kind) for (kind,) in ledger.database.execute(query, (f"$[{index}]",))} or {"text"}
    return kinds.pop() if len(kinds) == 1 else "real" if kinds == {"integer", "real"} else "mixed"


def address_of(ledger: Ledger, source: int) -> str:
    return str(ledger.database.value("SELECT address FROM sources WHERE id = ?", source))


def any_store(ledger: Ledger) -> str | None:
    """Returns a --store that holds some of the job's outputs."""
    query = "SELECT (SELECT rtrim(destination, '#') FROM results WHERE destination LIKE 's3://%')"
    return cast(str | None, ledger.database.value(query))


def operations(ledger: Ledger) -> tuple[Operation, ...]:
    """Returns the operations that the list asks for."""
    return operations_in(ledger.database.value("SELECT sum(DISTINCT operation) FROM lines WHERE source NOT NULL") or 0)


def hosts(ledger: Ledger) -> Iterator[str]:
    """Yields each host that the list names, once."""
    query = "SELECT DISTINCT host FROM sources WHERE EXISTS (SELECT 1 FROM lines WHERE source = id)"
    yield from (host for (host,) in ledger.database.execute(query))


def lines_on(ledger: Ledger, hosts: list[str]) -> Iterator[tuple[int, str, str, str]]:
    """Yields the number, spelling, host and address of each line on these hosts, once for all its operations."""
    query = """
        SELECT line, url, host, address FROM sources CROSS JOIN lines ON id = source
        WHERE host IN (SELECT value FROM json_each(?)) GROUP BY line, source ORDER BY min(lines.rowid)"""
    return ledger.database.execute(query, (json.dumps(hosts),))


def list_findings(ledger: Ledger, bad_lines: int, top: int) -> ListFindings:
    execute = ledger.database.execute
    total, good, sources = execute("SELECT count(*), count(source), count(DISTINCT source) FROM lines").fetchone()
    (distinct,) = execute("SELECT count(*) FROM (SELECT DISTINCT source, operation FROM lines WHERE source)").fetchone()
    bad = execute("SELECT problem, url FROM lines WHERE source IS NULL ORDER BY rowid LIMIT ?", (bad_lines,))
    repeated = "SELECT url, count(*) AS n FROM lines WHERE source GROUP BY source HAVING n > count(DISTINCT operation)"
    by_host = "SELECT host, count(*) AS n FROM lines JOIN sources ON id = source WHERE host != '' GROUP BY host"
    most_named, top_hosts = (
        execute(f"{query} ORDER BY n DESC LIMIT {top}").fetchall() for query in (repeated, by_host)
    )
    return ListFindings(total, sources, good - distinct, total - good, bad.fetchall(), most_named, top_hosts)
