from pathlib import Path

import pytest

import pdffleet
from pdffleet.options.parts import AwsOptions
from pdffleet.reports import summary, tally
from pdffleet.reports.summary import markup, parts
from pdffleet.reports.summary.links import Links
from pdffleet.reports.summary.texts.text_store import TextStore
from pdffleet.store.job_folder import JobFolder
from pdffleet.store.ledger import reports
from support.documents import pdfs
from support.documents.pages import parse

AWKWARD = ["<b>&amp;</b>", "' onclick='", '" onclick="', '\\"', '\\\\"\\', "\\u003c", "{0} {name}", "é\u2028"]


@pytest.mark.parametrize("text", AWKWARD)
def test_text_stays_text_in_an_element_and_in_an_attribute(text):
    html = markup.fill("<!DOCTYPE html><title>.</title><p title=\"{0}\" lang='{0}'>{0}</p>", text)
    [paragraph] = parse(html).iter("p")
    assert (paragraph.attrib, paragraph.text, len(paragraph)) == ({"title": text, "lang": text}, text, 0)
    assert markup.escape_all([[text, text]], list[list[str]]) == [[markup.escape(text)] * 2]


def test_the_last_summary_redoes_only_the_parts_that_have_changed_since_the_live_one(monkeypatch):
    monkeypatch.setattr(parts, "ROWS", 2)
    for name in "abcd":
        Path(f"{name}.pdf").write_bytes(pdfs.saying(name))
    pdffleet.run([f"{name}.pdf" for name in "aabbccdd"], "out", op="ToText")
    folder, aws = JobFolder("out"), AwsOptions()

    def contents():
        return {path.name: path.read_bytes() for path in [folder.results, *folder.pages.glob("*-*")]}

    expected = contents()
    with folder.opened_for_writing() as ledger:
        text_store = TextStore(ledger, folder, folder.root)
        live = parts.Writer(ledger, folder, text_store, Links(aws), size=8)
        for number, first, last in [(1, 1, 2), (2, 3, 3), (3, 5, 6)]:  # the second lacks a line
            live.write(number, list(reports.rows_between(ledger, first, last)), has_ended=False)
        (folder.pages / "words-0003.js").unlink()
        written = (folder.pages / "rows-0001.js").stat()
        ledger.job.summary_stamp = None
        summary.write(ledger, folder, tally.tally(ledger), text_store, Links(aws), print, live_writer=live)
    assert contents() == expected
    assert (folder.pages / "rows-0001.js").stat().st_mtime_ns == written.st_mtime_ns
