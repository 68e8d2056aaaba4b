"""ToSearchablePDF in a job: beside other operations, in long documents and on every engine."""

import errno
import io
import os
import tarfile
from pathlib import Path

import pikepdf
import pytest
from readers import PRINT, ROWS, SIZE, counts, edited, pdfium_hits

import pdffleet
from pdffleet.convert import conversion
from pdffleet.convert.ocr import reading
from pdffleet.convert.outputs import WriteFailed
from pdffleet.executors.aws.manager.scaling_policy import usual_converter_seconds
from pdffleet.model.conversion import WHOLE_DOCUMENT, Crash, PdfFile, Request, Step
from pdffleet.options.parts import ConvertOptions
from support.documents import pdfs
from support.documents.pdfs import scanned
from support.running import cli, rows_of, write_list

pytestmark = pytest.mark.slow

SEARCHABLE = "ToSearchablePDF"
SCAN = scanned(PRINT, size=SIZE)


def with_scans(data, numbers):
    """Returns the PDF with these of its pages replaced by scans."""

    def edit(document):
        for number in numbers:
            document.pages[number - 1] = scan.pages[0]

    with pikepdf.open(io.BytesIO(SCAN)) as scan:
        return edited(data, edit)


def bytes_of(row):
    (path,) = row["outputs"]
    return Path(path).read_bytes()


def pages_found(data, count):
    return [page + 1 for page in range(count) if pdfium_hits(data, ROWS[0], page)]


def served(operations, crashes=(), **options):
    """Returns the results of converting a.pdf in this process, each with its file."""
    pdf = PdfFile("a.pdf", Path("a.pdf").stat().st_size)
    reply = conversion.serve(
        Request(pdf, operations, ConvertOptions(**options), "out", None, list(crashes)), lambda _: None
    )
    return [(each, [Path(f"out{file.name}").read_bytes() for file in each.outputs]) for each in reply.results]


@pytest.mark.parametrize("ocr", ["off", "auto"])
def test_each_operation_gives_what_it_gives_alone_and_a_scan_is_read_once(monkeypatch, ocr):
    Path("a.pdf").write_bytes(with_scans(pdfs.report(3), [2]))
    operations = [SEARCHABLE, "ToText", "ToHTML", "ToImage"]
    alone = [served([name], ocr=ocr, pages="all")[0] for name in operations]
    read, readings = reading.read, []
    monkeypatch.setattr(reading, "read", lambda *given: readings.append(given) or read(*given))
    assert served(operations, ocr=ocr, pages="all") == alone and len(readings) == 1
    assert (ROWS[0].encode() in alone[1][1][0]) == (ocr == "auto") and pages_found(alone[0][1][0], 3) == [2]


def test_a_crash_in_saving_costs_no_other_operation():
    Path("a.pdf").write_bytes(SCAN)
    crash = Crash(Step(WHOLE_DOCUMENT, [SEARCHABLE]), "convert_crash", "It died.")
    assert [result.error for result, _ in served([SEARCHABLE, "ToText"], [crash])] == ["convert_crash", None]


def test_only_the_wanted_pages_are_read_and_the_whole_file_is_fetched(site):
    def pad(document):
        document.Root.Padding = document.make_stream(pdfs.large(6))

    site.files["/a"] = source = edited(with_scans(pdfs.numbered_pages(3), [1, 3]), pad)
    (row,) = pdffleet.run([f"{SEARCHABLE}\t{site.url}/a"], "out", pages="2-3")
    assert (pages_found(bytes_of(row), 3), row["warning_pages"]) == ([3], {"ocr": [3]})
    (row,) = pdffleet.run([f"{SEARCHABLE}\t{site.url}/a"], "out", pages="2")
    assert bytes_of(row) == source


def test_a_page_that_is_too_slow_or_damaged_costs_only_itself():
    slow = with_scans(pdfs.numbered_pages(3, slow_to_draw=[2]), [1, 3])
    Path("a.pdf").write_bytes(slow)
    (row,) = pdffleet.run([f"{SEARCHABLE}\ta.pdf"], "slow", ocr="force", convert_timeout=5)
    assert (row["warnings"], row["failed_pages"], pages_found(bytes_of(row), 3)) == (
        ["ocr", "failed_pages"],
        [2],
        [1, 3],
    )
    with pikepdf.open(io.BytesIO(slow)) as document:
        start = slow.index(b"<<", slow.index(b"\n%d 0 obj" % document.pages[1].objgen[0]))
    end = slow.index(b"\nendobj", start)
    made = pdffleet.convert_pdf(slow[:start] + b"(".ljust(end - start - 1) + b")" + slow[end:], SEARCHABLE)
    assert made.failed_pages == [2] and pdfium_hits(made.files[0], ROWS[0], 2)


