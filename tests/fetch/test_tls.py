import contextlib
import itertools
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

import pycurl
import pytest
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7

import pdffleet
from pdffleet.fetch.http import guard
from pdffleet.fetch.tls import chains, handshakes, issuers, renegotiation
from support import web
from support.running import cli, numbered, output_of, rows_of, write_list
from support.systems import USES_SCHANNEL
from support.tls import Cert, LegacySite, Presenting, leaf, tunnel_to

pytestmark = pytest.mark.skipif(USES_SCHANNEL, reason="Schannel completes chains and meets old servers by itself")


def run(lines, **options):
    return list(pdffleet.run(lines, f"out{time.monotonic_ns()}", **{"ca_bundle": "root.pem"} | options))


def fetch(server, **options):
    (row,) = run(numbered(server, 1), **options)
    return row


def assert_refused(row, says):
    assert (row["error"], row["attempts"]) == ("tls", 1) and says in row["message"], row["message"]


@pytest.fixture
def root():
    root = Cert("Root")
    Path("root.pem").write_bytes(root.pem)
    return root


@pytest.fixture
def middle(root):
    return Cert("Middle", root)


@pytest.fixture
def publish(site):
    """Puts a file on `site`, and gives its address."""
    numbers = itertools.count()

    def put(data):
        path = f"/{next(numbers)}.crt"
        site.files[path] = data
        return site.url + path

    return put


@pytest.fixture
def serve(new_site):
    return lambda *chain: new_site(tls=Presenting(*chain))


@pytest.fixture
def serve_legacy():
    with contextlib.ExitStack() as stack:
        yield lambda *chain: stack.enter_context(contextlib.closing(LegacySite(*chain)))


@pytest.fixture
def no_keep_alive(monkeypatch):
    monkeypatch.setattr(web.Handler, "pdf", lambda self: self.reply(self.document, Connection="close"))


@pytest.mark.parametrize("form", ["DER", "PEM", "PKCS#7 DER", "PKCS#7 PEM"])
def test_a_missing_issuer_is_fetched(root, middle, publish, serve, form):
    encoding = getattr(Encoding, form[-3:])
    bundle = pkcs7.serialize_certificates([Cert("Other").certificate, middle.certificate, root.certificate], encoding)
    server = serve(leaf(middle, publish(bundle if "PKCS" in form else middle.certificate.public_bytes(encoding))))
    row = fetch(server)
    assert (output_of(row), row["attempts"], len(server.hits)) == ("Document 0\n", 1, 1)


@pytest.mark.parametrize(("also_sent", "fetches"), [((), 3), ((0,), 2), ((2,), 2), ((0, 2), 1)])
def test_several_missing_links_are_fetched(site, middle, publish, serve, also_sent, fetches):
    second = Cert("Second", middle, [publish(middle.der)])
    third = Cert("Third", second, [publish(second.der)])
    server = serve(leaf(third, publish(third.der)), *([third, second, middle][index] for index in also_sent))
    assert (fetch(server)["status"], len(site.hits)) == ("ok", fetches)


def test_an_intermediate_in_the_bundle_leads_on_to_its_root(root, middle, publish, serve):
    Path("root.pem").write_bytes(middle.pem + root.pem)
    second = Cert("Second", middle)
    assert fetch(serve(leaf(second, publish(second.der))))["status"] == "ok"


def test_a_dead_address_and_an_expired_copy_are_passed_over(site, root, middle, publish, serve):
    old = Cert("Middle", root, expired=True, key=middle.key)
    server = serve(leaf(middle, "ldap://127.0.0.1:1/", f"{site.url}/missing", publish(old.pem + middle.pem)))
    assert fetch(server)["status"] == "ok"


def test_nothing_is_fetched_without_need(site, middle, publish, serve):
    own = leaf(middle, publish(middle.der))
    assert fetch(serve(own, middle))["status"] == fetch(serve(own), insecure=True)["status"] == "ok"
    assert not site.hits


@pytest.mark.parametrize("flaw", ["self-signed", "unknown root", "forged root", "case", "spacing", "no authority"])
def test_a_fetched_certificate_is_never_an_anchor(site, root, publish, serve, flaw):
    unknown, forged = Cert("Unknown"), Cert("Root")
    issuer = {
        "self-signed": unknown,
        "unknown root": Cert("Middle", unknown, [publish(unknown.der)]),
        "forged root": Cert("Middle", forged, [publish(forged.der)]),
        "case": Cert("UNKNOWN", unknown, key=unknown.key),
        "spacing": Cert(" Unknown ", unknown, key=unknown.key),
        "no authority": Cert("Other server", root, host="other.test"),
    }[flaw]
    server = serve(leaf(issuer, publish(issuer.der)))
    assert_refused(fetch(server), "issuer")
    assert site.hits and not server.hits


