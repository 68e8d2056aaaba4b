"""Workbooks, the failed rows, and jobs that are not finished."""

import csv
import io
import json
import os
import sys
import zipfile
from pathlib import Path

import openpyxl
import pandas
import pytest

import pdffleet
from pdffleet.errors import UsageError
from pdffleet.options.parts import AwsOptions
from pdffleet.reports.export import export, workbook
from pdffleet.store.job_folder import JobFolder
from support.documents import pdfs
from support.running import ROOT, cli, numbered, rows_of, until, write_list


def cells_of(file):
    return list(openpyxl.load_workbook(file).active.iter_rows())


def written(values):
    file = io.BytesIO()
    notices = workbook.write(file, ({"=name": value} for value in values), len(values), ["=name"], Path.cwd())
    return [cell for (cell,) in cells_of(file)], notices


def test_text_in_a_workbook_stays_text():
    texts = ["007", "1e5", "2024-01-02", "=1+1", "{=1+1}", "@A1", "http://a.test/", " a ", "<r><t>a</t></r>", "a\tb\nc"]
    cells, notices = written(texts)
    assert [cell.value for cell in cells] == ["=name", *texts] and not notices
    assert {(cell.data_type, cell.number_format, cell.hyperlink) for cell in cells} == {("s", "@", None)}


def test_other_values_keep_what_a_cell_can_hold():
    values = [0, 1.5, False, 12345678901234567, [1, 2], {"a": 1}, "a\0b\x1b\uffff\fc\r\nd", "😀" * 20_000, "x" * 32_767]
    cells, notices = written(values)
    assert [cell.value for cell in cells[1:]] == [
        0, 1.5, False, "12345678901234567", "1; 2", '{"a":1}', "a�b��\nc\nd", "😀" * 16_383 + "…", "x" * 32_767,
    ]  # fmt: skip
    assert "32,767 characters: 1 cell." in notices[0]


def test_too_many_rows_for_a_sheet_are_refused_before_any_is_read():
    with pytest.raises(UsageError, match=r"1,048,575 rows.*1,048,576.*\.csv"):
        workbook.write(io.BytesIO(), None, 2**20, ["line"], Path.cwd())


def test_the_failures_are_a_table_of_any_kind_and_a_list_again():
    Path("good.pdf").write_bytes(pdfs.saying("Good"))
    Path("list.csv").write_text('ID,Title,url\n001,A,good.pdf\n002,"B, ""b""\nc",late.pdf\n003,C,\n')
    pdffleet.run("list.csv", "out", op="ToText", keep=["ID", "Title"])
    assert "Wrote 2 failed lines" in cli("export", "out", "failed.xlsx", "--failed").stdout
    for ending in ("csv", "parquet", "jsonl"):
        export(JobFolder("out"), f"failed.{ending}", name=None, failed=True, with_text=False)
    assert list(map(json.loads, Path("failed.jsonl").read_bytes().splitlines())) == rows_of()[1:]
    for table in (
        pandas.read_excel("failed.xlsx", dtype=str),
        pandas.read_csv("failed.csv", dtype=str),
        pandas.read_parquet("failed.parquet"),
    ):
        assert list(table) == list(rows_of()[0])
        assert (list(table["ID"]), list(table["error"])) == (["002", "003"], ["not_found", "bad_line"])

    Path("late.pdf").write_bytes(pdfs.saying("Late"))
    for ending in ("csv", "parquet"):
        again = pdffleet.run(f"failed.{ending}", f"again-{ending}", keep=["ID", "Title"])
        assert [(row["ID"], row["Title"], row["error"]) for row in again] == [
            ("002", 'B, "b"\nc', None),
            ("003", "C", "bad_line"),
        ]


def test_a_running_or_stopped_job_exports_what_it_has(site, start):
    process = start(write_list([*numbered(site, 1, "held"), *numbered(site, 2)]), "out", "--stall-timeout", "300")
    until(lambda: Path("out_files/ledger.sqlite").exists() and "2 ok" in cli("status", "out").stdout)
    assert "still running, with 2 of 3 lines done" in cli("export", "out", "named/", "--name", "{line}").stdout
    assert {path.name for path in Path("named").glob("*.txt")} == {"2.txt", "3.txt"}
    process.terminate()
    process.wait(30)

    assert "was stopped" in cli("export", "out", "a.csv").stdout
    with open("a.csv", encoding="utf-8-sig", newline="") as file:
        assert [(row["line"], row["status"]) for row in csv.DictReader(file)] == [("2", "ok"), ("3", "ok")]
    assert "was stopped" in cli("export", "out", "a.zip").stdout and "unfinished" in Path("out.html").read_text(
        encoding="utf-8"
    )
    with zipfile.ZipFile("a.zip") as archive:
        outputs = [json.loads(line)["outputs"][0] for line in archive.read("out_files/results.jsonl").splitlines()]
        assert [archive.read(output) for output in outputs] == [b"Document 0\n", b"Document 1\n"]
        assert outputs[0] in archive.read("out.html").decode() and b"2 of 3" in archive.read("UNFINISHED.txt")


