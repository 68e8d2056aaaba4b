import contextlib
import re
import shutil
import signal
from pathlib import Path

import pytest
from playwright.sync_api import expect

import pdffleet
from support.documents import pdfs
from support.running import cli, numbered, until, write_list
from support.summary import shown
from support.systems import sends_signals
from support.web import Site


@pytest.fixture
def held_job(site):
    """Its last line waits until the site is released."""
    lines = [*numbered(site, 3), f"ToText\t{site.url}/missing", f"ToText\t{site.url}/held/last"]
    return write_list(lines), "out", "--stall-timeout", 300


@sends_signals
def test_an_open_page_follows_a_job_through_ctrl_c_to_its_end(held_job, site, start, open_page):
    process = start(*held_job)
    until(Path("out.html").exists)
    page = open_page("out.html", "#status=ok")
    assert shown(page, 3) == [1, 2, 3] and "unfinished" in page.title()
    expect(page.locator("#progress")).to_contain_text("4 of 5 lines, 1 of them failed")
    assert page.locator("#progress dt").all_inner_texts() == ["Done", "Rate", "Time left", "Workers", "As of"]
    page.focus("[aria-label='View line 2']")

    process.send_signal(signal.SIGINT)
    assert process.wait() == 130 and not Path("out_files/results.jsonl").exists()
    expect(page.locator("#progress")).to_contain_text("it was stopped")
    plain = open_page("out.html", java_script_enabled=False)
    assert plain.locator("#lines li").count() == 4 and "results.jsonl" not in plain.inner_text("body")
    assert '"stopped"' in cli("status", "out", "--json").stdout

    site.released.set()
    cli(*held_job)
    assert shown(page, 4) == [1, 2, 3, 5] and page.title().startswith("out: 4 of 5 converted")
    assert page.inner_text("#progress") == ""
    expect(page.locator("[aria-label='View line 2']")).to_be_focused()


def test_it_says_what_is_being_waited_for(site, start):
    site.routes["busy"] = lambda request: request.reply(b"later", 429, Retry_After=100)
    start(write_list([f"ToText\t{site.url}/busy/a"]), "out")
    until(lambda: Path("out.html").exists() and "<dt>Waiting</dt>" in Path("out.html").read_text(encoding="utf-8"))
    assert f"for {site.host}" in Path("out.html").read_text(encoding="utf-8")


def test_one_host_that_pauses_leaves_the_others_a_time_left(site, start):
    site.routes["busy"] = lambda request: request.reply(b"later", 429, Retry_After=100)
    with contextlib.closing(Site()) as other:
        start(write_list([f"ToText\t{site.url}/busy/a", *numbered(other, 200)]), "out", "--rate", 4)
        assert until(
            lambda: Path("out.html").exists() and ", besides the wait" in Path("out.html").read_text(encoding="utf-8")
        )


def test_a_page_that_is_left_open_never_mixes_two_runs(open_page):
    for name in ("First", "Second", "New"):
        Path(f"{name}.pdf").write_bytes(pdfs.saying(name))
    page = open_page(pdffleet.run(["First.pdf", "Second.pdf"], "out", op="ToText").summary)
    shown(page, 2)
    pdffleet.run(["New.pdf", "First.pdf", "Second.pdf"], "out", op="ToText")
    old_first_line = "(await entriesAt([1]).next()).value[0]"
    assert page.evaluate(f"async () => decoded((await copyOf({old_first_line}.made[0].textKey)).files[0])") == "First\n"
    page.click("[aria-label='View line 1']")
    expect(page.locator("#about")).to_contain_text("New.pdf")
    expect(page.locator("#reading")).to_have_text("New")
    assert shown(page, 3) == [1, 2, 3]


def test_a_job_that_runs_again_says_which_results_are_old(held_job, site, start):
    pdffleet.run(numbered(site, 1), "out")
    start(*held_job)
    running = until(lambda: "it is running" in (text := Path("out.html").read_text(encoding="utf-8")) and text)
    assert "results.jsonl is from that run" in running


def test_a_refresh_names_the_sources_that_are_gone(site, open_page):
    site.files |= {"/a.pdf": pdfs.saying("A"), "/b.pdf": pdfs.saying("B")}
    lines = [f"ToText\t{site.url}/{name}.pdf" for name in "ab"]
    pdffleet.run(lines, "out")
    del site.files["/b.pdf"]
    site.routes["b.pdf"] = lambda request: request.reply(status=404)
    page = open_page(pdffleet.run(lines, "out", refresh=True).summary)
    assert "1 unchanged, 1 gone" in page.inner_text("#totals")
    page.click("#losses a")
    assert shown(page, 1) == [2]


def test_the_page_of_a_killed_job_does_not_go_on_saying_that_all_is_well(held_job, start, open_page):
    process = start(*held_job)
    until(Path("out.html").exists)
    process.kill()
    page = open_page("out.html")
    assert not page.is_visible("#silent")
    page.evaluate("() => { const now = Date.now; Date.now = () => now() + 180_000 }")
    expect(page.locator("#silent")).to_be_visible()
    assert page.locator("#progress dt:visible").all_inner_texts() == ["Done", "As of"]
    assert not re.search("running|updates itself", page.inner_text("main") + page.title())
    assert "has been killed since" in open_page("out.html", java_script_enabled=False).inner_text("#progress")


@sends_signals
def test_a_running_job_can_be_searched_and_its_zip_says_how_much_is_missing(held_job, start, open_page):
    process = start(*held_job)
    until(Path("out.html").exists)
    expect(open_page("out.html", "#search=2").locator(".hit mark")).to_have_text("2")
    process.send_signal(signal.SIGINT)
    process.wait()
    cli("export", "out", "a.zip")
    shutil.unpack_archive("a.zip", "sent")
    page = open_page("sent/out.html")
    assert shown(page, 4) == [1, 2, 3, 4] and page.inner_text("#shown") == "4 of 5; 1 not listed yet"
    assert "unfinished" in page.title() and "4 of 5 lines" in page.inner_text("#progress")
    assert page.locator(".totals dd").all_inner_texts() == ["5", "3", "1", "1"]
    page.fill("#search", "2")
    expect(page.locator(".hit mark")).to_have_text("2")


@sends_signals
def test_a_long_job_that_is_resumed_shows_its_earlier_lines_at_once(site, start, open_page):
    Path("a.pdf").write_bytes(pdfs.saying("A"))
    command = write_list(["ToText\ta.pdf"] * 11_000 + [f"ToText\t{site.url}/held/last"]), "out", "--stall-timeout", 300
    process = start(*command)
    until(lambda: Path("out.html").exists() and "11,000 of 11,001" in Path("out.html").read_text(encoding="utf-8"))
    process.send_signal(signal.SIGINT)
    process.wait()
    start(*command)
    running = until(lambda: "it is running" in (text := Path("out.html").read_text(encoding="utf-8")) and text)
    assert 'status=ok">11,000<' in running and shown(open_page("out.html", "#search=line+11000"), 1) == [11_000]


def test_a_run_with_nothing_to_do_and_a_refused_list_leave_the_summary_alone(site):
    pdffleet.run(write_list(numbered(site, 2)), "out")
    written = Path("out.html").stat().st_mtime_ns
    pdffleet.run("links.txt", "out")
    with pytest.raises(pdffleet.UsageError):
        pdffleet.run("links.txt", "out", keep="no such column")
    assert Path("out.html").stat().st_mtime_ns == written
