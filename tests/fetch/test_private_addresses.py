"""Every server here is on loopback. The guard is told to take one loopback address for a public one."""

import contextlib
import itertools
import socket
from pathlib import Path
from urllib.parse import quote

import msgspec
import pytest

import pdffleet
from pdffleet.errors import Failure
from pdffleet.fetch.http import dns, guard
from pdffleet.fetch.http.network import Network
from pdffleet.fetch.http.session import Session
from pdffleet.model.task import Hop, Task
from pdffleet.options import loading
from pdffleet.options.parts import FetchOptions
from support.documents import pdfs
from support.running import fetch, output_of
from support.systems import USES_SCHANNEL
from support.tls import Cert, Presenting, leaf
from support.web import ftp_site

PUBLIC, PRIVATE = "127.0.0.9", "127.0.0.1"


@pytest.fixture(autouse=True)
def one_public_address(monkeypatch, resolver):
    kind = guard._kind
    monkeypatch.setattr(guard, "_kind", lambda address: "public" if address == PUBLIC else kind(address))
    monkeypatch.setattr(dns, "_ANSWER_SECONDS", 0)  # so that each request looks its name up again
    resolver[PUBLIC] = resolver["public.test"] = PUBLIC
    resolver[PRIVATE] = PRIVATE


@pytest.fixture
def public(new_site, site):
    """Has the port of `site`, so that one name can lead to either."""
    return new_site(address=PUBLIC, port=site.server_port)


def to(start, target):
    return f"{start}/to/{quote(target, safe='')}"


def assert_refused(row):
    assert row["error"] == "address_refused" and "--allow-private" in row["message"], row["message"]


@pytest.mark.parametrize(
    "page",
    [
        None,
        '<meta name="citation_pdf_url" content="{}">',
        '<meta http-equiv="refresh" content="0; url={}">',
        '<iframe src="{}"></iframe>',
    ],
)
def test_a_public_link_leads_to_a_private_address_only_if_that_is_allowed(public, site, page):
    target = f"http://inner.test:{site.server_port}/pdf/x"
    public.files["/page"] = (page or "").format(target).encode()
    link = f"{public.url}/page" if page else to(public.url, target)
    assert_refused(fetch(link))
    with pytest.raises(pdffleet.ConversionError, match="--allow-private"):
        pdffleet.convert_pdf(link, "ToText")
    assert not site.hits and fetch(link, allow_private=True)["status"] == "ok"


def test_a_private_link_may_lead_anywhere_and_lends_a_public_one_nothing(public, site, new_site):
    intranet, target = f"http://wiki.test:{new_site().server_port}", f"{site.url}/pdf/x"
    links = [target, to(intranet, target), to(intranet, to(public.url, target)), to(public.url, target)]
    *private, refused = pdffleet.run([f"ToText\t{link}" for link in links], "out", per_host=1, respect_robots=True)
    assert [row["error"] for row in private] == [None] * 3 and site.count("/pdf/x") == 3
    assert_refused(refused)


def test_allowing_private_addresses_redoes_the_refused_lines(public, site):
    lines = [f"ToText\t{to(public.url, site.url + '/pdf/x')}"]
    assert [pdffleet.run(lines, "out", **options).ok for options in ({}, {"allow_private": True})] == [0, 1]


def test_on_aws_no_line_may_reach_a_private_address_by_default():
    given = [{}, {"allow_private": False}, {"on": "aws"}, {"on": "aws", "allow_private": True}]
    assert [loading.load(options).fetch.private_allowed for options in given] == [None, False, False, True]


def test_a_name_with_both_kinds_of_address_is_public_and_is_asked_there_alone(public, site, resolver):
    resolver["both.test"] = f"{PRIVATE} {PUBLIC}"
    both = f"http://both.test:{site.server_port}"
    assert fetch(f"{both}/pdf/x")["status"] == "ok"
    assert_refused(fetch(to(both, f"{site.url}/pdf/x")))
    assert "--allow-private" in fetch("http://both.test:1/", retries=0, patience=0)["message"]
    assert not site.hits


@pytest.mark.parametrize("path", ["/to/%2Fpdf%2Fx", "/landing/x", "/status/503", "/ranged/big"])
def test_a_public_name_does_not_turn_private_at_a_redirect_a_retry_or_a_range(public, site, resolver, path):
    public.files["big"] = site.files["big"] = pdfs.large(2)
    resolver["turns.test"] = lambda: PRIVATE if public.hits else PUBLIC
    assert_refused(fetch(f"http://turns.test:{site.server_port}{path}", pages=1))
    assert len(public.hits) == 1 and not site.hits


def test_a_public_name_does_not_turn_private_for_its_later_lines(public, site, resolver):
    resolver["turns.test"] = lambda: PRIVATE if public.hits else PUBLIC
    lines = [f"ToText\thttp://turns.test:{site.server_port}/pdf/{number}" for number in range(3)]
    assert [row["error"] for row in pdffleet.run(lines, "out", per_host=1)] == [None, *["address_refused"] * 2]
    assert not site.hits


