"""What a list holds, found without touching the network."""

import contextlib
import tempfile
from dataclasses import dataclass
from pathlib import Path

from pdffleet.job.ledger import Ledger
from pdffleet.job.lists import reader
from pdffleet.settings import Settings

BAD_LINES_SHOWN = 50
_TOP = 10


@dataclass
class Findings:
    lines: int
    sources: int
    repeats: int  # lines that ask for what an earlier line asks for
    bad: int
    bad_lines: list[tuple[str, str]]  # the problem, and the line
    most_named: list[tuple[str, int]]
    top_hosts: list[tuple[str, int]]


def check(source: reader.Input, settings: Settings) -> Findings:
    entries = reader.read(source, settings)
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Ledger(Path(folder, "ledger"))) as ledger:
        ledger.take_list(entries, None, ())
        execute = ledger.database.execute
        lines, good, sources = execute("SELECT count(*), count(task), count(DISTINCT task) FROM lines").fetchone()
        (distinct,) = execute("SELECT count(*) FROM (SELECT DISTINCT task, operation FROM lines WHERE task)").fetchone()
        return Findings(
            lines,
            sources,
            good - distinct,
            lines - good,
            execute(
                f"SELECT problem, url FROM lines WHERE task IS NULL ORDER BY rowid LIMIT {BAD_LINES_SHOWN}"
            ).fetchall(),
            execute(
                f"SELECT url, count(*) AS n FROM lines WHERE task GROUP BY task HAVING n > count(DISTINCT operation) "
                f"ORDER BY n DESC LIMIT {_TOP}"
            ).fetchall(),
            execute(
                f"SELECT host, count(*) AS n FROM lines JOIN tasks ON id = task WHERE host != '' GROUP BY host "
                f"ORDER BY n DESC LIMIT {_TOP}"
            ).fetchall(),
        )