@pytest.mark.parametrize("name", ["Second", "MIDDLE", " Middle "])
def test_the_constraints_above_a_fetched_certificate_still_hold(root, publish, serve, name):
    middle = Cert("Middle", root, path_length=0)
    second = Cert(name, middle, [publish(middle.der)])
    third = Cert("Third", second, [publish(second.der)])
    assert_refused(fetch(serve(leaf(third, publish(third.der)))), "path length" if name == "Second" else "issuer")


@pytest.mark.parametrize(
    ("flaw", "says"), [("name", "subject name"), ("leaf", "expired"), ("middle", "expired"), ("root", "expired")]
)
def test_the_name_and_the_dates_are_still_checked(publish, serve, flaw, says):
    root = Cert("Root", expired=flaw == "root")
    Path("root.pem").write_bytes(root.pem)
    middle = Cert("Middle", root, expired=flaw == "middle")
    host = "other.test" if flaw == "name" else "127.0.0.1"
    server = serve(leaf(middle, publish(middle.der), host=host, expired=flaw == "leaf"))
    for row in run(numbered(server, 2), per_host=1):  # the second meets the remembered chain
        assert_refused(row, says)
    assert not server.hits


@pytest.mark.parametrize("redirected", [False, True])
def test_the_issuers_address_passes_the_guard(site, middle, publish, serve, resolver, monkeypatch, redirected):
    monkeypatch.setattr(guard, "_METADATA", [guard.ip_network("127.0.0.2/32")])  # a loopback stand-in
    resolver["inner.test"] = "127.0.0.2"
    with socket.create_server(("127.0.0.2", 0)) as inner:
        url = f"http://inner.test:{inner.getsockname()[1]}/middle.crt"
        server = serve(leaf(middle, f"{site.url}/to/{quote(url, safe='')}" if redirected else url))
        assert_refused(fetch(server, timeout=5), "127.0.0.2")
        inner.setblocking(False)
        with pytest.raises(BlockingIOError):
            inner.accept()


def test_no_header_login_or_cookie_goes_to_the_issuer(site, middle, publish, serve, resolver, monkeypatch):
    resolver["papers.test"] = "127.0.0.1"
    server = serve(leaf(middle, publish(middle.der), host="papers.test"))
    onward = f"https://papers.test:{server.server_port}/pdf/x"
    monkeypatch.setattr(web.Handler, "to", lambda self: self.reply(status=302, Location=onward, Set_Cookie="seen=1"))
    (row,) = run([f"ToText\thttp://me:s3cret@{site.host}/to"], header=["X-Key: 1"], per_host=1)
    door, issuer = site.hits
    assert row["status"] == "ok" and {"X-Key", "Authorization"} <= set(door.headers)
    assert not {"X-Key", "Authorization", "Cookie", "Range"} & set(issuer.headers)


def test_the_issuer_is_fetched_through_the_jobs_proxy(site, middle, serve, monkeypatch):
    site.files["/middle.crt"] = middle.der
    server = serve(leaf(middle, "http://issuer.test/middle.crt", host="papers.test"))
    monkeypatch.setattr(web.Handler, "do_CONNECT", tunnel_to(server), raising=False)
    (row,) = run(["ToText\thttps://papers.test/pdf/x"], proxy=site.url)
    assert (row["status"], [hit.path for hit in site.hits]) == ("ok", ["http://issuer.test/middle.crt"])


def test_an_issuer_on_the_faulty_host_itself_does_not_hang(middle, new_site):
    context = Presenting(leaf(middle))
    server = new_site(tls=context)
    context.present(leaf(middle, f"{server.url}/middle.crt"))
    assert_refused(fetch(server, per_host=1), "/middle.crt")


@pytest.mark.usefixtures("no_keep_alive")
def test_many_links_fetch_the_issuer_once_and_few_pay_a_failed_handshake(site, middle, publish, new_site):
    context = Presenting(leaf(middle, publish(middle.der)))
    rows = run(numbered(new_site(tls=context), 60), per_host=4)
    assert [row["status"] for row in rows] == ["ok"] * 60
    assert len(site.hits) == 1 and 60 < len(context.hellos) <= 60 + 2 * 4


