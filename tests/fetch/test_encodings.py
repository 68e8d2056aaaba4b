"""Content encodings, in downloads and in what any source hands to `Body`."""

import contextlib
import gzip
import random
import struct
import tracemalloc
import zlib
from pathlib import Path

import pytest

from pdffleet.errors import Failure
from pdffleet.fetch import decoding
from pdffleet.fetch.http import ranges
from pdffleet.fetch.http.body import Body
from support.archives import CODINGS, zstd
from support.documents import pdfs
from support.running import fetch, output_of

PDF = pdfs.saying("Packed")
NOISY = PDF + random.Random(1).randbytes(600_000)
SKIPPABLE = struct.pack("<II", 0x184D2A53, 5) + b"notes"


def packed(data, *codings):
    for coding in codings:
        data = CODINGS[coding](data)
    return data


def unpacked(data, header="", step=16_384, limit=10**7):
    """Its bytes, or its error code."""
    body = Body("body", limit)
    body.decoder.hint = decoding.hint_in(header.encode())
    try:
        with contextlib.closing(body):
            for at in range(0, len(data), step):
                body.write(data[at : at + step])
    except Failure as failure:
        return failure.code
    return "truncated" if body.cut_short else Path("body").read_bytes()


def serve(site, name, data, encoding, **headers):
    site.routes[name] = lambda request: request.reply(data, Content_Encoding=encoding, **headers)
    return f"{site.url}/{name}"


@pytest.mark.parametrize("step", [1, 7, 16_384])
def test_an_encoding_is_taken_in_any_case_in_a_list_and_when_it_is_false(step):
    cases = [
        ("BR", packed(PDF, "br")),
        (" Deflate ", packed(PDF, "deflate")),
        ("deflate", zlib.compress(PDF, 0, wbits=-15)),
        ("deflate", zlib.compress(PDF, wbits=12)),
        ("x-gzip", packed(PDF, "gzip")),
        ("identity,Br", packed(PDF, "br")),
        ("gzip , br", packed(PDF, "gzip", "br")),
        ("br, ZSTD", packed(PDF, "br", "zstd")),
        ("gzip", packed(PDF, "gzip", "gzip")),
        ("br", packed(PDF, "zstd")),
        ("", SKIPPABLE + packed(PDF[:99], "zstd") + SKIPPABLE + packed(PDF[99:], "zstd") + SKIPPABLE),
        ("gzip", packed(PDF, "gzip") + b"<!-- served in 3 ms -->\x1f"),
        *[(header, PDF) for header in ("identity", "br", "deflate", "zstd")],
    ]
    assert [header for header, data in cases if unpacked(data, header, step) != PDF] == []
    assert unpacked(b"Warning: no session\n" + PDF, "br", step) == b"Warning: no session\n" + PDF


@pytest.mark.parametrize("coding", CODINGS)
def test_cut_data_is_truncated_and_a_bomb_stops_at_the_limit(coding):
    whole = packed(NOISY, coding)
    assert unpacked(whole, coding) == NOISY
    assert {unpacked(whole[:end], coding) for end in (300, 200_000, len(whole) - 1)} == {"truncated"}
    bomb = packed(PDF + bytes(30_000_000), coding)
    tracemalloc.start()
    try:
        assert unpacked(bomb, coding, limit=2_000_000) == "too_large"
        assert tracemalloc.get_traced_memory()[1] < 5_000_000 and Path("body").stat().st_size <= 2_000_000
    finally:
        tracemalloc.stop()


def test_zstd_that_is_damaged_or_needs_too_much_memory_is_refused():
    first, second = packed(PDF[:500], "zstd"), packed(PDF[500:], "zstd")
    assert {unpacked(first + second[:end]) for end in range(1, len(second))} == {"truncated"}
    assert unpacked(first + b"X" + second[1:]) == "not_pdf"
    checked = zstd.compress(NOISY, options={zstd.CompressionParameter.checksum_flag: 1})
    assert unpacked(checked[:5000] + b"damage" + checked[5006:]) == "not_pdf"
    for window_log, expected in ((27, PDF), (28, "not_pdf")):
        frame = b"\x28\xb5\x2f\xfd\0" + bytes([(window_log - 10) << 3]) + (len(PDF) << 3 | 1).to_bytes(3, "little")
        assert unpacked(frame + PDF) == expected
    assert unpacked(gzip.compress(SKIPPABLE * 20_000), limit=100_000) == "too_large"


@pytest.mark.parametrize("coding", ["ZSTD", "BR", "Deflate"])
def test_an_encoded_landing_page_and_its_encoded_pdf_cost_one_request_each(site, coding):
    link = serve(site, "file", packed(PDF, coding.lower()), coding)
    page = f'<html><head><meta name="citation_pdf_url" content="{link}"></head></html>'.encode()
    row = fetch(serve(site, "page", packed(page, coding.lower()), coding, Content_Type="text/html"))
    assert (output_of(row), row["pdf_size"]) == ("Packed\n", len(PDF))
    assert [hit.path for hit in site.hits] == ["/page", "/file"]


@pytest.mark.parametrize("coding", ["zstd", "br"])
def test_a_download_whose_encoded_data_ends_early_is_truncated(site, coding):
    row = fetch(serve(site, "cut", packed(NOISY, coding)[:-5000], coding), retries=0)
    assert row["error"] == "truncated"


@pytest.mark.parametrize("coding", ["zstd", "br"])
def test_encoded_data_is_neither_read_by_range_nor_resumed(site, coding):
    pdf = PDF + random.Random(2).randbytes(ranges.FIRST_PART) + PDF[PDF.rindex(b"\nstartxref") :]
    data, headers = packed(pdf, coding), {"Content_Encoding": coding, "ETag": '"1"'}

    def answer(request):
        if "Range" in request.headers:
            span = f"bytes 0-{ranges.FIRST_PART - 1}/{len(data)}"
            request.reply(data[: ranges.FIRST_PART], 206, Content_Range=span, **headers)
        elif request.visit == 2:
            request.reply(data[:500_000], length=len(data), **headers)
        else:
            request.reply(data, **headers)

    site.routes["large"] = answer
    row = fetch(f"{site.url}/large", pages="1")
    assert (output_of(row), row["pdf_size"]) == ("Packed\n", len(pdf))
    assert not any("If-Range" in hit.headers for hit in site.hits) and len(site.hits) >= 3


@pytest.mark.parametrize("coding", CODINGS)
def test_an_encoded_robots_txt_is_obeyed(site, coding):
    serve(site, "robots.txt", packed(b"User-agent: *\nDisallow: /pdf/private\n", coding), coding.upper())
    errors = [fetch(f"{site.url}/pdf/{name}", respect_robots=True)["error"] for name in ("private", "public")]
    assert errors == ["address_refused", None]


def test_each_layer_may_be_named_on_a_line_of_its_own(site):
    link = serve(site, "layers", packed(PDF, "br", "gzip"), "br\r\nContent-Encoding: gzip")
    assert output_of(fetch(link)) == "Packed\n"
