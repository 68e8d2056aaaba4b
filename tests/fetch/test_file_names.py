import functools
from urllib.parse import quote

import pytest

import pdffleet
from pdffleet.fetch.http import file_name
from pdffleet.fetch.http.exchange import Response
from support.documents import pdfs


@pytest.mark.parametrize(
    ("header", "name"),
    [
        (b'attachment; filename="minutes-1.pdf"', "minutes-1.pdf"),
        (b"INLINE;FileName = a.pdf ;size=3", "a.pdf"),
        (b"filename=no type.pdf", "no type.pdf"),
        (b"attachment; filename=Smith, J. (2020) it's.pdf", "Smith, J. (2020) it's.pdf"),
        (b'attachment; filename="a; \\"b\\".pdf"', 'a; "b".pdf'),
        (b'attachment; filename="unclosed.pdf', "unclosed.pdf"),
        (b'attachment; note="; filename=no.pdf"; xfilename=no.pdf', None),
        ('attachment; filename="Grüße à.pdf"'.encode(), "Grüße à.pdf"),
        ("attachment; filename=報告\u3000書.pdf".encode(), "報告\u3000書.pdf"),
        ('attachment; filename="Grüße.pdf"'.encode("latin-1"), "Grüße.pdf"),
        (b'attachment; filename="Gr%C3%BC%C3%9Fe%201.pdf"', "Grüße 1.pdf"),
        (b'attachment; filename="50%ab 100%.pdf"', "50%ab 100%.pdf"),
        (b'attachment; filename="=?UTF-8?B?R3LDvMOfZS5wZGY=?="', "Grüße.pdf"),
        (b'attachment; filename="=?iso-8859-1?Q?Gr=FC=DFe.pdf?="', "Grüße.pdf"),
        (b"attachment; filename*=UTF-8''%E2%82%AC%2520.pdf; filename=euro.pdf", "€%20.pdf"),
        (b"attachment; filename=euro.pdf; filename*=utf-8'de'%E2%82%AC's.pdf", "€'s.pdf"),
        (b"attachment; filename*=iso-8859-1''%A3.pdf", "£.pdf"),
        (b"attachment; filename*=\"UTF-8''%C2%A3.pdf\"", "£.pdf"),
        (b"attachment; filename*=%C2%A3.pdf", "£.pdf"),
        (b"attachment; filename*=unknown''%A3.pdf; filename=plain.pdf", "plain.pdf"),
        (b"attachment; filename*=UTF-8''%A3.pdf; filename=plain.pdf", "plain.pdf"),
        (b"attachment; filename*=UTF-8''; filename=plain.pdf", "plain.pdf"),
        (b'attachment; filename="C:\\files\\new.pdf"', "new.pdf"),
        (b"attachment; filename*=UTF-8''..%2F..%2Fa%00%0A%E2%80%AE.pdf", "a.pdf"),
        (b'attachment; filename=".."', None),
        (b'attachment; filename=""', None),
    ],
)
def test_a_name_is_read_in_the_forms_that_servers_send(header, name):
    assert file_name.of(Response("http://a.test/", "a.test", 200, {"content-disposition": header})) == name


def naming(site, path, name):
    def hook(handler):
        if handler.visit > 1 and "fitful" in path:  # a reply to If-Range need not repeat the header
            return
        handler.reply = functools.partial(
            type(handler).reply, handler, Content_Disposition=f"attachment; filename={name}", Connection="close"
        )

    site.hooks[path] = hook


def test_the_name_is_that_of_the_reply_that_holds_the_pdf(site):
    site.files = {"big": pdfs.large(6), "cut": pdfs.large(1)}
    paths = [f"/to/{quote('/pdf/a', safe='')}", "/landing/b", "/ranged/big", "/fitful/cuts/cut"]
    for number, path in enumerate([*paths, "/pdf/a"]):
        naming(site, path, f"{number}.pdf")
    rows = pdffleet.run([site.url + path for path in paths], "out", op="text", pages=1, per_host=1)
    assert [row["file_name"] for row in rows] == ["4.pdf", None, "2.pdf", "3.pdf"]


def test_a_refresh_keeps_the_name_of_an_unchanged_file_and_takes_that_of_a_new_one(site):
    def names():
        return [row["file_name"] for row in pdffleet.run([f"ToText\t{site.url}/get"], "out", refresh=True)]

    def get(handler):
        if handler.headers.get("If-None-Match") == f'"{version}"':
            handler.reply(status=304)
        else:
            handler.reply(pdfs.saying(version), ETag=f'"{version}"', Content_Disposition=f"inline; filename={version}")

    site.routes["get"], version = get, "old"
    assert names() == names() == ["old"] and "If-None-Match" in site.hits[-1].headers
    version = "new"
    assert names() == ["new"]
