import itertools
import socket
import ssl
from pathlib import Path
from urllib.parse import quote

import pytest
import trustme

import pdffleet
from pdffleet.fetch.http import guard
from support import web
from support.documents import pdfs
from support.running import cli, fetch, numbered, output_of
from support.systems import USES_SCHANNEL
from support.tls import Cert, Presenting, leaf
from support.web import dead_url


@pytest.mark.parametrize(
    "route",
    "pdf wrong_type gzipped gzipped_unsaid deflated false_encoding unknown_encoding no_length sets_cookie no_libraries "
    "refuses_ranges".split(),
)
def test_a_sloppy_server_still_gives_its_pdf(site, route):
    row = fetch(f"{site.url}/{route}/x")
    assert (output_of(row), row["http_status"], row["attempts"], row["page_count"]) == ("Document x\n", 200, 1, 1)


@pytest.mark.parametrize(
    ("path", "error", "attempts", "says"),
    [
        ("to_html", "not_pdf", 1, "an HTML page titled “Please sign in” from {site}/html/login"),
        ("empty", "not_pdf", 1, "an empty file"),
        ("closes_early", "truncated", 2, "100 of 5000 bytes"),
        ("closes_early_unsaid", "truncated", 2, "after 100 bytes"),
        ("never_ends", "too_large", 1, "--max-size"),
        ("bomb", "too_large", 1, "5,000,000"),
        ("loops", "too_many_redirects", 1, "20 times"),
        ("resets", "connection", 2, "retry later"),
        ("to/file:%2F%2F%2Fetc%2Fhostname", "address_refused", 1, "not an http"),
        *[(f"status/{status}", "http_error", 2, str(status)) for status in (408, 429, 500, 503)],
        *[(f"status/{status}", "http_error", 1, str(status)) for status in (400, 401, 404, 410)],
    ],
)
def test_a_fault_gets_its_code_and_is_retried_only_if_it_is_temporary(site, path, error, attempts, says):
    row = fetch(f"{site.url}/{path}", retries=1, max_size="5MB")
    assert (row["status"], row["error"], row["outputs"]) == ("error", error, [])
    assert row["attempts"] == site.count(f"/{path}") == attempts
    assert says.format(site=site.url) in row["message"]


@pytest.mark.parametrize("fault", ["503", "408", "reset"])
def test_a_passing_fault_is_retried_after_a_pause(site, fault):
    row = fetch(f"{site.url}/fails_once/{fault}")
    assert (row["status"], row["attempts"]) == ("ok", 2)
    assert site.hits[1].at - site.hits[0].at >= 1


def test_a_drip_and_a_stall_time_out_and_name_their_option(site):
    drip, stall = (
        fetch(f"{site.url}/drips", timeout=1, retries=0),
        fetch(f"{site.url}/held", stall_timeout=1, retries=0),
    )
    assert drip["error"] == stall["error"] == "timeout"
    assert "--timeout" in drip["message"] and "--stall-timeout" in stall["message"]


@pytest.mark.parametrize(
    ("path", "requested"),
    [
        ("/to_bytes/latin-1", "/pdf/caf%E9%201"),
        ("/to_bytes/utf-8", "/pdf/caf%C3%A9%201"),
        ("/to_signed", web.SIGNED),
        (web.SIGNED, web.SIGNED),
        ("/pdf/a b é#part", "/pdf/a%20b%20%C3%A9"),
    ],
)
def test_escapes_arrive_byte_for_byte(site, path, requested):
    assert fetch(site.url + path)["status"] == "ok" and site.hits[-1].path == requested


def test_cookies_do_not_pass_from_one_link_to_the_next(site):
    report = pdffleet.run(
        [f"ToText\t{site.url}/sets_cookie/a", f"ToText\t{site.url}/wants_cookie/b"], "out", per_host=1
    )
    assert [row["http_status"] for row in report] == [200, 403]


def test_headers_and_logins_stay_with_the_links_own_host(site, new_site):
    other = new_site()
    link = f"http://me:s3cret@{site.host}/to/{quote(other.url + '/pdf/x', safe='')}"
    assert fetch(link, header=["X-Key: é1"], user_agent="Mine/1")["status"] == "ok"
    (first,), (second,) = site.hits, other.hits
    assert (
        first.headers["X-Key"].encode("latin-1").decode() == "é1"
        and first.headers["Authorization"] == "Basic bWU6czNjcmV0"
    )
    assert second.headers["User-Agent"] == "Mine/1" and not {"X-Key", "Authorization"} & set(second.headers)


def test_a_certificate_is_refused_with_its_cause_unless_trusted(new_site):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path("ca.pem")
    link = new_site(tls=context).url + "/pdf/x"
    refused = fetch(link)
    cause = "certificate chain" if USES_SCHANNEL else "issuer"
    assert (refused["error"], refused["attempts"]) == ("tls", 1) and cause in refused["message"]
    assert fetch(link, ca_bundle="ca.pem")["status"] == fetch(link, insecure=True)["status"] == "ok"


def test_a_revocation_list_that_is_out_of_reach_refuses_no_certificate(new_site):
    root = Cert("Root")
    Path("ca.pem").write_bytes(root.pem)
    server = new_site(tls=Presenting(leaf(root, revocation_list=f"{dead_url()}/root.crl")))
    assert fetch(f"{server.url}/pdf/x", ca_bundle="ca.pem")["message"] is None


