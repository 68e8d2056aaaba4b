"""Outages, redirects, cuts and slow lines, on real sockets. tests/test_scheduler.py plays them at full length."""

import itertools
import shutil
import socket
import threading
import time
from pathlib import Path
from urllib.parse import quote

import pytest

import pdffleet
from pdffleet.fetch.http.network import Network
from support.documents import pdfs
from support.running import assert_each_line_once, cli, numbered, output_of, redirected, rows_of, until, write_list

pytestmark = pytest.mark.slow

# Ray is driven by the same loop as one machine, and takes long to start.
wherever_the_scheduler_runs = pytest.mark.parametrize("engine", ["local", "aws"], indirect=True)


@wherever_the_scheduler_runs
def test_an_outage_is_waited_out_and_the_progress_line_says_so(engine, new_site, start):
    first = new_site()
    lines = numbered(first, 60, "unhurried")
    process = start(write_list(lines), "out", *engine)
    until(lambda: len(first.hits) > 20)
    first.close()
    assert any(f"for {first.host} to answer again" in line for line in process.stdout)
    time.sleep(6)
    new_site(port=first.server_port)
    assert process.wait() == 0
    assert_each_line_once(lines)


@pytest.mark.parametrize("dns_alone", [False, True])
def test_when_all_hosts_fall_silent_the_job_pauses_even_if_each_has_one_link(site, monkeypatch, caplog, dns_alone):
    back = threading.Event()

    def look_up(name, *_, **__):
        if len(site.hits) >= 100 and not back.is_set():
            site.down = not dns_alone
            raise socket.gaierror(socket.EAI_AGAIN, "no network")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", 0))]

    def mend_later():
        until(lambda: "network seems to be down" in caplog.text)
        time.sleep(6)
        site.down = False
        back.set()

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    threading.Thread(target=mend_later, daemon=True).start()
    lines = [f"ToText\thttp://h{n:03}.test:{site.server_port}/pdf/{n}" for n in range(600)]
    pdffleet.run(lines, "out")
    assert_each_line_once(lines)
    assert "The network is back" in caplog.text


def test_a_job_that_is_killed_and_resumed_during_an_outage_still_waits(new_site, start):
    first = new_site()
    lines = numbered(first, 100, "unhurried")
    process = start(write_list(lines), "out")
    until(lambda: len(first.hits) > 30)
    process.kill()
    process.wait()
    first.close()
    process = start("links.txt", "out")
    assert any("to answer again" in line for line in process.stdout)
    new_site(port=first.server_port)
    assert process.wait() == 0
    assert_each_line_once(lines)


@wherever_the_scheduler_runs
def test_a_host_that_was_down_from_the_start_gets_a_final_retry(engine, site, new_site, start):
    late = new_site()
    late.close()
    lines = numbered(late, 40) + numbered(site, 1, "held")
    process = start(write_list(lines), "out", *engine, "--stall-timeout", 300, "--patience", 4)
    until(lambda: site.hits and "40 failed" in cli("status", "out").stdout)
    new_site(port=late.server_port)
    time.sleep(4)
    site.released.set()
    assert "41 ok, 0 failed" in process.stdout.read()
    assert_each_line_once(lines)


def test_links_that_hang_do_not_hide_the_good_ones_behind_them(site):
    # The server shares this process, which can pause for a second on a busy machine. Good links must outlast that.
    lines = numbered(site, 40, "held") + numbered(site, 500)
    report = pdffleet.run(lines, "out", stall_timeout=4, timeout=4, retries=0)
    assert [row["error"] for row in report] == ["timeout"] * 40 + [None] * 500


def test_retry_starts_with_the_links_that_were_never_tried(site):
    lines = numbered(site, 100, "held")
    tried = {row["url"] for row in pdffleet.run(lines, "out", timeout=1, retries=0) if row["attempts"]}
    site.hits.clear()
    site.released.set()
    cli("retry", "out", "--per-host", 1, "--timeout", 60)
    assert {site.url + hit.path for hit in site.hits[-len(tried) :]} == tried and 0 < len(tried) < 20


