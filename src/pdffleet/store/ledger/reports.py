"""What is read out of a ledger: its lines with their results, and counts."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from pdffleet.store.ledger import sample, schema
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.sinks.contract import without_member

ROW_COLUMNS = """line, operation, url, iif(problem IS NULL, error, 'bad_line'), coalesce(problem, message),
    outputs, warnings, snippet, kept, failed_pages, http_status, final_url, results.attempts, page_count,
    size, nullif(lower(hex(sha256)), ''), title, author, language, created,
    iif(error IS NULL AND version, strftime('%Y-%m-%dT%H:%M:%SZ', finished, 'unixepoch'), NULL)"""
_LINES_AND_RESULTS = """lines LEFT JOIN results
    ON results.task = lines.task AND results.operation = lines.operation AND NOT stale"""


class Group(NamedTuple):
    """Lines that fared alike."""

    error: str | None
    http_status: int | None
    host: str | None
    warnings: str | None
    lines: int
    finished: int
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
    """Lines done, failed and in all. A run that is confined to a sample counts no line that it will leave waiting."""
    counted = "finished OR lines.task IS NULL OR lines.task IN sample" if sample.is_confined(ledger) else "true"
    bad = "count(*) - count(lines.task)"
    query = f"SELECT {bad} + count(finished), {bad} + count(error), count(*) FROM {_LINES_AND_RESULTS}"
    done, failed, total = ledger.database.execute(f"{query} WHERE {counted}").fetchone()
    return done, failed, total


def lines_with_a_result(ledger: Ledger, only_failed: bool = False) -> int:
    """Also those whose result stands only until it is redone."""
    query = f"""SELECT count(*) FROM lines LEFT JOIN results USING (task, operation)
        WHERE problem IS NOT NULL OR {"error" if only_failed else "finished"} IS NOT NULL"""
    return int(ledger.database.execute(query).fetchone()[0])


def freeze(ledger: Ledger) -> None:
    """From now on, every report shows the same moment of a running job."""
    ledger.database.execute("BEGIN")


def without_waiting_lines(ledger: Ledger) -> Ledger:
    """A temporary copy, which looks like a finished job."""
    copy = schema.temporary_copy(ledger.database)
    copy.executescript("""
        UPDATE results SET stale = 0 WHERE stale;
        DELETE FROM lines WHERE task IS NOT NULL AND NOT EXISTS (
            SELECT 1 FROM results WHERE task = lines.task AND operation = lines.operation);""")
    return Ledger(copy)


def groups(ledger: Ledger) -> Iterator[Group]:
    """The largest first."""
    query = f"""
        SELECT iif(lines.task IS NULL, 'bad_line', error) AS code,
               iif(error = 'http_error', http_status, NULL) AS status,
               iif(error IS NULL, '', coalesce(asked, host)) AS site,
               warnings, count(*) AS size, count(finished), coalesce(sum(retryable), 0), coalesce(message, problem)
        FROM {_LINES_AND_RESULTS} LEFT JOIN tasks ON id = lines.task
        GROUP BY code, status, site, warnings ORDER BY size DESC"""
    return map(Group._make, ledger.database.execute(query))


def lines(ledger: Ledger) -> Iterator[Any]:
    """In input order, as plain tuples, since there may be ten million."""
    return ledger.database.execute(f"""
        SELECT {ROW_COLUMNS} FROM lines LEFT JOIN results USING (task, operation)
        LEFT JOIN versions ON versions.task = lines.task AND number = version ORDER BY lines.rowid""")


def files(ledger: Ledger) -> Iterator[str]:
    """The name of each file or shard that a line points at, once."""
    ledger.database.create_function("without_member", 1, without_member)
    query = """SELECT DISTINCT without_member(json_extract(value, '$[0]')) FROM results, json_each(outputs)
        WHERE EXISTS (SELECT 1 FROM lines WHERE task = results.task AND operation = results.operation)"""
    return (name for (name,) in ledger.database.execute(query))


def sources_with_more_pages(ledger: Ledger, operations: int, pages: int) -> int:
    """How many PDFs of more than `pages` were converted by one of the `operations`, which are given as bits."""
    query = f"""SELECT count(DISTINCT lines.task) FROM {_LINES_AND_RESULTS}
        WHERE lines.operation & ? AND page_count > ? AND error IS NULL"""
    return int(ledger.database.execute(query, (operations, pages)).fetchone()[0])


def kept_type(ledger: Ledger, index: int) -> str:
    """The JSON type of a --keep column's values. JSON Lines can give several, which is "mixed"."""
    query = "SELECT DISTINCT replace(json_type(kept, ?), 'false', 'true') AS kind FROM lines WHERE kind != 'null'"
    kinds = {str(kind) for (kind,) in ledger.database.execute(query, (f"$[{index}]",))} or {"text"}
    return kinds.pop() if len(kinds) == 1 else "real" if kinds == {"integer", "real"} else "mixed"


def source_of(ledger: Ledger, task: int) -> str:
    return str(ledger.database.execute("SELECT source FROM tasks WHERE id = ?", (task,)).fetchone()[0])


def files_as_listed(ledger: Ledger) -> Iterator[tuple[str, str]]:
    """The spelling in the list, and the whole path, of each source that is a file."""
    return ledger.database.execute("SELECT url, source FROM lines JOIN tasks ON id = task WHERE host = ''")


def lines_with_paths(ledger: Ledger) -> Iterator[tuple[int, str, str]]:
    """The number, the spelling and the whole path, once however many operations the line has."""
    return ledger.database.execute("""
        SELECT line, url, source FROM tasks CROSS JOIN lines ON id = task WHERE host = ''
        GROUP BY line, task ORDER BY min(lines.rowid)""")


def list_findings(ledger: Ledger, bad_lines: int, top: int) -> ListFindings:
    execute = ledger.database.execute
    total, good, sources = execute("SELECT count(*), count(task), count(DISTINCT task) FROM lines").fetchone()
    (distinct,) = execute("SELECT count(*) FROM (SELECT DISTINCT task, operation FROM lines WHERE task)").fetchone()
    bad = execute("SELECT problem, url FROM lines WHERE task IS NULL ORDER BY rowid LIMIT ?", (bad_lines,))
    repeated = "SELECT url, count(*) AS n FROM lines WHERE task GROUP BY task HAVING n > count(DISTINCT operation)"
    hosts = "SELECT host, count(*) AS n FROM lines JOIN tasks ON id = task WHERE host != '' GROUP BY host"
    most_named, top_hosts = (execute(f"{query} ORDER BY n DESC LIMIT {top}").fetchall() for query in (repeated, hosts))
    return ListFindings(total, sources, good - distinct, total - good, bad.fetchall(), most_named, top_hosts)