def test_a_line_loses_its_right_when_its_name_turns_public(public, site, new_site, resolver):
    inner = new_site()
    resolver["turns.test"] = lambda: PUBLIC if site.hits else PRIVATE
    site.routes["start"] = lambda h: h.reply(status=302, Location=to("", f"{inner.url}/pdf/x"), Connection="close")
    assert_refused(fetch(f"http://turns.test:{site.server_port}/start"))
    assert public.hits and not inner.hits


def test_a_public_line_does_not_reuse_a_connection_to_a_private_address(public, site, resolver):
    answers, network, host = (
        itertools.chain([PRIVATE], itertools.repeat(PUBLIC)),
        Network(8),
        f"turns.test:{site.server_port}",
    )
    resolver["turns.test"] = lambda: next(answers)
    task = Task(1, f"http://{host}/pdf/x", host, ("ToText",))
    (first := Session(network, FetchOptions(), task)).read(10_000)
    first.close()
    with pytest.raises(Failure, match="--allow-private"):
        Session(network, FetchOptions(), task).read(10_000)
    assert len(site.hits) == 1


@pytest.mark.parametrize("is_public", [True, False])
def test_the_verdict_reaches_the_worker_that_goes_on_with_a_hop(public, site, new_site, is_public):
    door = public if is_public else new_site()
    task = Task(1, f"{door.url}/pdf/x", door.host, ("ToText",))
    (first := Session(Network(8), FetchOptions(), task)).read(10_000)
    sent = msgspec.json.encode(
        msgspec.structs.replace(task, hop=first.with_state(Hop(site.url + "/pdf/x", site.host, 1)))
    )
    second = Session(Network(8), FetchOptions(), msgspec.json.decode(sent, type=Task))
    with pytest.raises(Failure) if is_public else contextlib.nullcontext():
        second.read(10_000)
    assert bool(site.hits) != is_public


def test_a_robots_txt_does_not_lead_to_a_private_address(public, site):
    public.routes["robots.txt"] = lambda handler: handler.reply(status=302, Location=f"{site.url}/robots.txt")
    assert_refused(fetch(f"{public.url}/pdf/x", respect_robots=True))
    assert not site.hits


@pytest.mark.skipif(USES_SCHANNEL, reason="Schannel fetches issuers by itself")
def test_a_certificate_does_not_lead_to_a_private_address(site, new_site):
    middle = Cert("Middle", root := Cert("Root"))
    Path("root.pem").write_bytes(root.pem)
    site.files["/middle.crt"] = middle.der
    server = new_site(address=PUBLIC, tls=Presenting(leaf(middle, f"{site.url}/middle.crt", host=PUBLIC)))
    assert_refused(fetch(f"{server.url}/pdf/x", ca_bundle="root.pem"))
    assert not site.hits


@pytest.mark.filterwarnings("ignore")
def test_the_passive_address_that_an_ftp_server_names_is_ignored():
    Path("a.pdf").write_bytes(pdfs.saying("By FTP"))
    with ftp_site(PUBLIC, masquerade_address=PRIVATE, ftp_EPSV=lambda handler, _: handler.respond("500 No.")) as url:
        assert output_of(fetch(f"{url}/a.pdf")) == "By FTP\n"


@pytest.mark.parametrize("given_by", ["option", "environment"])
def test_a_private_proxy_carries_public_links_but_not_on_to_private_addresses(site, resolver, monkeypatch, given_by):
    """The site plays the proxy. Names under .example are known only to it."""
    options = {"proxy": site.url} if given_by == "option" else {}
    monkeypatch.setenv("http_proxy", site.url if given_by == "environment" else "")
    monkeypatch.setenv("no_proxy", "")
    resolver["both.test"] = f"{PUBLIC} {PRIVATE}"
    allowed = ["public.test", "far.example"]
    refused = ["127.0.0.1:1", "inner.test", "both.test", "localhost", "wiki", "wiki.internal"]
    links = [to(f"http://{start}", f"http://{end}/pdf/x") for start in allowed for end in allowed + refused]
    links += [to(f"http://{start}", "http://127.0.0.1:1/pdf/x") for start in ("inner.test", "wiki")]
    rows = pdffleet.run([f"ToText\t{link}" for link in links], "out", **options)
    assert [row["error"] for row in rows] == ([None] * 2 + ["address_refused"] * 6) * 2 + [None] * 2
    assert sum(hit.path.endswith("/pdf/x") for hit in site.hits) == 6


def test_behind_a_proxy_a_name_that_we_cannot_look_up_is_not_asked_for_at_every_link(site, resolver, monkeypatch):
    monkeypatch.setattr(dns, "_ANSWER_SECONDS", 60)
    lookups = []
    resolver["far.example"] = lambda: lookups.append(1) or socket.gaierror(socket.EAI_AGAIN, "no")
    lines = [f"ToText\thttp://far.example/pdf/{number}" for number in range(5)]
    assert (pdffleet.run(lines, "out", proxy=site.url, per_host=1).ok, len(lookups)) == (5, 1)