@wherever_the_scheduler_runs
def test_slots_pauses_and_blame_belong_to_the_host_that_a_redirect_leads_to(engine, new_site):
    doors, strict, good = [new_site() for _ in range(3)], new_site(), new_site()
    strict.routes["none"] = lambda handler: handler.reply(status=429, Retry_After="3")
    targets = numbered(strict, 30, "none") + numbered(good, 60, "unhurried")
    write_list([redirected(door, [line])[0] for door, line in zip(itertools.cycle(doors), targets)])
    cli("links.txt", "out", *engine, "--per-host", 2, "--patience", 4)
    assert [row["error"] for row in rows_of()] == ["http_error"] * 30 + [None] * 60
    times = [hit.at for hit in strict.hits]
    assert good.peak <= 2 and len(times) < 12 and all(b - a >= 2.9 for a, b in itertools.pairwise(times[1:]))
    status = cli("status", "out").stdout
    assert strict.host in status and not any(door.host in status for door in doors)


@wherever_the_scheduler_runs
def test_cookies_follow_a_link_from_host_to_host(engine, site, new_site):
    back = f"{new_site().url}/to/{quote(site.url + '/wants_cookie/x', safe='')}"
    site.routes["login"] = lambda handler: handler.reply(status=302, Location=back, Set_Cookie="seen=1; Path=/")
    assert "1 ok" in cli(write_list([f"ToText\t{site.url}/login"]), "out", *engine).stdout


def test_hosts_with_a_crawl_delay_hold_up_nobody_else(site, new_site):
    slow = [new_site() for _ in range(40)]
    for each in slow:
        each.files["/robots.txt"] = b"User-agent: *\nCrawl-delay: 4\n"
    lines = [line for each in slow for line in numbered(each, 4)] + numbered(site, 200)
    assert pdffleet.run(lines, "out", respect_robots=True).ok == 360
    assert site.hits[-1].at < min(each.hits[-1].at for each in slow)
    for each in slow:  # from robots.txt, since a request that arrives late shortens the gap to the next
        robots, *downloads = each.hits
        assert all(hit.at - robots.at > 4 * turn - 0.1 for turn, hit in enumerate(downloads, 1))


def test_requests_that_met_again_in_a_queue_still_keep_their_hosts_delay():
    network = Network(downloads=4)
    assert network.seconds_too_early("a.test", 60) == network.seconds_too_early("b.test", 60) == 0
    assert 30 < network.seconds_too_early("a.test", 60) <= 60


def test_the_rate_holds_for_redirects_within_a_host(site):
    assert pdffleet.run(numbered(site, 3, "sets_cookie"), "out", rate=2).ok == 3
    assert site.hits[-1].at - site.hits[0].at > 2.2


@pytest.mark.parametrize("pages", ["1", "all"])
@pytest.mark.parametrize("way", ["cuts", "crawls"])
def test_a_cut_or_slow_download_goes_on_from_where_it_was(site, way, pages):
    data = site.files["a"] = pdfs.large(2)
    (row,) = pdffleet.run([f"ToText\t{site.url}/fitful/{way}/a"], "out", pages=pages, timeout=1, retries=0)
    assert output_of(row) == "Large\n" and site.bytes_sent == len(data)


def test_a_download_goes_on_on_any_worker_and_starts_again_if_the_file_changed(engine, site):
    site.files = {"same": pdfs.large(1), "changes": pdfs.large(1)}
    site.hooks["/fitful/cuts/changes"] = lambda h: h.visit == 3 and site.files.update(changes=pdfs.large(1, "Newer"))
    cli(write_list([f"ToText\t{site.url}/fitful/cuts/{name}" for name in site.files]), "out", *engine)
    assert [output_of(row) for row in rows_of()] == ["Large\n", "Newer\n"] and site.count("/fitful/cuts/same") == 4


def test_downloads_do_not_time_each_other_out_on_a_slow_line(new_site):
    line, data = threading.Lock(), pdfs.pdf(pdfs.text("Slow line"), objects=[pdfs.stream(bytes(100_000))])

    def share_the_line(handler):
        handler.reply(length=len(data))
        for start in range(0, len(data), 5000):
            with line:
                time.sleep(5000 / 2_500_000)
            handler.wfile.write(data[start : start + 5000])

    sites = [new_site() for _ in range(32)]
    for site in sites:
        site.routes["pdf"] = share_the_line
    assert pdffleet.run([line for site in sites for line in numbered(site, 8)], "out", timeout=2).ok == 256


