import gzip
import itertools
import zlib
from pathlib import Path
from urllib.parse import quote

import pytest

import pdffleet
from pdffleet.fetch import sniff
from support.documents import pdfs
from support.running import cli, fetch, output_of, rows_of, write_list
from support.web import dead_url


def citing(url):
    return f'<!doctype html><title>Tides</title><meta name="citation_pdf_url" content="{url}">'


def page(site, name, body, **headers):
    body = body.encode() if isinstance(body, str) else body
    site.routes[name] = lambda handler: handler.reply(body, **{"Content_Type": "text/html"} | headers)
    return f"{site.url}/{name}"


def paths(site):
    return [hit.path for hit in site.hits]


def test_every_kind_of_page_is_followed_with_its_cookie_and_referer(site, new_site):
    files = new_site()
    files.routes["guarded"] = lambda handler: (
        handler.wants_cookie() if handler.headers["Referer"] == f"{site.url}/" else handler.reply(status=403)
    )
    pdf, cookie = f"{files.url}/guarded", {"Set_Cookie": "seen=1; Path=/"}
    links = [
        page(site, "a", citing(f"{pdf}/0"), **cookie),
        page(site, "b", f'<meta http-equiv="refresh" content="0; url={pdf}/1">', **cookie),
        page(site, "c", "", Refresh=f"0; url={pdf}/2", **cookie),
        page(site, "d", f'<link rel="alternate" type="application/pdf" href="{pdf}/3">', **cookie),
        page(site, "e", '<frameset><frame src="viewer"></frameset>', **cookie),
    ]
    page(site, "viewer", f'<embed src="{pdf}/4">')
    cli(write_list(f"ToText\t{link}" for link in links), "out")
    assert [(output_of(row), row["final_url"], row["attempts"]) for row in rows_of()] == [
        (f"Document {number}\n", f"{pdf}/{number}", 1) for number in range(5)
    ]
    assert (len(site.hits), len(files.hits)) == (6, 5)


LARGE = ("<!doctype html><style>" + "p{color:red}" * 150_000 + "</style>" + citing("/pdf/x")).encode()


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (LARGE, {}),
        (gzip.compress(LARGE), {"Content_Encoding": "gzip"}),
        (zlib.compress(LARGE, wbits=-15), {"Content_Encoding": "deflate"}),
        (citing("/pdf/x").encode("utf-16"), {}),
        ('<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml">' + citing("/pdf/x"), {}),
        ("Warning: no such index in view.php\n" + citing("/pdf/x"), {"Content_Type": "application/pdf"}),
        (zlib.compress(citing("/deflated/x").encode(), wbits=-15), {"Content_Encoding": "deflate"}),
    ],
    ids="large gzip deflate utf-16 xhtml sloppy both-deflated".split(),
)
def test_a_page_is_read_however_it_is_sent(site, body, headers):
    assert output_of(fetch(page(site, "article", body, **headers))) == "Document x\n"


@pytest.mark.parametrize(("body", "requests"), [(citing("/pdf/x").encode(), 2), (LARGE, 3)], ids=["small", "large"])
def test_a_page_may_answer_a_range(site, body, requests):
    site.files["article"] = body
    assert output_of(fetch(f"{site.url}/ranged/article", pages="1")) == "Document x\n"
    assert "Range" in site.hits[0].headers and len(site.hits) == requests


def test_a_page_over_the_limit_is_left_unread(site):
    row = fetch(page(site, "article", gzip.compress(citing("/pdf/x").encode() + b" " * sniff.LARGEST_PAGE)))
    assert row["error"] == "not_pdf" and "up to 8 MiB" in row["message"] and len(site.hits) == 1


@pytest.mark.parametrize(("route", "pages"), [("ranged", "1"), ("fitful/cuts", "all")])
def test_ranges_and_resumption_work_behind_a_page(site, route, pages):
    site.files["big"] = pdf = pdfs.large(2, "Big")
    link = page(site, "article", citing(f"/{route}/big"))
    assert output_of(fetch(link, pages=pages, retries=1)) == "Big\n"
    parts = [hit for hit in site.hits if hit.path != "/article"]
    assert len(parts) > 1 and all(hit.headers["Referer"] == link for hit in parts)
    assert site.bytes_sent < len(pdf) + 10_000


def test_headers_passwords_and_queries_stay_with_their_host(site, new_site):
    other = new_site()
    page(site, "article", citing("viewer?token=secret"))
    page(site, "viewer", f'<base href="//{other.host}/pdf/"><iframe src="x"></iframe>')
    row = fetch(f"http://user:word@{site.host}/article", header=["X-Key: secret"])
    assert output_of(row) == "Document x\n"
    assert all(hit.headers["X-Key"] and hit.headers["Authorization"] for hit in site.hits)
    assert site.hits[1].headers["Referer"] == f"{site.url}/article"
    (hit,) = other.hits
    assert hit.headers["Referer"] == f"{site.url}/" and not {"X-Key", "Authorization"} & set(hit.headers)