def test_a_long_document_is_made_searchable_on_every_engine(engine, site):
    site.files["/long"], site.files["/short"] = with_scans(pdfs.report(70), [2, 69]), SCAN
    listed = [f"{name}\t{site.url}/{file}" for file in ("long", "short") for name in (SEARCHABLE, "ToText", "ToPDF")]
    cli(write_list(listed), "out", *engine)
    long, text, original, short, *_ = rows_of()
    assert (pages_found(bytes_of(long), 70), long["warning_pages"]) == ([2, 69], {"ocr": [2, 69]})
    assert (long["scanned_pages"], long["text_language"]) == ([2, 69], "en")
    assert (text["warning_pages"], bytes_of(original)) == ({"no_text": [2, 69]}, site.files["/long"])
    assert bytes_of(short) == pdffleet.convert_pdf(SCAN, SEARCHABLE).files[0] and len(site.hits) == 2


def test_a_resume_keeps_the_pages_that_were_read(start):
    Path("a.pdf").write_bytes(with_scans(pdfs.pdf(*[""] * 69, "/S sh\n" * 20_000, resources=pdfs._SHADING), [2, 40]))
    command = (write_list([f"{SEARCHABLE}\ta.pdf"]), "out", "--cores", 1)
    process = start(*command, "--convert-timeout", 600)
    assert any("64/70 pages" in line for line in process.stdout)
    process.kill()
    process.wait()
    Path("eng.traineddata").touch()  # so no page can be read by OCR any more
    cli(*command, "--convert-timeout", 2, env=os.environ | {"TESSDATA_PREFIX": os.getcwd()})
    (row,) = rows_of()
    assert (pages_found(bytes_of(row), 70), row["failed_pages"]) == ([2, 40], [70])


def test_another_language_redoes_it_and_another_mode_does_not(site):
    site.files["/a"] = SCAN
    made = [
        bytes_of(next(iter(pdffleet.run([f"{SEARCHABLE}\t{site.url}/a"], "out", **options))))
        for options in ({"ocr_language": "rus"}, {}, {"ocr": "auto"})
    ]
    assert [counts(each, "morning") for each in made] == [(0, 0), (1, 1), (1, 1)] and len(site.hits) == 2


def test_a_missing_language_is_refused_at_the_start_only_where_a_line_needs_it(site):
    site.files["/a"] = SCAN
    listed = [f"ToText\t{site.url}/a", f"{SEARCHABLE}\t{site.url}/a"]
    assert "no language 'xyz'" in cli(write_list(listed), "out", "--ocr-language", "xyz", expect=2).stderr
    with pytest.raises(pdffleet.UsageError, match="no language 'xyz'"):
        pdffleet.convert_pdf(f"{site.url}/a", SEARCHABLE, ocr_language="xyz")
    assert not site.hits
    cli(write_list(listed[:1]), "out", "--ocr-language", "xyz")


def test_the_estimate_counts_ocr():
    seconds = [
        usual_converter_seconds(ConvertOptions(ocr=ocr), {name: 1}, 1)
        for name, ocr in ((SEARCHABLE, "off"), ("ToText", "auto"), ("ToText", "off"))
    ]
    assert seconds[0] == seconds[1] > seconds[2]


def test_an_original_with_ocr_points_to_it(caplog):
    Path("a.pdf").write_bytes(SCAN)
    (row,) = pdffleet.run(["ToPDF\ta.pdf"], "out")
    assert SEARCHABLE not in caplog.text
    (row,) = pdffleet.run(["ToPDF\ta.pdf"], "out", ocr="auto")
    assert bytes_of(row) == pdffleet.convert_pdf(SCAN, "ToPDF", ocr="auto").files[0] == SCAN
    assert caplog.text.count(SEARCHABLE) == 2


def test_in_a_shard_it_lies_beside_the_original():
    Path("a.pdf").write_bytes(SCAN)
    rows = list(pdffleet.run([f"{SEARCHABLE}\ta.pdf", "ToPDF\ta.pdf"], "out", pack=True))
    with tarfile.open(rows[0]["outputs"][0].partition("#")[0]) as shard:
        files = {member.name: shard.extractfile(member).read() for member in shard}
    assert sorted(files) == ["000001.pdf", "000001.searchable.pdf"] and files["000001.pdf"] == SCAN
    assert counts(files["000001.searchable.pdf"], ROWS[0]) == (1, 1)


def test_a_full_disk_is_not_blamed_on_the_pdf(need):
    need(Path("/dev/full").exists(), "Linux")
    Path("a.pdf").write_bytes(SCAN)
    Path("out.searchable.pdf").symlink_to("/dev/full")
    with pytest.raises(WriteFailed) as failed:
        served([SEARCHABLE])
    assert failed.value.error.errno == errno.ENOSPC
