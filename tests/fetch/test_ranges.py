import time
from pathlib import Path

import pytest

import pdffleet
from pdffleet.fetch.http import ranges
from pdffleet.fetch.http.exchange import Response
from support.documents import pdfs
from support.running import output_of

LARGE = pdfs.large(21, pieces=2)
DATE, LATER = "Wed, 01 Jan 2020 00:00:00 GMT", "Thu, 02 Jan 2020 00:00:00 GMT"
IN_PARTS = pytest.mark.parametrize(
    ("route", "megabytes", "pages"), [("ranged", 6, 1), ("fitful/cuts", 1, "all")], ids=["by range", "resumed"]
)


def run(site, path, output="out", operations=("ToText",), **options):
    return list(
        pdffleet.run([f"{operation}\t{site.url}{path}" for operation in operations], output, **{"pages": 1} | options)
    )


def test_page_one_of_a_large_file_takes_a_tenth_of_it_and_gives_the_same_outputs(site):
    site.files = {"big": LARGE, "/whole": LARGE}
    operations = ("ToImage", "ToText", "ToHTML")
    in_part = run(site, "/ranged/big", "part", operations)
    assert site.bytes_sent < len(LARGE) / 10
    whole = run(site, "/whole", "whole", operations)
    assert [Path(row["outputs"][0]).read_bytes() for row in in_part] == [
        Path(row["outputs"][0]).read_bytes() for row in whole
    ]
    assert output_of(in_part[1]).split() == ["Large", "Large"] and in_part[0]["http_status"] == 200


@pytest.mark.parametrize(
    ("data", "requests"), [(pdfs.saying("Large"), 1), (pdfs.large(2), 2)], ids=["small", "middling"]
)
def test_a_smaller_file_is_sent_once_in_few_requests(site, data, requests):
    site.files["file"] = data
    assert output_of(run(site, "/ranged/file")[0]) == "Large\n"
    assert (len(site.hits), site.bytes_sent) == (requests, len(data))


@pytest.mark.parametrize("visit", [2, 3])
@pytest.mark.parametrize("route", ["ranged", "ranged/unversioned"])
def test_a_file_that_changes_between_requests_is_never_mixed(site, route, visit):
    site.files["big"], newer = LARGE, pdfs.large(21, "Newer", pieces=2)
    site.hooks[f"/{route}/big"] = lambda handler: handler.visit >= visit and site.files.update(big=newer)
    words = output_of(run(site, f"/{route}/big")[0]).split()
    assert words == (["Large"] * 2 if "unversioned" in route and visit == 3 else ["Newer"] * 2)


@IN_PARTS
@pytest.mark.parametrize(("etag", "condition"), [('"a"', '"a"'), ('W/"a"', None), (None, DATE)])
def test_if_range_holds_a_date_only_where_there_is_no_etag(site, route, megabytes, pages, etag, condition):
    site.files["file"] = pdfs.large(megabytes)
    site.version_of = lambda _: {"Last_Modified": DATE} | ({"ETag": etag} if etag else {})
    assert output_of(run(site, f"/{route}/file", pages=pages)[0]) == "Large\n"
    assert {("Range" in hit.headers, hit.headers.get("If-Range")) for hit in site.hits[1:]} == {(True, condition)}


@IN_PARTS
@pytest.mark.parametrize("changed", ["ETag", "Last_Modified"])
def test_versions_with_weak_etags_are_never_joined(site, route, megabytes, pages, changed):
    older, newer = pdfs.large(megabytes), pdfs.large(megabytes, "Newer")
    first, second = {"ETag": 'W/"a"', "Last_Modified": DATE}, {"ETag": 'W/"b"', "Last_Modified": LATER}
    site.version_of = lambda data: first if data is older else first | {changed: second[changed]}
    site.hooks[f"/{route}/file"] = lambda handler: site.files.update(file=older if handler.visit == 1 else newer)
    assert output_of(run(site, f"/{route}/file", pages=pages)[0]) == "Newer\n"
    assert ["Range" in hit.headers for hit in site.hits[1:3]] == [True, False]


@pytest.mark.parametrize("date", [None, b"soon", LATER.encode(), DATE.encode()])
def test_a_weak_etag_without_a_past_date_is_no_version(date):
    dates = [b"Date: " + DATE.encode(), *([b"Last-Modified: " + date] if date else [])]
    assert ranges.version_of(reply_with(b'ETag: W/"a"', *dates)) is None


@pytest.mark.parametrize("fault", ["resets", "missing", "html", "closes_early"])
def test_a_failed_read_never_gives_a_blank_page(site, fault):
    def break_the_third(handler):
        if handler.visit == 3:
            getattr(handler, fault)()
            raise ConnectionError

    site.files["big"], site.hooks["/ranged/big"] = LARGE, break_the_third
    assert output_of(run(site, "/ranged/big")[0]).split() == ["Large", "Large"]


def test_scattered_reads_end_in_a_whole_download(site):
    site.files["big"] = pdfs.large(21, pieces=45)
    assert output_of(run(site, "/ranged/big")[0]).split() == ["Large"] * 45
    assert len(site.hits) <= ranges.MOST_REQUESTS + 2


def test_a_long_stream_is_fetched_whole(site):
    site.files["big"] = pdfs.pdf(" " * 900_000 + pdfs.text("End"), objects=[pdfs.stream(bytes(20_000_000))])
    assert output_of(run(site, "/ranged/big")[0]) == "End\n"
    assert site.bytes_sent < 2_500_000


def test_many_pages_ask_for_no_range(site):
    site.files["big"] = LARGE
    assert run(site, "/ranged/big", pages="all")[0]["status"] == "ok"
    assert ["Range" in hit.headers for hit in site.hits] == [False]


def test_the_size_limit_counts_the_whole_file(site):
    site.files["big"] = LARGE
    assert run(site, "/ranged/big", max_size="10MB")[0]["error"] == "too_large"


def test_a_wait_for_a_range_holds_no_converter_and_is_not_conversion_time(site):
    site.files["big"] = LARGE
    site.hooks["/ranged/big"] = lambda handler: handler.visit == 2 and site.released.wait(120) and time.sleep(3)
    site.hooks["/pdf/39"] = lambda _: site.released.set()  # reached only once earlier lines have been converted
    lines = [f"ToText\t{site.url}/ranged/big", *(f"ToText\t{site.url}/pdf/{number}" for number in range(40))]
    assert pdffleet.run(lines, "out", pages=1, cores=1, convert_timeout=2.5, stall_timeout=100, retries=0).ok == 41


def reply_with(*lines):
    response = Response("http://a.test/", "a.test")
    for line in (b"HTTP/1.1 206 Partial Content", *lines):
        response.take_header(line + b"\r\n")
    return response


@pytest.mark.parametrize(
    ("value", "span"),
    [
        (b"0-9/20", (0, 10, 20)),
        (b"0-1048575/20", (0, 20, 20)),
        (b"9-3/20", None),
        (b"20-29/20", None),
        (b"0-0/0", None),
    ],
)
def test_a_range_lies_within_its_file(value, span):
    assert ranges.content_range(reply_with(b"Content-Range: bytes " + value)) == span


@pytest.mark.parametrize("etag", [b'"a\0"', b'"a\rX-Other: 1"'])
def test_a_version_that_cannot_be_sent_back_is_none(etag):
    assert ranges.version_of(reply_with(b"ETag: " + etag)) is None


def test_a_header_is_not_taken_for_a_status_line():
    assert reply_with(b"HTTP/2-Push: off").status == 206