def test_the_users_own_referer_is_kept(site):
    fetch(page(site, "article", citing("/pdf/x")), header=["Referer: mine"])
    assert [hit.headers["Referer"] for hit in site.hits] == ["mine", "mine"]


def test_the_target_passes_the_guard(site, new_site, monkeypatch):
    """Both sites are on loopback, so the guard is told to take the second for a forbidden one."""
    other = new_site()
    link = page(site, "article", citing(target := f"http://localhost:{other.server_port}/pdf/x"))
    monkeypatch.setattr("pdffleet.fetch.http.guard._METADATA_NAMES", ("localhost",))
    row = fetch(link)
    assert row["error"] == "address_refused" and link in row["message"] and target in row["message"]
    assert not other.hits


def test_a_page_cannot_name_a_local_file(site):
    (path := Path("private.pdf").resolve()).write_bytes(pdfs.saying("Private"))
    assert fetch(page(site, "uri", citing(path.as_uri())))["error"] == "address_refused"
    # A Windows path reads as an address of an unknown scheme, and any other as one on the page's host.
    assert fetch(page(site, "path", citing(path)))["error"] == ("address_refused" if path.drive else "http_error")


def test_the_target_obeys_robots_and_the_rate(site, new_site):
    other = new_site()
    other.files["/robots.txt"] = b"User-agent: *\nDisallow: /pdf/"
    row = fetch(page(site, "article", citing(f"{other.url}/pdf/x")), respect_robots=True)
    assert row["error"] == "address_refused" and paths(other) == ["/robots.txt"]
    site.hits.clear()
    assert fetch(page(site, "article", citing("/pdf/x")), rate=3)["error"] is None
    assert site.hits[1].at - site.hits[0].at > 0.15


def test_pages_on_many_hosts_share_their_targets_slots(new_site):
    files, sites = new_site(), [new_site() for _ in range(4)]
    lines = [f"ToText\t{page(site, 'a', citing(f'{files.url}/unhurried/{site.server_port}'))}" for site in sites]
    assert pdffleet.run(lines, "out", per_host=1).ok == 4 and files.peak == 1


@pytest.mark.parametrize(
    ("target", "error", "words"),
    [
        ("{site}/missing/x", "http_error", "HTTP 404"),
        ("{site}/to_html/x", "not_pdf", "Please sign in"),
        ("{site}/to/%2Farticle", "not_pdf", "leads back"),
        (dead_url() + "/x", "connection", "does not take connections"),
    ],
)
def test_a_failure_names_the_page_and_its_target(site, target, error, words):
    link = page(site, "article", citing(target := target.format(site=site.url)))
    row = fetch(link.replace("//", "//user:word@"), retries=0)
    assert row["error"] == error and words in row["message"] and "word@" not in row["message"]
    assert row["message"].startswith(f"The page {link} leads to {target}. ")


def test_pages_without_end_are_given_up(site):
    numbers = itertools.count()
    site.routes["next"] = lambda handler: handler.reply(Refresh=f"0;url=/next/{next(numbers)}")
    assert fetch(f"{site.url}/next")["error"] == "too_many_redirects" and len(site.hits) == 6


def test_links_are_relative_to_where_the_redirects_ended(site):
    site.routes["pdf"] = lambda handler: handler.reply(citing("x").encode()) if not handler.rest else handler.pdf()
    assert fetch(f"{site.url}/to/%2Fpdf%2F")["final_url"] == f"{site.url}/pdf/x"


def test_retry_cures_a_row_that_was_not_a_pdf(site):
    cli(write_list([f"ToText\t{page(site, 'article', '<p>Soon')}"]), "out")
    assert rows_of()[0]["error"] == "not_pdf"
    page(site, "article", citing("/pdf/x"))
    cli("retry", "out", "--only", "not_pdf")
    assert output_of(rows_of()[0]) == "Document x\n"


def test_a_google_document_is_exported_even_behind_a_redirect(site):
    """The site plays the proxy, so nothing leaves this machine."""
    edit, export = (f"http://docs.google.com/document/d/1A/{end}" for end in ("edit", "export?format=pdf"))
    site.routes["document"] = lambda handler: handler.pdf() if "export" in handler.path else handler.html()
    assert fetch(edit, proxy=site.url)["error"] is None and paths(site) == [export]
    row = fetch(f"http://short.test/to/{quote(edit, safe='')}", proxy=site.url)
    assert (row["error"], row["final_url"]) == (None, export)
