"""A job's sample: which sources are in it, what each cost, and how many others there are on each host."""

import functools
import hashlib
import itertools
from collections.abc import Iterable

import msgspec

from pdffleet.model.cost import Cost
from pdffleet.model.observation import Observation
from pdffleet.model.outcome import Outcome
from pdffleet.options import catalogue
from pdffleet.options.parts import ConvertOptions
from pdffleet.store.ledger.backlog import bits_of, operations_in
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.ledger.shelf import decode_outputs

_SIZE = "sample"  # the key of the note, which stands until the whole job is asked for
_COSTS = """CREATE TABLE IF NOT EXISTS costs (
    task INTEGER, recipes TEXT, operations INTEGER NOT NULL, cost BLOB NOT NULL, PRIMARY KEY (task, recipes))"""
_IS_LISTED = "EXISTS (SELECT 1 FROM lines WHERE task = tasks.id)"

_decode_cost = msgspec.json.Decoder(Cost).decode


def size(ledger: Ledger) -> int | None:
    """None unless the job is held to a sample."""
    return int(note) if (note := ledger.recall(_SIZE)) else None


def set_size(ledger: Ledger, sources: int | None) -> None:
    if sources != size(ledger):
        ledger.remember("summarised", None)
        ledger.remember(_SIZE, str(sources) if sources else None)


def sources_listed(ledger: Ledger) -> int:
    return int(ledger.database.execute(f"SELECT count(*) FROM tasks WHERE {_IS_LISTED}").fetchone()[0])


def sources_timed(ledger: Ledger) -> int:
    """By the job's samples."""
    with ledger.database:
        ledger.database.execute(_COSTS)
    return int(ledger.database.execute("SELECT count(DISTINCT task) FROM costs").fetchone()[0])


def confine(ledger: Ledger, sources: int) -> None:
    """Takes all but the sample out of the plan, for as long as this ledger is open.

    The sample is the sources with the lowest hashes. So it does not depend on the list's order, and a larger one holds
    every smaller one. A file goes by its spelling in the list, which stays when its folder is moved.
    """
    database = ledger.database
    database.create_function("rank_of", 1, _rank_of, deterministic=True)
    name = "iif(host = '', (SELECT min(url) FROM lines WHERE task = tasks.id), source)"
    ledger.remember("planned", None)  # first, so that no kill leaves the narrow plan for the whole job's
    with database:
        database.execute(_COSTS)
        database.execute("DROP TABLE IF EXISTS temp.sample")
        database.execute("CREATE TEMP TABLE sample (task INTEGER UNIQUE)")  # in order of rank, by rowid
        chosen = f"SELECT id FROM tasks WHERE {_IS_LISTED} ORDER BY rank_of({name}), id LIMIT ?"
        database.execute(f"INSERT INTO sample {chosen}", (sources,))
        database.execute("UPDATE tasks SET todo = 0 WHERE todo > 0 AND id NOT IN sample")


def is_confined(ledger: Ledger) -> bool:
    return bool(ledger.database.execute("SELECT 1 FROM sqlite_temp_master WHERE name = 'sample'").fetchone())


def note_costs(ledger: Ledger, outcomes: Iterable[Outcome], options: ConvertOptions) -> None:
    """A later try that fails again says less than the first, with its retries."""
    with ledger.database:
        for outcome in outcomes:
            if outcome.results and not outcome.run:
                bits = bits_of({result.operation for result in outcome.results})
                ledger.database.execute(
                    f"INSERT OR {'IGNORE' if outcome.retryable else 'REPLACE'} INTO costs VALUES (?, ?, ?, ?)",
                    (outcome.task, _recipes(options, bits), bits, msgspec.json.encode(outcome.cost)),
                )


def observations(ledger: Ledger, options: ConvertOptions, most: int) -> list[Observation]:
    """After `confine`. The first of a random order are a random sample too."""
    rows = ledger.database.execute(
        """SELECT id, host, retryable, results.attempts, page_count, outputs, results.operation,
                  error || iif(error = 'http_error' AND http_status, ' ' || http_status, ''),
                  (SELECT count(*) FROM lines WHERE task = id AND operation = results.operation) AS askers
           FROM sample CROSS JOIN tasks ON id = sample.task CROSS JOIN results ON results.task = id
           WHERE sample.rowid <= ? AND askers ORDER BY sample.rowid""",
        (most,),
    )
    found = []
    for task, group in itertools.groupby(rows, lambda row: row[0]):
        _, hosts, retryable, attempts, page_counts, outputs, bits, errors, lines = zip(*group, strict=True)
        causes = tuple((error, count) for error, count in zip(errors, lines, strict=True) if error)
        products = tuple(tuple(decode_outputs(files)) for files in outputs if files)
        pages, tries = (max(filter(None, column), default=0) for column in (page_counts, attempts))
        cost = _cost_of(ledger, task, options)
        done = operations_in(sum(bit for bit, files in zip(bits, outputs, strict=True) if files))
        found.append(Observation(hosts[0], sum(lines), causes, products, pages, any(retryable), tries, cost, done))
    return found


def sources_by_host(ledger: Ledger) -> Iterable[tuple[str, int, int]]:
    """Each host, with its sources, and those of them that are waiting."""
    result = "SELECT 1 FROM results WHERE task = lines.task AND operation = lines.operation AND NOT stale"
    is_waiting = f"EXISTS (SELECT 1 FROM lines WHERE task = tasks.id AND NOT EXISTS ({result}))"
    return ledger.database.execute(
        f"SELECT host, count(*), sum({is_waiting}) FROM tasks WHERE {_IS_LISTED} GROUP BY host"
    )


def _cost_of(ledger: Ledger, task: int, options: ConvertOptions) -> Cost | None:
    """Its operations may have been done in several runs. The full run downloads once for all of them."""
    query = "SELECT recipes, operations, cost FROM costs WHERE task = ? ORDER BY rowid"
    total, covered = None, 0
    for recipes, bits, stored in ledger.database.execute(query, (task,)):
        if recipes == _recipes(options, bits) and not bits & covered:
            cost, covered = _decode_cost(stored), covered | bits
            total = total + Cost(converter=cost.converter, cold_starts=cost.cold_starts) if total else cost
    return total


@functools.lru_cache(maxsize=256)
def _recipes(options: ConvertOptions, bits: int) -> str:
    """A cost holds only for the options that shape its operations."""
    recipes = catalogue.recipes(options)
    words = [(name, recipes[name]) for name in operations_in(bits)], options.ocr_mode
    return hashlib.sha256(repr(words).encode()).hexdigest()[:16]


def _rank_of(name: str) -> bytes:
    return hashlib.blake2b(name.encode(), digest_size=8, person=b"pdffleet sample").digest()
