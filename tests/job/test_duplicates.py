"""The same bytes under many links are converted and stored once, and each row stays true by itself."""

from pathlib import Path

import pytest

import pdffleet
from pdffleet.sandbox import Sandbox
from support.documents import pdfs
from support.running import cli, files_of, output_of, rows_of, write_list


def test_many_links_to_few_files_also_over_several_runs(site, conversions):
    lines = [
        f"{op}\t{site.url}/pdf/{number % 11}?copy={number}" for number in range(400) for op in ("ToText", "ToHTML")
    ]
    pdffleet.run(lines[:600], "out")
    rows = list(pdffleet.run(lines, "out"))
    assert [output_of(row) for row in rows[::2]] == [f"Document {number % 11}\n" for number in range(400)]
    assert [(row["final_url"], row["page_count"]) for row in rows] == [(line.split()[1], 1) for line in lines]
    assert (len(conversions), len(files_of())) == (11, 22)


def test_a_pdf_that_hangs_costs_its_time_once(site, conversions):
    site.files["/slow"] = pdfs.slow()
    site.routes["copy"] = lambda request: request.reply(site.files["/slow"])
    rows = pdffleet.run([f"ToImage\t{site.url}/copy/{number}" for number in range(9)], "out", convert_timeout=2)
    assert (rows.errors, len(conversions)) == ({"convert_timeout": 9}, 1)


@pytest.mark.parametrize("pack", [False, True])
def test_long_documents_are_stored_once(pack):
    for name in "abc":
        Path(f"{name}.pdf").write_bytes(pdfs.numbered_pages(70))
    rows = list(pdffleet.run(["a.pdf", "b.pdf", "c.pdf"], "out", op="ToImage", pages="all", width=9, pack=pack))
    assert len({tuple(row["outputs"]) for row in rows}) == 1 and len(files_of()) == (0 if pack else 70)


def test_a_duplicate_keeps_its_output_when_the_other_changes_and_is_pruned():
    Path("a.pdf").write_bytes(pdfs.numbered_pages(1))
    pdffleet.run(["ToText\ta.pdf"], "out", pages="all")
    Path("b.pdf").write_bytes(pdfs.numbered_pages(1))
    lines = ["ToText\ta.pdf", "ToText\tb.pdf"]
    first, second = pdffleet.run(lines, "out", pages="all")
    assert first["outputs"] == second["outputs"]
    Path("a.pdf").write_bytes(pdfs.numbered_pages(2))
    first, second = pdffleet.run(lines, "out", pages="all", refresh=True, prune=True)
    assert ("Page 2" in output_of(first), output_of(second)) == (True, "Page 1\n")


def test_a_file_that_was_edited_is_given_to_no_new_link(site):
    lines = [f"ToText\t{site.url}/pdf/a?copy={number}" for number in range(2)]
    (row,) = pdffleet.run(lines[:1], "out")
    Path(row["outputs"][0]).write_text("Document b\n")
    assert [output_of(row) for row in pdffleet.run(lines, "out")] == ["Document b\n", "Document a\n"]


def test_a_prune_after_several_refreshes_leaves_only_what_is_current():
    for month in ("May", "June", "August"):
        for name in "ab":
            Path(f"{name}.pdf").write_bytes(pdfs.saying(f"{name} in {month}"))
        pdffleet.run(["a.pdf", "b.pdf"], "out", op="ToText", refresh=True)
    pdffleet.run(["a.pdf", "b.pdf"], "out", op="ToText", prune=True)
    assert sorted(files_of().values()) == [b"a in August\n", b"b in August\n"]


def test_links_to_one_bad_pdf_share_its_error(site, conversions):
    site.routes["copy"] = lambda request: request.reply(b"%PDF-1.7 and no more")
    rows = list(pdffleet.run([f"ToText\t{site.url}/copy/{number}" for number in range(300)], "out"))
    assert {(row["error"], row["pdf_size"]) for row in rows} == {("corrupt_pdf", 20)} and len(conversions) == 1


def test_no_refresh_takes_the_file_of_another_pdf_that_was_read_by_range(site):
    first, second = pdfs.large(6, "First"), pdfs.large(6, "Other")
    links = [f"{site.url}/ranged/{name}" for name in "abc"]
    for files in [(first, first, second), (second, first, second), (first, first, first)]:
        site.files = dict(zip("abc", files, strict=True))
        rows = list(pdffleet.run(links, "out", op="ToText", pages=1, refresh=True, prune=True))
    assert [output_of(row) for row in rows] == ["First\n"] * 3


def test_duplicates_get_their_own_try_when_the_one_that_was_to_convert_them_fails(monkeypatch):
    for name in "abc":
        Path(f"{name}.pdf").write_bytes(pdfs.saying("Same"))
    convert, removed = Sandbox.convert, []

    def remove_first(self, request):
        if not removed:
            removed.append(request.input.path)
            Path(request.input.path).unlink()
        return convert(self, request)

    monkeypatch.setattr(Sandbox, "convert", remove_first)
    rows = list(pdffleet.run(["a.pdf", "b.pdf", "c.pdf"], "out", op="ToText", retries=0, patience=0))
    assert sorted(row["error"] or output_of(row) for row in rows) == ["Same\n", "Same\n", "truncated"]


def test_every_engine_converts_duplicates_once(engine, site, cloud):
    """With --store, a PDF that was converted twice would be stored twice."""
    cloud.s3.create_bucket(Bucket=cloud.cluster)
    write_list([f"ToText\t{site.url}/pdf/{number % 3}?copy={number}" for number in range(30)])
    cli("links.txt", "out", *engine, "--store", f"s3://{cloud.cluster}")
    keys = [row["outputs"][0].split("/", 3)[3] for row in rows_of()]
    texts = [cloud.s3.get_object(Bucket=cloud.cluster, Key=key)["Body"].read().decode() for key in keys]
    assert texts == [f"Document {number % 3}\n" for number in range(30)]
    assert (len(cloud.keys("", cloud.cluster)), len(site.hits)) == (3, 30)
