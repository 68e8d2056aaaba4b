"""An index of chunks: filled from an export, and kept up to date from refresh.jsonl."""

import json
from pathlib import Path

import duckdb
import pytest

import pdffleet
from support.documents import pdfs
from support.running import cli, write_list


def records(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def exported():
    cli("export", "out", "chunks.jsonl", "--chunks")
    return {(each["url"], each["id"]): each["text"] for each in records("chunks.jsonl")}


def refreshed(index, names, **options):
    """Brings the index up to date as a user's program would, and returns each line's change."""
    pdffleet.run(names, "out", op="chunks", refresh=True, **options)
    changes = records("out_files/refresh.jsonl")
    for change in changes:
        for id in change["chunks_removed"]:
            del index[change["url"], id]
        made = records(change["chunks_file"]) if change["chunks_added"] else []
        index |= {(change["url"], each["id"]): each["text"] for each in made if each["id"] in change["chunks_added"]}
    assert index == exported()
    return [(each["url"], each["change"], len(each["chunks_added"]), len(each["chunks_removed"])) for each in changes]


def test_an_index_follows_a_job_from_the_refresh_report_alone():
    for name in ("edited", "saved", "left", "gone", "new", "late"):
        Path(f"{name}.pdf").write_bytes(pdfs.sections("Tides", name.title(), "Walls"))
    pdffleet.run(["edited.pdf", "saved.pdf", "left.pdf", "gone.pdf"], "out", op="chunks")
    index = exported()
    Path("edited.pdf").write_bytes(pdfs.sections("Boats", "Tides", "Lamps", "Walls"))
    Path("saved.pdf").write_bytes(pdfs.sections("Tides", "Saved", "Walls", comment=b"again"))
    Path("gone.pdf").unlink()
    names = ["new.pdf", "edited.pdf", "saved.pdf", "gone.pdf"]
    assert refreshed(index, names, prune=True) == [
        ("left.pdf", "removed", 0, 3),
        ("new.pdf", "new", 3, 0),
        ("edited.pdf", "changed", 2, 1),
        ("gone.pdf", "gone", 0, 0),
    ]
    assert refreshed(index, names) == [("gone.pdf", "gone", 0, 0)]

    names = ["edited.pdf", "late.pdf", "left.pdf"]
    pdffleet.run(names, "out", op="chunks", chunk_size=200, prune=True)  # what a plain run does is told as well
    changes = [each[:2] for each in refreshed(index, names, chunk_size=200)]
    assert changes[:3] == [(f"{name}.pdf", "removed") for name in ("new", "saved", "gone")]
    assert changes[3:] == [("edited.pdf", "changed"), ("late.pdf", "new"), ("left.pdf", "new")]


@pytest.mark.parametrize(
    ("operation", "change"),
    [("text", []), ("text,image", []), ("image", ["changed"]), ("tables", ["changed"]), ("text,pdf", ["changed"])],
)
def test_the_same_outputs_mean_no_change_only_if_they_show_every_page(operation, change):
    Path("a.pdf").write_bytes(pdfs.sections("Tides", "Walls"))
    pdffleet.run(["a.pdf"], "out", op=operation)
    Path("a.pdf").write_bytes(pdfs.sections("Tides", "Walls", comment=b"again"))
    pdffleet.run(["a.pdf"], "out", op=operation, refresh=True)
    assert [each["change"] for each in records("out_files/refresh.jsonl")] == change


def test_two_unread_scans_are_not_taken_for_the_same():
    for words in ("First scan", "Quite another scan"):
        Path("a.pdf").write_bytes(pdfs.scan([words]))
        pdffleet.run(["a.pdf"], "out", op="text", refresh=True)
    assert [each["change"] for each in records("out_files/refresh.jsonl")] == ["changed"]


@pytest.mark.parametrize("pack", [False, True])
def test_an_export_has_a_row_for_each_chunk_with_its_lines_fields(pack):
    Path("a.pdf").write_bytes(pdfs.sections("Tides", "Walls"))
    lines = write_list(["url,ID,Year", "a.pdf,7,1999", "absent.pdf,8,2000"], "list.csv")
    pdffleet.run(lines, "out", op="chunks,text", keep="ID,Year", pack=pack)
    for ending in ("parquet", "jsonl", "csv"):
        said = cli("export", "out", f"all.{ending}", "--chunks").stdout
        assert "Wrote 2 chunks" in said and "1 line" in said
    for name in ("all.parquet", "all.jsonl"):
        query = f"SELECT chunk_index, headings, places[1].page, input_ID, Year, url, text_language FROM '{name}'"
        rows = duckdb.sql(query).fetchall()
        assert rows == [
            (at, [title], at + 1, "7", "1999", "a.pdf", "en") for at, title in enumerate(["Tides", "Walls"])
        ]
    assert json.loads(duckdb.sql("SELECT places FROM 'all.csv'").fetchall()[0][0]) == records("all.jsonl")[0]["places"]


def test_an_export_of_chunks_says_what_it_lacks():
    Path("a.pdf").write_bytes(pdfs.sections("Tides", "Walls"))
    pdffleet.run(["a.pdf"], "out", op="text")
    assert "--op chunks" in cli("export", "out", "all.jsonl", "--chunks", expect=2).stderr
    (row,) = pdffleet.run(["a.pdf"], "out", op="chunks")
    assert ".parquet" in cli("export", "out", "all.zip", "--chunks", expect=2).stderr
    (path := Path(*row["outputs"])).write_bytes(path.read_bytes().splitlines(keepends=True)[0])
    assert "cut short" in cli("export", "out", "all.jsonl", "--chunks", expect=1).stderr
    assert not Path("all.jsonl").exists()