@pytest.mark.filterwarnings("ignore")
def test_ftp():
    Path("a b.pdf").write_bytes(pdfs.saying("By FTP"))
    with web.ftp_site() as url:
        found, absent = (fetch(f"{url}/{name}") for name in ("a b.pdf", "no.pdf"))
    assert (output_of(found), found["http_status"], absent["error"]) == ("By FTP\n", None, "not_found")


def test_a_proxy_carries_the_request(site, monkeypatch):
    assert fetch("http://far.example/pdf/x", proxy=site.url)["status"] == "ok"
    monkeypatch.setenv("http_proxy", site.url)
    assert fetch("http://far.example/pdf/y")["status"] == "ok"
    assert [hit.path for hit in site.hits] == ["http://far.example/pdf/x", "http://far.example/pdf/y"]


def test_with_the_guard_on_a_private_address_is_refused_after_dns_and_behind_a_proxy(site, resolver, monkeypatch):
    monkeypatch.setenv("http_proxy", site.url)
    for host in (site.host, f"inner.test:{site.server_port}", f"2130706433:{site.server_port}"):
        assert fetch(f"http://{host}/pdf/x", allow_private=False)["error"] == "address_refused"
    assert fetch("http://inner.test/pdf/x", allow_private=False, proxy=site.url)["error"] == "address_refused"
    assert not site.hits


def test_every_redirect_passes_the_guard(site, resolver, monkeypatch):
    monkeypatch.setattr(guard, "_METADATA", [guard.ip_network("127.0.0.2/32")])  # a loopback stand-in
    resolver["inner.test"] = "127.0.0.2"
    row = fetch(f"{site.url}/to/{quote('http://inner.test:1/', safe='')}")
    assert row["error"] == "address_refused" and "127.0.0.2" in row["message"]


def test_an_international_name_is_looked_up_in_its_ascii_form(site, resolver):
    assert fetch(f"http://Bücher.test:{site.server_port}/pdf/x")["status"] == "ok"
    assert site.hits[0].headers["Host"] == f"xn--bcher-kva.test:{site.server_port}"


def test_slow_dns_failures_do_not_hold_up_a_healthy_host(site, resolver):
    def fail_once_the_others_are_done():
        site.released.wait(120)
        return socket.gaierror(socket.EAI_NONAME, "no")

    site.hooks["/pdf/39"] = lambda _: site.released.set()
    resolver.update({f"0slow{number}.test": fail_once_the_others_are_done for number in range(30)})
    lines = [f"ToText\thttp://0slow{number}.test/{page}" for number in range(30) for page in range(8)]
    rows = list(pdffleet.run(lines + numbered(site, 40), "out", retries=0, stall_timeout=100))
    assert [row["error"] for row in rows] == ["dns"] * 240 + [None] * 40
    assert all("does not exist" in row["message"] for row in rows[:240])


def test_robots_txt_is_obeyed_only_when_asked(site):
    site.files["/robots.txt"] = b"User-agent: *\nDisallow: /pdf/private*\nCrawl-delay: 0.3\n"
    lines = [f"ToText\t{site.url}/pdf/{name}" for name in ("private1", "a", "b", "c")]
    report = pdffleet.run(lines, "out", respect_robots=True)
    assert [row["error"] for row in report] == ["address_refused", None, None, None]
    assert (site.count("/robots.txt"), site.count("/pdf/private1")) == (1, 0)
    assert site.hits[-1].at - site.hits[0].at > 0.6
    assert pdffleet.run(lines, "other").ok == 4


def test_per_host_holds_for_the_target_of_redirects_too(site, new_site):
    doors = [new_site() for _ in range(3)]
    lines = [f"ToText\t{door.url}/to/{quote(f'{site.url}/unhurried/{n}', safe='')}" for door in doors for n in range(5)]
    assert pdffleet.run(lines, "out", per_host=2).ok == 15
    assert site.peak == 2


def test_rate_spaces_the_requests_to_one_host(site):
    assert pdffleet.run(numbered(site, 9), "out", rate=4).ok == 9
    assert site.hits[-1].at - site.hits[0].at > 1.6


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_retry_after_pauses_the_host(site, form):
    lines = [f"ToText\t{site.url}/retry_after/{form}", *numbered(site, 2)]
    assert pdffleet.run(lines, "out", per_host=1).ok == 3
    assert site.hits[1].at - site.hits[0].at >= 2


def test_a_host_that_allows_two_connections_gives_every_line(site):
    assert pdffleet.run(numbered(site, 30, "two_at_most"), "out").ok == 30
    assert len(site.hits) < 45


def test_a_hanging_host_is_given_up_and_its_lines_can_be_retried(site, new_site):
    healthy = new_site()
    lines = numbered(site, 300, "held") + numbered(healthy, 5)
    rows = list(pdffleet.run(lines, "out", timeout=1, retries=0))
    assert [row["error"] for row in rows] == ["timeout"] * 300 + [None] * 5
    assert len(site.hits) <= 18 and rows[299]["attempts"] == 0 and "Not requested" in rows[299]["message"]
    site.released.set()
    assert "305 ok" in cli("retry", "out", "--timeout", "60").stdout


def test_a_source_is_downloaded_once_however_many_lines_name_it(site):
    links = [f"{site.url}/pdf/a b", f"{site.url}/pdf/a%20b", f"{site.url}/pdf/other/a%20b"]
    rows = list(
        pdffleet.run([f"{op}\t{link}" for op, link in itertools.product(["ToText", "ToImage"] * 2, links)], "out")
    )
    assert len(rows) == 12 and len(site.hits) == 2
    assert [output_of(row) for row in rows[:3]] == ["Document a b\n", "Document a b\n", "Document other/a b\n"]
