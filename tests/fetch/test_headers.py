"""Which hosts get --header."""

from pathlib import Path
from urllib.parse import quote

import pytest

import pdffleet
from pdffleet.errors import UsageError
from pdffleet.fetch.http.network import Network
from pdffleet.fetch.sources.source import FetchContext
from pdffleet.fetch.sources.web import probe_host
from pdffleet.model.task import Task
from pdffleet.options.loading import check_header_hosts, load
from pdffleet.options.parts import FetchOptions
from support.running import cli, fetch, numbered, write_list
from support.tls import Cert, Presenting, leaf

LOGIN = "Authorization: Bearer s3cret"


def with_login(site):
    return [hit.path for hit in site.hits if "Authorization" in hit.headers]


def to(start, target):
    return f"{start}/to/{quote(target, safe='')}"


@pytest.mark.parametrize(
    "name", ["authorization", "Cookie", "Proxy-Authorization", "X-API-Key", "apikey", "PRIVATE-TOKEN", "X-Auth-User"]
)
def test_a_credential_is_refused_as_soon_as_a_second_host_shows(name):
    hosts = iter(["", "a.test", "s3://bucket", "a.test:8080", "unread.test"])
    with pytest.raises(UsageError, match=f"{name} .* a.test and a.test:8080.*--header-host") as raised:
        check_header_hosts(FetchOptions(header=("Accept: */*", f"{name}: s3cret")), hosts)
    assert list(hosts) == ["unread.test"] and "s3cret" not in str(raised.value)


def test_one_host_named_hosts_and_harmless_headers_are_not_refused():
    check_header_hosts(FetchOptions(header=(LOGIN,)), ["", "a.test", "s3://bucket"])
    harmless = ("Accept-Language: de", "Referer: http://a.test/", "From: me@a.test", "Cookie:")
    for options in (FetchOptions(header=harmless), FetchOptions(header=(LOGIN,), header_host=("elsewhere.test",))):
        check_header_hosts(options, hosts := iter(["a.test", "b.test"]))
        assert len(list(hosts)) == 2


def test_a_host_is_taken_in_any_spelling_and_from_anywhere(monkeypatch):
    given = ["A.Test.", "Bücher.test:8080", "https://me@b.test/a.pdf", "http://c.test/", "[::1]:81"]
    spelled = ("a.test", "xn--bcher-kva.test:8080", "b.test:443", "c.test", "[::1]:81")
    assert (
        load({"header_host": given}).fetch.header_host
        == spelled
        == load({}, {"header_host": spelled}).fetch.header_host
    )
    Path("pdffleet.toml").write_text('header-host = "a.test"')
    assert load({}).fetch.header_host == ("a.test",)
    monkeypatch.setenv("PDFFLEET_HEADER_HOST", "b.test, c.test")
    assert load({}).fetch.header_host == ("b.test", "c.test")


@pytest.mark.parametrize("host", ["", "*.a.test", "a b", "a.test:port", "http://s3cret@", "ü..test", "[::1"])
def test_what_is_no_host_is_refused(host):
    with pytest.raises(UsageError, match="--header-host is not valid") as raised:
        load({"header_host": host})
    assert "s3cret" not in str(raised.value)


def test_headers_go_to_the_named_hosts_alone_however_they_are_reached(site, new_site):
    other = new_site()
    links = [
        f"{site.url}/pdf/listed",
        to(other.url, f"{site.url}/pdf/reached"),
        to(site.url, f"{other.url}/status/401"),
    ]
    lines = [f"ToText\t{link}" for link in links]
    *_, turned_away = pdffleet.run(lines, "out", header=LOGIN, header_host=site.host, respect_robots=True)
    assert {"/robots.txt", "/pdf/listed", "/pdf/reached"} < set(with_login(site)) and not with_login(other)
    assert f"--header was not sent to {other.host}" in turned_away["message"]


def test_a_name_stands_for_its_ports_but_not_for_other_names(site, resolver):
    names = ["BÜCHER.test", "bücher.test.", "www.bücher.test"]
    resolver["xn--bcher-kva.test."] = "127.0.0.1"
    lines = [f"ToText\thttp://{name}:{site.server_port}/pdf/{number}" for number, name in enumerate(names)]
    assert pdffleet.run(lines, "out", header=LOGIN, header_host="Bücher.test").ok == 3
    assert sorted(with_login(site)) == ["/pdf/0", "/pdf/1"]


def test_retry_remembers_the_named_hosts(site, new_site):
    other = new_site()
    links = write_list(numbered(site, 1, "missing") + numbered(other, 1, "missing"))
    cli(links, "out", "--header", LOGIN, "--header-host", "unused.test", "--header-host", site.url)
    cli("retry", "out", "--only", "http_error")
    assert (len(with_login(site)), len(other.hits), with_login(other)) == (2, 2, [])


def test_the_robots_txt_of_a_redirects_target_gets_no_header(site, new_site):
    other = new_site()
    fetch(to(site.url, f"{other.url}/pdf/x"), header=LOGIN, respect_robots=True)
    assert "/robots.txt" in with_login(site) and other.count("/robots.txt") == 1 and not with_login(other)


@pytest.mark.parametrize("starts_on_http", [False, True])
def test_headers_do_not_follow_a_redirect_from_https_to_http(site, new_site, starts_on_http):
    secure, door = new_site(tls=Presenting(leaf(Cert("Root")))), new_site()
    link = to(secure.url, f"{site.url}/pdf/x")
    options = {"header": LOGIN, "header_host": "127.0.0.1", "insecure": True, "respect_robots": True}
    assert fetch(to(door.url, link) if starts_on_http else link, **options)["status"] == "ok"
    assert len(with_login(secure)) == 2 and not with_login(site)


def test_a_health_probe_has_no_credential_and_needs_no_signature(site):
    place = FetchContext(
        FetchOptions(header=(LOGIN,), header_host=(site.host,)), None, Network(8), None, None, "", False
    )
    stored = f"http://***@{site.host}/status/403?sig=***"
    assert probe_host(Task(0, stored, site.host, ()), place).sign == "answered" and not with_login(site)


def test_a_job_and_its_retry_are_refused_before_any_request_until_the_hosts_are_named(site, new_site):
    other = new_site()
    write_list([f"ToText\t{each.url}/pdf/a" for each in (site, other)])
    for command in (["links.txt", "out"], ["retry", "out"]):
        assert "--header-host" in cli(*command, "--header", "Authorization: Bearer key", expect=2).stderr
    assert not site.hits and not other.hits
    cli("links.txt", "out", "--header", "Authorization: Bearer key", "--header-host", site.host)
    assert [hit.headers.get("Authorization") for hit in site.hits + other.hits] == ["Bearer key", None]