def test_a_workbook_that_she_has_edited_is_set_aside():
    pdffleet.run(["ToText\tabsent.pdf"], "out")
    for _ in range(2):
        assert "set aside" not in cli("export", "out", "failed.xlsx", "--failed").stdout
    book = openpyxl.load_workbook("failed.xlsx")
    book.active["C2"] = "mended.pdf"
    book.save("failed.xlsx")
    assert "set aside as failed.original.xlsx" in cli("export", "out", "failed.xlsx", "--failed").stdout
    assert [cells_of(name)[1][2].value for name in ("failed.xlsx", "failed.original.xlsx")] == [
        "absent.pdf",
        "mended.pdf",
    ]


def export_to(target, output="out"):
    """Returns what was set aside."""
    report = export(JobFolder(output), target, name=None, failed=False, with_text=False)
    return [notice.partition("set aside as ")[2][:-1] for notice in report.notices]


@pytest.mark.parametrize("ending", [".csv", ".jsonl", ".parquet", ".xlsx", ".zip"])
def test_only_the_jobs_own_untouched_export_is_replaced(ending):
    target = Path(f"a{ending}")
    target.write_bytes(b"hers")
    pdffleet.run(["no line"], "2023/out")
    assert export_to(target.name, "2023/out") == [f"a.original{ending}"]
    assert Path(f"a.original{ending}").read_bytes() == b"hers"
    os.rename("2023", "moved")
    pdffleet.run(["another line"], "moved/out")
    assert export_to(target.name, "moved/out") == []

    pdffleet.run(["a third line"], "2023/out")
    assert export_to(target.name, "2023/out") == [f"a.original-2{ending}"]
    target.write_bytes(edited := target.read_bytes() + b" ")
    assert export_to(target.name, "2023/out") == [f"a.original-3{ending}"]
    assert Path(f"a.original-3{ending}").read_bytes() == edited


def test_a_read_only_job_knows_its_export_and_one_of_the_last_release_is_kept():
    with zipfile.ZipFile(ROOT / "tests/released/0c78919-export.zip") as archive:
        archive.extract("rows.csv")
    Path("out_files/.pdffleet-receipts").mkdir(parents=True)  # which even root cannot write to
    for line, aside in (("one line", ["rows.original.csv"]), ("another line", [])):
        pdffleet.run([line], "out")
        assert export_to("rows.csv") == aside


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
def test_inputs_are_refused_under_any_name_and_links_lose_nothing():
    Path("a.pdf").write_bytes(pdfs.saying("a"))
    pdffleet.run(["ToPDF\ta.pdf"], "out")
    export_to("job.zip")
    before = Path("job.zip").read_bytes()
    pdffleet.run("job.zip", "out", op="ToText")
    os.symlink("job.zip", "soft.zip")
    os.link("job.zip", "hard.csv")
    for name in ("job.zip", "soft.zip", "hard.csv", "out_files/results.jsonl"):
        with pytest.raises(UsageError, match="own list"):
            export_to(name)
    assert Path("soft.zip").read_bytes() == before

    Path("hers").write_text("hers")
    os.symlink("hers", "a.csv")
    os.link("hers", "b.csv")
    os.symlink("b.csv", "latest.csv")
    assert [export_to(name) for name in ("a.csv", "b.csv", "latest.csv")] == [
        ["a.original.csv"],
        ["b.original.csv"],
        [],
    ]
    assert Path("hers").read_text() == Path("a.original.csv").read_text() == "hers" and os.path.islink("latest.csv")


def test_the_same_rule_holds_in_s3(cloud):
    def get(key):
        return cloud.s3.get_object(Bucket=cloud.cluster, Key=key)

    cloud.s3.create_bucket(Bucket=cloud.cluster)
    with zipfile.ZipFile("in.zip", "w") as archive:
        archive.writestr("a.pdf", pdfs.saying("a"))
    cloud.s3.upload_file("in.zip", cloud.cluster, "in.zip")
    bucket = f"s3://{cloud.cluster}"
    pdffleet.run(f"{bucket}/", "out", op="ToText", archives=True)
    with pytest.raises(UsageError, match="own list"):
        export_to(f"{bucket}/in.zip")
    assert export_to(f"{bucket}/a.csv") == export_to(f"{bucket}/a.csv") == []
    cloud.s3.put_object(Bucket=cloud.cluster, Key="a.csv", Body=b"edited", Metadata=get("a.csv")["Metadata"])
    assert export_to(f"{bucket}/a.csv") == [f"{bucket}/a.original.csv"]
    assert get("a.original.csv")["Body"].read() == b"edited"

    def as_without_the_right_to_list(parsed, **_):
        if parsed["ResponseMetadata"]["HTTPStatusCode"] == 404:
            parsed["ResponseMetadata"]["HTTPStatusCode"] = 403

    pdffleet.run(["no line"], "other")
    events = pdffleet.s3.client("s3", AwsOptions()).meta.events
    events.register("after-call.s3.HeadObject", as_without_the_right_to_list)
    try:
        assert export_to(f"{bucket}/a.csv", "other") == [f"{bucket}/a.original-2.csv"]
    finally:
        events.unregister("after-call.s3.HeadObject", as_without_the_right_to_list)
    assert b"in.zip#a.pdf" in get("a.original-2.csv")["Body"].read()