@pytest.mark.usefixtures("no_keep_alive")
def test_a_new_certificate_replaces_the_remembered_chain(root, middle, publish, new_site):
    other = Cert("Other", root)
    context = Presenting(leaf(middle, publish(middle.der)))
    server = new_site(tls=context)
    server.hooks["/pdf/0"] = lambda _: context.present(leaf(other, publish(other.der)))
    context.num_tickets = 0  # a resumed session would not show it
    assert [row["status"] for row in run(numbered(server, 3), per_host=1)] == ["ok"] * 3


@pytest.mark.parametrize("roots_from", ["--ca-bundle", "SSL_CERT_FILE"])
def test_a_chain_does_not_outlast_a_redirect(root, middle, publish, serve, monkeypatch, roots_from):
    other_root = Cert("Other root")
    Path("root.pem").write_bytes(root.pem + other_root.pem)
    options = {}
    if roots_from == "SSL_CERT_FILE":
        monkeypatch.setenv("SSL_CERT_FILE", str(Path("root.pem").resolve()))
        options = {"ca_bundle": None}
    door = serve(leaf(middle, publish(middle.der)))
    targets = serve(leaf(other_root)), serve(leaf(middle))
    rows = run([f"ToText\t{door.url}/to/{quote(each.url + '/pdf/x', safe='')}" for each in targets], **options)
    assert [row["error"] for row in rows] == [None, "tls"]


@pytest.mark.parametrize(("route", "says"), [("missing", "404"), ("html", "no certificate"), ("never_ends", "131,072")])
def test_a_useless_issuer_file_is_named_and_asked_for_once(site, middle, serve, route, says):
    for row in run(numbered(serve(leaf(middle, f"{site.url}/{route}")), 3)):
        assert_refused(row, says)
        assert f"{site.url}/{route}" in row["message"] and "--max-size" not in row["message"]
    assert len(site.hits) == 1


def test_a_temporary_failure_of_the_issuer_is_retried(site, middle, serve):
    site.hooks["/status/503"] = lambda handler: handler.visit > 1 and site.files.update({"/status/503": middle.der})
    row = fetch(serve(leaf(middle, f"{site.url}/status/503")))
    assert (row["status"], row["attempts"], len(site.hits)) == ("ok", 2, 2)


def test_a_lasting_failure_is_forgotten_too(site, middle, serve, monkeypatch):
    monkeypatch.setattr(issuers, "_FAILURE_KEPT_SECONDS", 0)
    site.hooks["/late"] = lambda handler: handler.visit > 1 and site.files.update({"/late": middle.der})
    rows = run(numbered(serve(leaf(middle, f"{site.url}/late")), 2), per_host=1)
    assert [row["error"] for row in rows] == ["tls", None]


def test_a_hanging_issuer_costs_no_more_than_the_timeout(site, middle, serve):
    assert_refused(fetch(serve(leaf(middle, f"{site.url}/held")), timeout=1, retries=0), "--timeout")


def test_the_number_of_fetches_is_bounded(site, root, publish, serve):
    issuer, urls = root, []
    for number in range(chains.MOST_FETCHES + 1):
        issuer = Cert(f"Link {number}", issuer, urls)
        urls = [publish(issuer.der)]
    assert_refused(fetch(serve(leaf(issuer, *urls))), "issuer")
    assert len(site.hits) == chains.MOST_FETCHES


@pytest.mark.filterwarnings("ignore")
def test_a_damaged_issuer_file_raises_nothing(root, middle):
    own = leaf(middle, "http://issuer.test/")
    for index, flip in itertools.product(range(len(middle.der)), (0x01, 0x1F, 0x80)):
        damaged = bytearray(middle.der)
        damaged[index] ^= flip
        found = chains.parse(bytes(damaged))
        chains.complete(own.pem, root.pem, lambda _, found=found: found)


@pytest.mark.parametrize("options", [[], ["--ca-bundle", "root.pem"], ["--insecure"]])
def test_a_server_without_secure_renegotiation_is_verified_like_any_other(root, serve_legacy, options):
    server = serve_legacy(leaf(root))
    cli(write_list(numbered(server, 1)), "out", *options)
    (row,) = rows_of()
    assert (row["error"], len(server.requests)) == ((None, 1) if options else ("tls", 0))
    assert options or "--insecure" in row["message"]


def test_only_the_first_link_to_such_a_server_pays_a_failed_handshake(root, serve_legacy):
    server = serve_legacy(leaf(root))
    assert [output_of(row) for row in run(numbered(server, 4), per_host=1)] == ["Legacy\n"] * 4
    assert len(server.connections) == 5


def test_a_server_may_have_both_faults(middle, publish, serve_legacy):
    assert fetch(serve_legacy(leaf(middle, publish(middle.der))))["status"] == "ok"


