import contextlib
import itertools
from pathlib import Path
from urllib.parse import quote

import pytest

import pdffleet
from pdffleet.fetch.http.network import Network
from pdffleet.fetch.sources.source import FetchContext
from pdffleet.fetch.sources.web import probe_host
from pdffleet.model.task import Task
from pdffleet.options.loading import load
from support.documents import pdfs
from support.http2 import FAULTS, Http2Site
from support.running import numbered, output_of
from support.systems import USES_SCHANNEL
from support.tls import Cert, Presenting, leaf, tunnel_to

pytestmark = pytest.mark.skipif(USES_SCHANNEL, reason="Wine's Schannel says little about Microsoft's")

OPTIONS = {"ca_bundle": "root.pem", "retries": 0, "patience": 0}


@pytest.fixture
def serve():
    root = Cert("Root")
    Path("root.pem").write_bytes(root.pem)
    with contextlib.ExitStack() as stack:
        yield lambda *fault, **options: stack.enter_context(
            contextlib.closing(Http2Site(Presenting(leaf(root)), *fault, **options))
        )


def run(lines, output="out", **options):
    return list(pdffleet.run(lines, output, **OPTIONS | {"per_host": 1} | options))


def from_the_second(fault):
    return lambda handler: len(handler.server.hits) > 1 and fault


def test_a_host_whose_http2_is_broken_costs_one_request_and_no_retry(serve):
    sites = {fault: serve(fault) for fault in FAULTS}
    rows = run([line for site in sites.values() for line in numbered(site, 2)])
    assert {fault: site.versions for fault, site in sites.items()} == {fault: [2, 1, 1] for fault in FAULTS}
    assert [(output_of(row), row["attempts"], row["warnings"]) for row in rows] == len(FAULTS) * [
        ("Document 0\n", 1, []),
        ("Document 1\n", 1, []),
    ]


def test_http2_may_also_break_on_a_connection_that_has_served_a_link(serve):
    sites = {fault: serve(from_the_second(fault)) for fault in FAULTS}
    rows = run([line for site in sites.values() for line in numbered(site, 3)])
    assert [output_of(row) for row in rows] == [f"Document {number}\n" for number in range(3)] * len(FAULTS)
    assert {fault: site.versions[-2:] for fault, site in sites.items()} == {fault: [1, 1] for fault in FAULTS}


def test_links_that_are_in_flight_together_all_fall_back(serve):
    rows = run(numbered(serve("upgrade"), 24, "unhurried"), per_host=12)
    assert {(row["status"], row["attempts"]) for row in rows} == {("ok", 1)}


def test_convert_pdf_falls_back(serve):
    assert pdffleet.convert_pdf(f"{serve('late_reset').url}/pdf/a", "ToText", **OPTIONS).text == "Document a\n"


def test_a_sound_host_keeps_http2_whatever_becomes_of_its_links(serve):
    site = serve(lambda handler: "retired" in handler.path and "goaway_after_reply")
    site.files = {"/big": pdfs.large(2), "/picture": b"\x89PNG\r\n\x1a\n" + bytes(500_000)}
    site.routes["long_error"] = lambda handler: handler.reply(bytes(500_000), 404)
    paths = ("pdf/a", "missing", "long_error", "big", "picture", "status/503", "pdf/retired", "pdf/b")
    rows = run([f"ToText\t{site.url}/{path}" for path in paths], max_size="1MB")
    errors = [None, "http_error", "http_error", "too_large", "not_pdf", "http_error", None, None]
    assert ([row["error"] for row in rows], set(site.versions)) == (errors, {2})


def test_a_refusal_whose_headers_are_whole_is_not_asked_for_again(serve):
    site = serve("reset_after_headers")
    assert (run([f"ToText\t{site.url}/status/429"])[0]["http_status"], site.versions) == (429, [2])


def test_a_broken_connection_to_a_host_without_http2_is_an_ordinary_failure(serve):
    site = serve(offers=["http/1.1"])
    rows = run([f"ToText\t{site.url}/{route}" for route in ("resets", "closes_early")])
    assert ([row["error"] for row in rows], site.versions) == (["connection", "truncated"], [1, 1])


def test_a_link_that_breaks_in_both_versions_fails(serve):
    site = serve("late_reset")
    assert (run([f"ToText\t{site.url}/closes_early"])[0]["error"], site.versions) == ("truncated", [2, 1])


def test_a_host_that_has_only_http2_is_not_lost_to_one_reset(serve):
    site = serve(lambda handler: handler.path == "/pdf/0" and "reset", offers=["h2"])
    assert [row["error"] for row in run(numbered(site, 3))] == ["connection", None, None]


@pytest.mark.parametrize("fault", ["upgrade", from_the_second("late_reset")], ids=["first", "second"])
def test_a_file_that_is_read_by_range_still_is(serve, fault):
    site = serve(fault)
    site.files["big"] = pdfs.large(6)
    assert output_of(run([f"ToText\t{site.url}/ranged/big"], pages=1)[0]) == "Large\n"
    assert site.versions[-1] == 1 and all("Range" in hit.headers for hit in site.hits)


def test_a_redirect_is_followed_though_its_address_works_only_once(serve, site):
    target, tickets = serve("upgrade"), itertools.count()
    site.routes["door"] = lambda door: door.reply(status=302, Location=f"{target.url}/once/{next(tickets)}")
    target.routes["once"] = lambda handler: handler.pdf() if handler.visit == 1 else handler.reply(status=403)
    assert output_of(run([f"ToText\t{site.url}/door"])[0]) == "Document 1\n"


def test_a_redirect_whose_headers_break_off_is_asked_for_again(serve):
    assert output_of(run([f"ToText\t{serve('upgrade').url}/to/{quote('/pdf/a', safe='')}"])[0]) == "Document a\n"


@pytest.mark.parametrize("fault", ["upgrade", "garbage"])
def test_a_host_behind_a_proxy_falls_back(serve, site, monkeypatch, fault):
    target = serve(fault)
    monkeypatch.setattr(site.RequestHandlerClass, "do_CONNECT", tunnel_to(target), raising=False)
    assert (run(numbered(target, 1), proxy=site.url)[0]["status"], target.versions) == ("ok", [2, 1])


def test_robots_txt_falls_back_and_each_request_waits_for_its_own_slot(serve, monkeypatch):
    site, starts, start = serve("late_http_1_1_required"), [], Network.borrow
    site.files["/robots.txt"] = b"User-agent: pdffleet\nDisallow: /pdf/0\n"
    monkeypatch.setattr(Network, "borrow", lambda *given: starts.append(len(site.hits)) or start(*given))
    rows = run(numbered(site, 2), respect_robots=True, rate=20)
    assert ([row["error"] for row in rows], site.versions) == (["address_refused", None], [2, 1, 1])
    assert {0, 1, 2} <= set(starts)


@pytest.mark.parametrize(("delay", "versions"), [(0, [2, 1]), (1, [2])])
def test_a_health_probe_finds_the_host_up_and_keeps_its_delay(serve, delay, versions):
    site, options = serve("reset"), load(OPTIONS)
    with contextlib.closing(Network(1)) as network:
        place = FetchContext(options.fetch, options.aws, network, None, None, "", False)
        contact = probe_host(Task(0, f"{site.url}/pdf/a", site.host, (), delay=delay), place)
    assert (contact.sign, site.versions) == ("answered", versions)
