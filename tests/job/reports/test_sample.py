"""--sample and `status --json`, as a user meets them."""

import json
import re
import zipfile
from pathlib import Path

import pytest

import pdffleet
from support.documents import pdfs
from support.running import assert_each_line_once, cli, numbered, rows_of, write_list

pytestmark = pytest.mark.slow


def forecast_of(output="out"):
    return json.loads(Path(f"{output}_files/forecast.json").read_text(encoding="utf-8"))


def status_of(output="out"):
    return json.loads(cli("status", output, "--json").stdout)


def urls_of(output):
    return {row["url"] for row in rows_of(output)}


def test_a_sample_is_measured_on_every_engine_and_the_full_run_keeps_it(engine, site):
    lines = numbered(site, 40)
    shown = cli(write_list(lines), "out", "--sample", 12, "--cores", 1, *engine).stdout
    assert "Forecast for 40 sources, from a sample of 12" in shown and "12 ok, 0 failed, 28 waiting" in shown
    assert all(name in shown for name in ("Will convert", "Downloaded", "Stored", "Time here", "Cost on AWS"))
    forecast = forecast_of()
    assert len(site.hits) == 12 and forecast["here"]["core_seconds"]["value"] > 0
    assert forecast["bytes_down"]["value"] == pytest.approx(site.bytes_sent * 40 / 12)
    assert pdffleet.run("links.txt", "out").ok == len(site.hits) == 40
    assert_each_line_once(lines)
    assert not Path("out_files/forecast.json").exists() and "a sample" not in Path("out.html").read_text(
        encoding="utf-8"
    )


def test_a_sample_is_repeatable_free_to_repeat_and_part_of_any_larger_one(site):
    lines = numbered(site, 60)
    pdffleet.run(lines, "out", sample=10)
    first, forecast = urls_of("out"), forecast_of()
    assert len(first) == 10 and first != {line.split("\t")[1] for line in lines[:10]}
    pdffleet.run(lines, "out", sample=10)
    assert len(site.hits) == 10 and forecast_of() == forecast

    pdffleet.run(lines, "out", sample=10, rate=0.1, width=99)  # neither shapes a text
    here = forecast_of()["here"]
    assert (here["host"], here["limit"]) == (site.host, "--rate 0.1") and here["seconds"]["value"] >= 500
    assert "One host sets the time, not this machine" in Path("out.html").read_text(encoding="utf-8")

    pdffleet.run(lines, "out", sample=25)
    assert len(site.hits) == len(urls_of("out")) == 25 and urls_of("out") > first
    pdffleet.run(lines[::-1] * 2, "reordered", sample=10)
    assert urls_of("reordered") == first


def test_a_sample_larger_than_the_job_does_it_all(site):
    shown = cli(write_list(numbered(site, 3)), "out", "--sample", 1000)
    assert "covers all 3 sources" in shown.stderr and "3 lines: 3 ok, 0 failed in" in shown.stdout
    assert (status_of()["state"], len(rows_of())) == ("finished", 3)


def test_no_report_of_a_sample_shows_a_waiting_line_and_retry_keeps_to_it(site):
    lines = [*numbered(site, 20), *numbered(site, 20, "status/503"), "bad"]
    report = pdffleet.run(lines, "out", sample=10, retries=0, patience=0)
    rows, asked = rows_of(), {hit.path for hit in site.hits}
    assert len(rows) == 11 and all(bool(row["outputs"]) == (row["status"] == "ok") for row in rows)
    summary = Path("out.html").read_text(encoding="utf-8")
    assert "This is a sample of 10" in summary and len(re.findall("<li ", summary)) == 11
    assert forecast_of()["causes"].keys() == {"http_error 503", "bad_line"}

    status = status_of()
    assert (status["state"], status["sample"], status["lines"]["waiting"]) == ("sampled", 10, 30)
    assert "its sample is finished" in cli("status", "out").stdout
    assert "a sample of 10 sources, with 11 of 41 lines done" in cli("export", "out", "all.zip").stdout
    with zipfile.ZipFile("all.zip") as archive:
        assert archive.read("out.html").decode() == summary and b"a sample" in archive.read("UNFINISHED.txt")

    hits = len(site.hits)
    assert "30 waiting" in cli("retry", "out").stdout
    assert {hit.path for hit in site.hits} == asked and len(site.hits) == hits + report.errors["http_error"]


def test_what_is_behind_a_redirect_is_charged_to_its_target_with_its_crawl_delay(site, new_site):
    site.files["/robots.txt"], resolver = b"User-agent: *\nCrawl-delay: 0.2\n", new_site()
    lines = [f"ToText\t{resolver.url}/to/{site.url}/pdf/{number}" for number in range(1000)]
    pdffleet.run(lines, "out", sample=4, respect_robots=True)
    here = forecast_of()["here"]
    assert (here["host"], here["limit"]) == (site.host, "its Crawl-delay of 0.2 s")


def test_long_pdfs_with_the_same_bytes_count_all_their_pages_and_are_stored_once():
    for number in range(6):
        Path(f"{number}.pdf").write_bytes(pdfs.numbered_pages(70))
    pdffleet.run([f"ToText\t{number}.pdf" for number in range(6)], "out", sample=2, pages="all")
    forecast = forecast_of()
    assert [forecast[name]["value"] for name in ("pages_converted", "files", "bytes_down")] == [420, 1, 0]


@pytest.mark.parametrize("flag", ["refresh", "prune"])
def test_what_acts_on_the_whole_job_is_refused_with_a_sample(site, flag):
    with pytest.raises(pdffleet.UsageError, match=f"--{flag} acts on the whole job"):
        pdffleet.run(numbered(site, 5), "out", sample=2, **{flag: True})
    assert not site.hits


def test_status_as_json_has_the_documented_keys(site):
    site.files["/blank"] = pdfs.saying("")
    pdffleet.run([*numbered(site, 1), *numbered(site, 2, "missing"), f"ToText\t{site.url}/blank"], "out")
    cause = {"code": "http_error", "http_status": 404, "lines": 2, "example": rows_of()[1]["message"]}
    status = status_of()
    assert all(status.pop(key) is not None for key in ("started_at", "updated_at", "finished_at", "seconds"))
    assert status == {
        "format": 1,
        "state": "finished",
        "open_on_aws": False,
        "sample": None,
        "lines": {"total": 4, "ok": 2, "failed": 2, "waiting": 0, "retryable": 0},
        "errors": {"http_error": 2},
        "causes": [cause | {"hosts": {site.host: 2}, "host_count": 1}],
        "warnings": {"no_text": 1},
    }