@pytest.mark.parametrize("limit", [256, 1024])
def test_many_hosts_fit_under_a_hard_limit_on_open_files(site, limit):
    resource = pytest.importorskip("resource", reason="Windows has no limit on open files")
    write_list([f"ToText\thttp://h{n}.test/unhurried/{n}" for n in range(600)])
    done = cli(
        "links.txt",
        "out",
        "--proxy",
        site.url,
        "--allow-private",  # so that no name is looked up
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)),
    )
    assert "600 ok" in done.stdout


def test_downloads_wait_for_each_other_where_the_disk_is_short(new_site, monkeypatch):
    sites, on_disk = [new_site() for _ in range(20)], []
    for site in sites:
        site.files["/a"] = pdfs.large(2)
        site.hooks["/a"] = lambda _: time.sleep(0.2)

    def usage(folder):
        on_disk.append(len(list(Path(folder).glob("*source"))))
        return shutil._ntuple_diskusage(0, 0, 13_000_000)

    monkeypatch.setattr(shutil, "disk_usage", usage)
    assert pdffleet.run([f"ToText\t{site.url}/a" for site in sites], "out", retries=0).ok == 20
    assert 0 < max(on_disk) <= 3


def test_a_firewall_that_forbids_ranges_is_learnt_once_and_a_real_403_stays_one(site):
    lines = [f"ToText\t{site.url}/forbids_ranges/{name}" for name in ["secret1", "secret2", *range(20)]]
    assert [row["http_status"] for row in pdffleet.run(lines, "out", pages=1, per_host=1)] == [403] * 2 + [200] * 20
    assert len(site.hits) == 24


def test_where_ranges_work_a_403_costs_one_request(site):
    lines = [*numbered(site, 1), *(f"ToText\t{site.url}/status/403{n}" for n in range(10))]
    assert pdffleet.run(lines, "out", pages=1, per_host=1).failed == 10 and len(site.hits) == 11


@pytest.mark.parametrize("expired", ["missing", "html"])
def test_a_signed_redirect_that_expires_while_it_waits_is_renewed(site, new_site, expired):
    def serve(handler):
        if time.time() > float(handler.path.partition("?")[2]):
            getattr(handler, expired)()
        else:
            time.sleep(0.5)
            handler.pdf()

    resolver, site.routes["signed"] = new_site(), serve
    resolver.routes["doi"] = lambda h: h.reply(status=302, Location=f"{site.url}/signed/{h.rest}?{time.time() + 4}")
    pdffleet.run(lines := numbered(resolver, 50, "doi"), "out", per_host=2)
    assert_each_line_once(lines)


def test_a_dead_link_behind_a_resolver_costs_its_site_one_request(site, new_site):
    lines = redirected(new_site(), numbered(site, 30, "unhurried") + numbered(site, 10, "missing"))
    assert pdffleet.run(lines, "out", per_host=1).errors == {"http_error": 10} and len(site.hits) == 40


def test_an_address_that_is_good_for_one_request_still_gives_a_large_file(site, new_site):
    resolver, serial, site.files["big"] = new_site(), itertools.count(), pdfs.large(2)
    site.routes["once"] = lambda handler: handler.ranged() if handler.visit == 1 else handler.reply(status=410)
    resolver.routes["doi"] = lambda h: h.reply(status=302, Location=f"{site.url}/once/{next(serial)}/big")
    assert output_of(*pdffleet.run(numbered(resolver, 1, "doi"), "out", pages=1)) == "Large\n"


def test_a_cache_that_answers_for_a_site_that_is_down_does_not_hide_the_outage(site):
    cached, down = set(), []

    def serve(handler):
        if len(cached) == 20 and not down:
            down.append(time.monotonic() + 10)
        if down and time.monotonic() < down[0] and handler.path not in cached:
            handler.reply(status=502)
        else:
            cached.add(handler.path)
            handler.pdf()

    site.routes["pdf"] = serve
    assert pdffleet.run(numbered(site, 300), "out").ok == 300


def test_a_resolver_that_forbids_ranges_is_remembered_too(site, new_site):
    resolver = new_site()
    resolver.routes["to"] = lambda handler: handler.reply(status=403) if "Range" in handler.headers else handler.to()
    assert pdffleet.run(redirected(resolver, numbered(site, 20)), "out", pages=1, per_host=1).ok == 20
    assert len(resolver.hits) == 21
