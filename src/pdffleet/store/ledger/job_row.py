"""The ledger's one row of facts about the job as a whole."""

from typing import Generic, TypeVar, cast

from pdffleet.store.ledger.database import Database

Value = TypeVar("Value")


class _Column(Generic[Value]):
    """An attribute that is read from, and written to, the column of its name."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, row: "JobRow", owner: type) -> Value:
        return cast(Value, row.database.value(f"SELECT {self._name} FROM job"))

    def __set__(self, row: "JobRow", value: Value) -> None:
        row.database.execute(f"UPDATE job SET {self._name} = ?1 WHERE {self._name} IS NOT ?1", (value,))


class JobRow:
    list_fingerprint = _Column[str | None]()  # the list is not read again while this matches
    list_paths = _Column[str]()  # JSON: the list's absolute path, and its path from `home`
    kept_names = _Column[str]()  # JSON: the --keep columns
    home = _Column[str | None]()  # the summary's folder at the last run
    inode = _Column[str | None]()  # of the ledger at the last run; a move keeps it, and a copy has another
    tag = _Column[str]()  # marks the objects that this job, and no copy of it, has written to S3
    options = _Column[str]()  # JSON: the options that `retry` starts from
    ocr = _Column[str | None]()  # the current OCR mode
    engine = _Column[str | None]()  # of the last run
    cloud_job = _Column[str | None]()  # JSON: a JobHandle, while a job is open on AWS
    is_planned = _Column[bool]()  # the queue holds all that is left to do
    is_refreshing = _Column[bool]()
    owns_refresh_report = _Column[bool]()  # refresh.jsonl may be overwritten
    has_baseline = _Column[bool]()  # the table `reported` is filled
    started = _Column[float | None]()  # the time at which the latest run that had work to do began
    ended = _Column[float | None]()  # the time at which that run wrote its summary
    sample_size = _Column[int | None]()  # set while the job is limited to a sample
    seconds_a_source = _Column[float | None]()  # the scheduler's CPU time per source, measured by a sample
    summary_stamp = _Column[str | None]()  # identifies the final summary's files; None while there are none
    summary_parts = _Column[str | None]()  # what the summary's files hold, so that a later run can show them at once

    def __init__(self, database: Database) -> None:
        self.database = database
