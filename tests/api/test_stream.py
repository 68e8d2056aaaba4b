import itertools
import sqlite3
from pathlib import Path

import pandas
import pyarrow
import pytest

import pdffleet
from pdffleet.api import handoff
from pdffleet.store import packing
from pdffleet.store.job_folder import JobFolder
from support.documents import pdfs
from support.running import assert_each_line_once, numbered, rows_of, until


def in_order(rows):
    return sorted(rows, key=lambda row: row["line"])


def test_rows_come_as_they_finish_and_a_resume_gives_each_line_once(site):
    lines = [*numbered(site, 1, "held"), *numbered(site, 2), "bad", *numbered(site, 1), *numbered(site, 1, "missing")]
    with pdffleet.stream(lines, "out", cores=1) as rows:
        assert {row["line"] for row in itertools.islice(rows, 5)} == {2, 3, 4, 5, 6}
    assert not Path("out_files/results.jsonl").exists() and list(rows) == []
    site.released.set()
    rows = pdffleet.stream(lines, "out", cores=1)
    assert in_order([*itertools.islice(rows, 2), *rows]) == rows_of() and site.count("/pdf/0") == 1
    assert rows.report.ok == 4 and rows.report.summary.exists()
    assert list(rows_of()[0]) == list(pdffleet.Row.__annotations__)


def test_a_failure_that_a_final_retry_fixes_is_never_shown(site):
    lines = [f"ToText\t{site.url}/fails_once/503", *numbered(site, 8, "unhurried")]
    rows = in_order(pdffleet.stream(lines, "out", retries=0, patience=0.3, per_host=1, cores=1))
    assert rows == rows_of() and (rows[0]["status"], rows[0]["attempts"]) == ("ok", 2)
    (row,) = pdffleet.stream([f"ToText\t{site.url}/status/503"], "other", retries=0, cores=1)
    assert row["error"] == "http_error"


def test_leaving_the_loop_stops_the_job(site):
    lines = numbered(site, 20, "unhurried")
    for _ in pdffleet.stream(lines, "out", per_host=1, cores=1):
        break
    assert not JobFolder("out").in_use() and len(site.hits) < 20
    pdffleet.run(lines, "out", cores=1)
    assert_each_line_once(lines)


def test_a_job_waits_for_a_slow_reader(site, monkeypatch):
    monkeypatch.setattr(handoff, "MOST_ROWS_WAITING", 4)
    rows = pdffleet.stream(["bad"] * 50 + numbered(site, 1), "out", cores=1)
    for _ in range(40):
        next(rows)
        until(lambda: 2 < len(rows._handoff._rows) <= 4)
    assert not site.hits and len(list(rows)) == 11


def test_errors_of_usage_and_of_the_list_are_raised_by_the_call():
    for source, options in [("absent.txt", {}), ([], {}), ([Path("a.pdf")], {}), ([5], {}), (["a"], {"widht": 1})]:
        with pytest.raises(pdffleet.UsageError):
            pdffleet.stream(source, "out", **options)
    with pytest.raises(ZeroDivisionError):
        pdffleet.stream((f"ToText\t{1 / (1500 - n)}.pdf" for n in range(2000)), "out")
    assert not JobFolder("out").in_use()


def test_a_row_waits_until_its_shard_is_uploaded(cloud, site, monkeypatch):
    monkeypatch.setattr(packing, "SHARD_SECONDS", 0)
    cloud.s3.create_bucket(Bucket=cloud.cluster)
    lines = numbered(site, 2) + numbered(site, 1, "held")
    rows = pdffleet.stream(lines, "out", pack=True, store=f"s3://{cloud.cluster}/a", cores=1)
    early = [next(rows), next(rows)]
    site.released.set()
    assert in_order([*early, *rows]) == rows_of() and early[0]["outputs"][0].startswith("s3://")


def test_paths_pairs_and_cursors_are_lists():
    Path("doi:a.pdf").write_bytes(pdfs.saying("A"))
    items = [Path("doi:a.pdf"), None, ("ToJSON", Path("doi:a.pdf")), "ToHTML\tb.pdf", ["ToNothing", "b.pdf"]]
    assert [(r["line"], r["operation"], r["url"], r["error"]) for r in pdffleet.run(items, "out", op="ToText")] == [
        (1, "ToText", "doi:a.pdf", None),
        (3, "ToJSON", "doi:a.pdf", None),
        (4, "ToHTML", "b.pdf", "not_found"),
        (5, None, "b.pdf", "bad_line"),
    ]
    (row,) = pdffleet.stream(sqlite3.connect(":memory:").execute("SELECT 'ToText', './doi:a.pdf'"), "out")
    assert row["status"] == "ok"


def test_dictionaries_and_data_frames_are_lists():
    Path("a.pdf").write_bytes(pdfs.saying("A"))
    records = [{"id": 7, "where": "a.pdf", "operation": None}, {"id": None, "where": None, "operation": "ToJSON"}]
    frame, table = pandas.DataFrame(records), pyarrow.Table.from_pylist(records)
    for source in (records, frame, frame.convert_dtypes(), frame.itertuples(), table, table.to_reader()):
        rows = pdffleet.run(source, "out", url_column="where", keep="id", op="ToText", cores=1)
        assert [(r["operation"], r["error"], r["id"]) for r in rows] == [
            ("ToText", None, 7),
            ("ToJSON", "bad_line", None),
        ]


def test_a_sample_is_streamed_and_its_report_has_the_forecast(site):
    with pdffleet.stream([f"ToText\t{site.url}/pdf/{number}" for number in range(30)], "out", sample=10) as rows:
        assert [row["status"] for row in rows] == ["ok"] * 10
    assert (rows.report.waiting, rows.report.forecast["converted"]["value"]) == (20, 1)