@pytest.mark.parametrize("credential", ["Authorization: s3cret", "Cookie: a=s3cret", "X-API-Key: s3cret", "login"])
def test_such_a_server_gets_a_credential_only_with_insecure(root, serve_legacy, credential):
    server = serve_legacy(leaf(root))
    link = server.url.replace("//", "//s3cret@" if credential == "login" else "//")
    lines, header = [f"ToText\t{link}/{number}" for number in range(2)], [] if credential == "login" else [credential]
    for row in run(lines, header=header, per_host=1, respect_robots=True):
        assert_refused(row, "pass --insecure")
    assert not any(re.search(b"s3cret|Authorization", request) for request in server.requests)
    assert [row["status"] for row in run(lines, header=header, insecure=True)] == ["ok"] * 2
    assert re.search(b"s3cret|Authorization", server.requests[-1])


def test_a_credential_does_not_reuse_an_anonymous_connection_to_such_a_server(root, serve_legacy, monkeypatch):
    monkeypatch.setattr(handshakes, "_KEPT_SECONDS", 0)  # so that only the connection could know what the server is
    server = serve_legacy(leaf(root))
    links = [f"{server.url}/a", server.url.replace("//", "//me:s3cret@")]
    rows = run([f"ToText\t{link}" for link in links], header="Accept-Language: de", per_host=1)
    assert [row["error"] for row in rows] == [None, "tls"] and len(server.requests) == 1


def test_such_a_server_gets_its_cookies_back_only_with_insecure(root, serve_legacy):
    server = serve_legacy(leaf(root))
    lines = [f"ToText\t{server.url}/sets_cookie/{route}" for route in ("pdf", "wants_cookie")]
    indifferent, demanding = run(lines)
    assert indifferent["status"] == "ok" and not any(b"Cookie:" in request for request in server.requests)
    assert_refused(demanding, "pass --insecure")
    assert [row["status"] for row in run(lines, insecure=True)] == ["ok"] * 2


def test_the_cookies_of_other_hosts_outlast_such_a_server(root, site, serve_legacy):
    server = serve_legacy(leaf(root))
    onward = f"{server.url}/sets_cookie/{site.url}/pdf/x"
    site.routes["start"] = lambda handler: handler.reply(status=302, Location=onward, Set_Cookie="first=1; Path=/")
    assert run([f"ToText\t{site.url}/start"])[0]["status"] == "ok"
    assert sorted(site.hits[-1].headers["Cookie"].split("; ")) == ["first=1", "seen=1"]


def test_other_threads_and_later_connections_stay_strict(root, serve_legacy):
    server = serve_legacy(leaf(root))

    def connects():
        with contextlib.closing(pycurl.Curl()) as curl:
            curl.setopt(pycurl.URL, server.url)
            curl.setopt(pycurl.CAINFO, "root.pem")
            try:
                return bool(curl.perform_rb())
            except pycurl.error as error:
                assert renegotiation.is_needed(error)
                return False

    with renegotiation.allowed(), ThreadPoolExecutor() as pool:
        assert connects() and not pool.submit(connects).result()
    assert not connects()


def test_a_build_that_hides_its_openssl_fails_with_a_clear_message(root, serve_legacy, monkeypatch):
    monkeypatch.setattr(renegotiation, "allowed", contextlib.nullcontext)
    row = fetch(serve_legacy(leaf(root)))
    assert_refused(row, "lacks secure TLS renegotiation")
    assert "--insecure" in row["message"]


def test_missing_openssl_functions_are_no_crash(monkeypatch):
    monkeypatch.setattr(renegotiation.ctypes, "CDLL", lambda _: object())
    renegotiation._watch_new_contexts.__wrapped__()


def test_every_handshake_allows_for_a_revocation_list_that_is_out_of_reach(middle, publish, serve, monkeypatch):
    """Only Schannel acts on the option, so this looks at what curl is told, also around a chain of our own."""
    told = []

    class Curl(pycurl.Curl):
        def setopt(self, option, value):
            if option in (pycurl.SSL_OPTIONS, pycurl.PROXY_SSL_OPTIONS):
                told.append((option, bool(value & pycurl.SSLOPT_REVOKE_BEST_EFFORT)))
            super().setopt(option, value)

    monkeypatch.setattr(pycurl, "Curl", Curl)
    assert fetch(serve(leaf(middle, publish(middle.der))))["status"] == "ok"
    assert set(told) == {(pycurl.SSL_OPTIONS, True), (pycurl.PROXY_SSL_OPTIONS, True)}
