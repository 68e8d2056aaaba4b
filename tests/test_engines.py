"""One contract for all engines: the same rows, and the same bytes."""

import signal
from pathlib import Path

import pdffleet
from pdffleet.model.formats import FORMATS
from support.documents import pdfs
from support.running import ROOT, assert_each_line_once, cli, numbered, rows_of, until, write_list
from support.systems import sends_signals


def made(output):
    rows = rows_of(output)
    files = [Path(path).read_bytes() for row in rows for path in row["outputs"]]
    places = {}  # duplicates share the name of whichever came first
    for row in rows:
        row |= {
            "outputs": [(places.setdefault(path, len(places)), Path(path).suffix) for path in row["outputs"]],
            "converted_at": bool(row["converted_at"]),
        }
    return rows, files


def test_every_engine_gives_the_rows_and_bytes_of_the_library_call(engine, site):
    Path("locked.pdf").write_bytes(pdfs.locked("Locked", "key"))
    Path("long.pdf").write_bytes(pdfs.report(12))
    sources = [f"{site.url}/{route}/a b" for route in ("pdf", "gzipped", "missing", "to_html", "closes_early", "loops")]
    sources += [f"{site.url}/landing/a b"]
    sources += [f"{site.url}/status/503", "locked.pdf", "long.pdf", "absent.pdf", ROOT / "examples/field-guide.pdf"]
    write_list([f"{op}\t{source}" for source in sources for op in (*FORMATS, "ToText")] + ["bad"])
    options = {"dpi": 40, "pages": "all", "password": "key", "retries": 1}
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    cli("links.txt", "out", *engine, *flags, "--drop-running", "--page-marks")
    report = pdffleet.run("links.txt", "expected", **options, drop_running=True, page_marks=True)
    assert report.ok == 6 * (len(FORMATS) + 1)
    assert made("out") == made("expected")


@sends_signals
def test_ctrl_c_resume_per_host_and_retry(engine, site, new_site, start):
    flaky = new_site()
    lines = [f"ToText\t{flaky.url}/fails_once/503", *numbered(site, 12, "unhurried"), *numbered(site, 2, "held")]
    command = (write_list(lines), "out", *engine, "--per-host", 3, "--retries", 0, "--stall-timeout", 300)
    process = start(*command)
    until(lambda: site.count("/held/1") and "12 ok, 1 failed" in cli("status", "out").stdout)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130 and site.peak <= 3
    site.released.set()
    assert "14 ok, 1 failed" in cli(*command).stdout
    cli("retry", "out", *engine)
    assert_each_line_once(lines)
    assert sum("unhurried" in hit.path for hit in site.hits) == 12
