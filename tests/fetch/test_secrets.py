"""What is hidden in a link, and that nothing a job shows or exports holds it."""

import traceback
import zipfile
from pathlib import Path
from urllib.parse import quote

import pytest

import pdffleet
from pdffleet.fetch import sniff
from pdffleet.redaction import redact_listed, redact_reached, redact_text
from support.documents import pdfs
from support.running import cli, rows_of, write_list

JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl"


@pytest.mark.parametrize(
    ("link", "shown"),
    [
        ("http://TOKEN@h/a@b?token=mine", "http://***@h/a@b?token=mine"),
        ("http://TOKEN@h:8080/a@b", "http://***@h:8080/a@b"),
        ("http://TOKEN:@[::1]/a@b", "http://***@[::1]/a@b"),
        ("http://u:p@ss@h/a@b", "http://***@h/a@b"),
        ("http://me@corp:p/w@h/", "http://***@h/"),
        ("http://Jo Doe:pass word@h/", "http://***@h/"),
        ("ftp://u:p#1@h/", "ftp://***@h/"),
        ("s3://KEY:se/cret@bucket/a.pdf", "s3://***@bucket/a.pdf"),
        ("ToText HTTPS:/TOKEN@h/", "ToText HTTPS:/***@h/"),
        ("u:p@h.test/a.pdf", "***@h.test/a.pdf"),
        ("http://a@h/1 http://b:c@h/2", "http://***@h/1 http://***@h/2"),
        ("http://h:8080/a@b", None),
        ("http://[::1]/a@b", None),
        ("http://h/?to=a:b@c", None),
        ("papers//scan@2x.pdf", None),
        ("C:\\papers\\me@home.pdf", None),
        ("See http://h.test:81 or write to me@h.test", None),
    ],
)
def test_a_listed_link_loses_its_user_info_and_nothing_else(link, shown):
    assert redact_listed(link) == (shown or link) == redact_listed(shown or link)


SECRET_NAMES = """X-Amz-Signature X-Amz-Credential X-Amz-Security-Token AWSAccessKeyId x-goog-signature GoogleAccessId
    Signature sig __token__ hdnts __gda__ token access_token casa_token PHPSESSID jsessionid sid sessionId CFID CFTOKEN
    ASPSESSIONIDQQ api_key apiKey APIKEY key rlkey code client_secret password pwd auth authkey Authorization tempauth
    ticket SAMLResponse md5 user[token] user%5Btoken%5D X%2DAmz%2DSignature"""
HARMLESS = """id=1 page=2 author=Knuth authority=EU keyword=key design=a assessment=3 country_code=de state=CA token=
    sort_key=date X-Amz-SignedHeaders=host X-Amz-Date=20260101T000000Z Expires=1767225600 se=2026-01-01T00%3A00%3A00Z
    doi=10.1016/j.cell.2020.01.001 id=1A2b3C4d5E6f7G8h9I0jKlMnOpQ slug=the-annual-report-of-2023-in-full
    response-content-disposition=inline%3B%20filename%3Da1b2c3d4e5f6a7b8c9d0e1f2.pdf"""


def test_a_secret_parameter_is_hidden_by_its_name_and_a_harmless_one_stays():
    for name in SECRET_NAMES.split():
        assert redact_reached(f"https://h/a?id=1&{name}=a/b%2B=&v=2") == f"https://h/a?id=1&{name}=***&v=2"
    for pair in HARMLESS.split():
        assert redact_reached(url := f"https://h/a?{pair}&v=2") == url


@pytest.mark.parametrize(
    "template",
    [
        "/a.pdf;jsessionid={}?id=1",
        "/a;jsessionid={}/b.pdf",
        "/a#access_token={}&page=2",
        "/a?id=1;sid={};page=2",
        "/a?id=1&amp;token={}",
        "/exp=1~acl=x~hmac={}/a.pdf",
        "/(S({}))/a.aspx",
        "/a?t={}&id=1",
        "/login?next=/a?token={}&id=1",
        "/login?next=https%3A%2F%2Fh%2Fa%3Fid%3D1%26sig%3D{}%26v%3D2&lang=en",
        "/login?next=%2Fb%3Fto%3D%252Fa%253Fsig%253D{}%2526v%253D2%26w%3D3",
        "/login?next=https%3A%2F%2F{}%40h%2Fa%40b",
        "/login?next=https%3A//{}%40h/a",
        "/to/https%3A%2F%2Fh%2Fa%3Ftoken%3D{}",
    ],
)
def test_a_secret_is_hidden_wherever_it_stands(template):
    url, shown = (f"https://h{template.format(value)}" for value in ("9f86d081884c7d659a2feaa0", "***"))
    assert redact_reached(url) == shown == redact_reached(shown)
    assert redact_text(f"Got it from {url}, and ({url}).") == f"Got it from {shown}, and ({shown})."


