"""A job's sample: which sources are in it, what each cost, and how many others there are on each host."""

import functools
import hashlib
import itertools
from collections.abc import Iterable

import msgspec

from pdffleet.model.cost import Cost
from pdffleet.model.observation import Observation
from pdffleet.model.outcome import Outcome, decode_outputs
from pdffleet.options import catalogue
from pdffleet.options.parts import ConvertOptions
from pdffleet.store.ledger.backlog import bits_of, operations_in
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.ledger.schema import LINES_AND_OUTCOMES, Redo

_IS_LISTED = "EXISTS (SELECT 1 FROM lines WHERE source = sources.id)"

_decode_cost = msgspec.json.Decoder(Cost).decode


def set_size(ledger: Ledger, sources: int | None) -> None:
    if sources != ledger.job.sample_size:
        ledger.job.summary_stamp, ledger.job.sample_size = None, sources


def sources_listed(ledger: Ledger) -> int:
    return int(ledger.database.value(f"SELECT count(*) FROM sources WHERE {_IS_LISTED}"))


def sources_timed(ledger: Ledger) -> int:
    """Counts the sources whose cost the job's samples have measured."""
    return int(ledger.database.value("SELECT count(DISTINCT source) FROM costs"))


def confine(ledger: Ledger, sources: int) -> None:
    """Removes all sources outside the sample from the plan, for as long as this ledger is open.

    The sample is the sources with the lowest hashes, so it does not depend on the list's order, and a larger sample
    contains every smaller one. A file is hashed by its spelling in the list, which stays the same when its folder is
    moved.
    """
    database = ledger.database
    database.create_function("rank_of", 1, _rank_of, deterministic=True)
    name = "iif(host = '', (SELECT min(url) FROM lines WHERE source = sources.id), address)"
    with database.transaction():
        ledger.job.is_planned = False
        database.execute("DROP TABLE IF EXISTS temp.sample")
        database.execute("CREATE TEMP TABLE sample (source INTEGER UNIQUE)")  # in order of rank, by rowid
        chosen = f"SELECT id FROM sources WHERE {_IS_LISTED} ORDER BY rank_of({name}), id LIMIT ?"
        database.execute(f"INSERT INTO sample {chosen}", (sources,))
        database.execute("UPDATE queue SET todo = 0 WHERE todo > 0 AND source NOT IN sample")


def is_confined(ledger: Ledger) -> bool:
    return bool(ledger.database.execute("SELECT 1 FROM sqlite_temp_master WHERE name = 'sample'").fetchone())


def note_costs(ledger: Ledger, outcomes: Iterable[Outcome], options: ConvertOptions) -> None:
    """Records what each task cost. A retry that fails again is less informative, so the first cost is kept."""
    with ledger.database.transaction():
        for outcome in outcomes:
            if not outcome.run and (bits := bits_of(outcome.operations)):
                ledger.database.execute(
                    f"INSERT OR {'IGNORE' if outcome.retryable else 'REPLACE'} INTO costs VALUES (?, ?, ?, ?)",
                    (outcome.task, _recipes(options, bits), bits, msgspec.json.encode(outcome.cost)),
                )


def observations(ledger: Ledger, options: ConvertOptions, most: int) -> list[Observation]:
    """Returns the outcomes of the first `most` sources that `confine` chose, which are themselves a random sample."""
    rows = ledger.database.execute(
        f"""SELECT sources.id, host, retryable, attempts, outcomes.page_count, outputs, operation,
                  error || iif(error = 'http_error' AND http_status, ' ' || http_status, ''),
                  (SELECT count(*) FROM lines WHERE source = sources.id AND operation = recipes.operation) AS askers
           FROM sample CROSS JOIN sources ON sources.id = sample.source
           CROSS JOIN outcomes ON outcomes.source = sources.id AND NOT redo & {Redo.LOST}
           CROSS JOIN recipes ON recipes.id = outcomes.recipe AND is_current
           LEFT JOIN results ON results.id = result AND error IS NULL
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
    """Yields each host with the number of its sources, and of those that are waiting."""
    is_waiting = f"EXISTS (SELECT 1 FROM {LINES_AND_OUTCOMES} WHERE lines.source = sources.id AND redo IS NOT 0)"
    query = f"SELECT host, count(*), sum({is_waiting}) FROM sources WHERE {_IS_LISTED} GROUP BY host"
    return ledger.database.execute(query)


def _cost_of(ledger: Ledger, task: int, options: ConvertOptions) -> Cost | None:
    """Returns a source's total cost over several runs, with one download only, as in the full run."""
    query = "SELECT recipes, operations, cost FROM costs WHERE source = ? ORDER BY rowid"
    total, covered = None, 0
    for recipes, bits, stored in ledger.database.execute(query, (task,)):
        if recipes == _recipes(options, bits) and not bits & covered:
            cost, covered = _decode_cost(stored), covered | bits
            total = total + Cost(converter=cost.converter, cold_starts=cost.cold_starts) if total else cost
    return total


@functools.lru_cache(maxsize=256)
def _recipes(options: ConvertOptions, bits: int) -> str:
    """Returns a digest of the options that affect these operations, since a cost is valid only under them."""
    recipes = catalogue.recipes(options)
    words = [(name, recipes[name]) for name in operations_in(bits)], options.ocr_mode
    return hashlib.sha256(repr(words).encode()).hexdigest()[:16]


def _rank_of(name: str) -> bytes:
    return hashlib.blake2b(name.encode(), digest_size=8, person=b"pdffleet sample").digest()