def test_a_web_token_is_hidden_by_its_form():
    assert redact_reached(f"https://h/{JWT}/a.pdf?id={JWT}") == "https://h/***/a.pdf?id=***"


def test_an_encoded_separator_inside_a_secret_does_not_end_it():
    assert redact_reached("https://h/?sig=a%26b&to=%3Fsig%3Da%2526b") == "https://h/?sig=***&to=%3Fsig%3D***"


def test_the_lines_own_query_stays_in_a_message():
    message = redact_text("The page http://h/a?token=1 leads to http://h/b?token=2.", "http://me@h/a?token=1")
    assert message == "The page http://h/a?token=1 leads to http://h/b?token=***."


@pytest.fixture
def leaky_links(site):
    """Links that each meet a secret in another way. Every secret holds the word s3cret."""

    def leading_to(name, location):
        site.routes[name] = lambda handler: handler.reply(status=302, Location=location)
        return f"{site.url}/{name}"

    cite = '<meta name="citation_pdf_url" content="{}">'.format
    site.files["/one"] = cite("/missing/x?token=s3cret").encode()
    site.files["/two"] = (cite("/pdf/1?sig=s3cret") + cite("/pdf/2?sig=s3cret")).encode()
    site.files["/app"] = cite("app://open here?token=s3cret").encode()
    return [
        f"http://s3cret@{site.host}/pdf/x?token=mine",
        leading_to("signed", "/pdf/y?id=1&X-Amz-Signature=s3cret"),
        f"http://me:s3cret@{site.host}/html/x",
        leading_to("login", f"/html/x;jsessionid=s3cret?next={quote('/a?token=s3cret', safe='')}"),
        leading_to("user", f"http://s3cret@{site.host}/missing/x"),
        leading_to("odd", "gopher://s3cret@host.test/?token=s3cret"),
        *(site.url + page for page in ("/one", "/two", "/app")),
        "http://me:s3cret/x@host.test/",
        "sftp://s3cret@host.test/",
        "me:s3cret@host.test/a.pdf",
    ]


def test_no_secret_is_in_the_jobs_folder_its_exports_or_what_is_printed(site, leaky_links):
    lines = [f"ToText,{link},http://s3cret@mirror.test/" for link in leaky_links]
    write_list(["operation,url,mirror", *lines, "Nope,http://s3cret@host.test/,"], "links.csv")
    printed = [cli("links.csv", "out", "--keep", "mirror"), cli("check", "links.csv")]
    pdffleet.run("links.csv", "out", keep="mirror", refresh=True)
    printed += [cli("status", "out"), cli("export", "out", "all.zip")]
    printed += [cli("export", "out", f"all.{ending}") for ending in ("csv", "xlsx")]
    for archive in ("all.zip", "all.xlsx"):
        with zipfile.ZipFile(archive) as opened:
            opened.extractall(archive + ".unpacked")
    holders = {path.name for path in Path().rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()}
    assert {name for name in holders if not name.startswith("ledger")} == {"links.csv"}
    assert not any("ledger" in path.name for path in Path("all.zip.unpacked").rglob("*"))
    assert not any("s3cret" in done.stdout + done.stderr for done in printed)
    own, signed, *_ = rows_of()
    assert own["url"] == own["final_url"] == f"http://***@{site.host}/pdf/x?token=mine"
    assert (signed["status"], signed["final_url"]) == ("ok", f"{site.url}/pdf/y?id=1&X-Amz-Signature=***")


def test_no_secret_is_in_what_convert_pdf_returns_or_raises(leaky_links):
    for link in leaky_links:
        try:
            shown = repr(pdffleet.convert_pdf(link, "ToText"))
        except pdffleet.ConversionError as error:
            shown = "".join(traceback.format_exception(error))
        assert "s3cret" not in shown


def test_no_secret_is_in_the_traceback_of_a_fault_of_ours(site, leaky_links, monkeypatch):
    def fail(_):
        raise ValueError(site.url + site.hits[-1].path)

    monkeypatch.setattr(sniff, "pdf_start", fail)
    pdffleet.run([f"ToText\t{link}" for link in leaky_links[:2]], "out", per_host=1)
    log = Path("out_files/errors.log").read_text(encoding="utf-8")
    assert "X-Amz-Signature=***" in log and "s3cret" not in log
    with pytest.raises(pdffleet.ConversionError) as raised:
        pdffleet.convert_pdf(leaky_links[1], "ToText")
    assert "X-Amz-Signature=***" in raised.value.__notes__[0]


def test_a_refresh_is_still_conditional_at_a_signed_address(site):
    site.files["a"] = pdfs.saying("A")
    site.routes["signed"] = lambda handler: handler.reply(status=302, Location="/ranged/a?sig=s3cret")
    for refresh in (False, True):
        pdffleet.run([f"ToText\t{site.url}/signed"], "out", refresh=refresh)
    assert site.hits[-1].path == "/ranged/a?sig=s3cret" and "If-None-Match" in site.hits[-1].headers
