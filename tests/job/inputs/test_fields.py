"""What each row says of its PDF."""

import hashlib
import io
import zlib
from datetime import UTC, datetime
from pathlib import Path

import pikepdf
import pytest

import pdffleet
from support.documents import pdfs
from support.running import cli, write_list

FIELDS = "pdf_size pdf_sha256 pdf_title pdf_author pdf_language pdf_created converted_at failed_pages".split()
AUDIT = "file_name pdf_version pdf_producer pdf_tagged pdf_encrypted pdf_standard text_language scanned_pages".split()
FIELDS += [*AUDIT, "warning_pages"]
TITLE = "<FEFF" + "Gezeiten\n潮 🌊\0".encode("utf-16-be").hex() + ">"


def described(information, pages=1):
    contents = [pdfs.text(f"Page {number}") for number in range(pages)]
    return pdfs.pdf(*contents, catalog="/Lang (de-CH)", objects=[f"<< {information} >>"], trailer="/Info 3 0 R")


def test_rows_describe_short_long_and_unconvertible_pdfs(site):
    information = f"/Title {TITLE} /Author (M\\374ller) /CreationDate (D:20200102030405+01'00')"
    files = [described(information), b"stray\n" + described(information, 70), pdfs.locked("Locked", "key")]
    site.files |= {f"/{index}.pdf": data for index, data in enumerate(files)}
    began = datetime.now(UTC).replace(microsecond=0)
    links = [f"{site.url}/{index}.pdf" for index in range(4)]
    short, long, locked, dead = pdffleet.run(links, "out", op="ToText", pages="all")
    assert list(short)[-len(FIELDS) :] == FIELDS and len(site.hits) == 4
    for row, data in zip((short, long, locked), files, strict=True):
        assert (row["pdf_size"], row["pdf_sha256"]) == (len(data), hashlib.sha256(data).hexdigest())
    for row in (short, long):
        assert [row[name] for name in FIELDS[2:6]] == ["Gezeiten 潮 🌊", "Müller", "de-CH", "2020-01-02T03:04:05+01:00"]
        assert began <= datetime.fromisoformat(row["converted_at"]) <= datetime.now(UTC)
    assert [name for name in FIELDS[2:] if locked[name]] == ["pdf_encrypted"] and not any(dead[name] for name in FIELDS)


def test_a_date_is_as_exact_as_the_pdf_gives_it_and_a_title_has_a_limit():
    dates = {
        "D:1999": "1999",
        "D:19990228": "1999-02-28",
        "199902281230": "1999-02-28T12:30:00",
        "D:19990228123005Z00'00'": "1999-02-28T12:30:05Z",
        "D:19990228123005-0330": "1999-02-28T12:30:05-03:30",
        "1999-02-28T12:30:05+02:00": "1999-02-28T12:30:05+02:00",
        "D:19990229": None,
        "D:00000000000000": None,
        "last Tuesday": None,
    }
    for index, date in enumerate(dates):
        Path(f"{index}.pdf").write_bytes(described(f"/CreationDate ({date}) /Title ({'x' * 30000}) /Author ( )"))
    rows = list(pdffleet.run([f"ToText\t{index}.pdf" for index in range(len(dates))], "out"))
    assert [row["pdf_created"] for row in rows] == list(dates.values())
    assert {(row["pdf_title"], row["pdf_author"]) for row in rows} == {("x" * 1000, None)}


def test_metadata_costs_no_block_of_a_pdf_that_is_read_by_range(site):
    padding = pdfs.stream(bytes(4_000_000))
    objects = [padding, "<< /Title (Far) >>", padding, "<< /Title (Near) >>"]
    for name, trailer in {"none": "", "far": "/Info 4 0 R", "near": "/Info 6 0 R"}.items():
        site.files[name] = pdfs.pdf(pdfs.text("Large"), objects=objects, catalog="/Lang (en)", trailer=trailer)
    rows = list(pdffleet.run([f"ToText\t{site.url}/ranged/{name}" for name in site.files], "out", pages=1))
    assert [(row["pdf_title"], row["pdf_language"], row["pdf_sha256"]) for row in rows] == [
        (title, "en", None) for title in (None, None, "Near")
    ]
    assert [row["pdf_size"] for row in rows] == [len(data) for data in site.files.values()]
    assert len({site.count(f"/ranged/{name}") for name in site.files}) == 1


def test_a_kept_column_keeps_its_name():
    Path("a.pdf").write_bytes(described("/Title (Theirs)"))
    (row,) = pdffleet.run(write_list(["url,pdf_title", "a.pdf,Mine"], "a.csv"), "out", op="ToText", keep="pdf_title")
    assert row["pdf_title"] == "Mine" and list(row)[-len(FIELDS) :] == ["pdf_title", *FIELDS[:2], *FIELDS[3:]]


GERMAN = [
    "Der Hafenausschuss trat an einem nassen Morgen zusammen, um den Plan für die Baggerarbeiten zu",
    "prüfen, und beschloss, dass die nördliche Fahrrinne vor den Herbststürmen geräumt werden soll.",
]


def xmp(description):
    rdf = f'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">{description}</rdf:RDF>'
    return f'<?xpacket begin=""?><x:xmpmeta xmlns:x="adobe:ns:meta/">{rdf}</x:xmpmeta><?xpacket end="w"?>'.encode()


ARCHIVAL = xmp('<rdf:Description xmlns:a="http://www.aiim.org/pdfa/ns/id/" a:part="2" a:conformance="B"/>')
ACCESSIBLE = xmp(
    '<rdf:Description xmlns:pdfaid="http://www.aiim.org/pdfa/ns/id/" xmlns:u="http://www.aiim.org/pdfua/ns/id/">'
    "<pdfaid:part>1</pdfaid:part><pdfaid:conformance>A</pdfaid:conformance><u:part>1</u:part></rdf:Description>"
)


def with_xmp(data, entries="", **where):
    return pdfs.pdf(pdfs.text("A"), objects=[pdfs.stream(data, f"/Type /Metadata /Subtype /XML {entries}")], **where)


def encrypted(data):
    with pikepdf.open(io.BytesIO(data)) as document:
        document.save(saved := io.BytesIO(), encryption=pikepdf.Encryption(owner="key", R=4))
    return saved.getvalue()


def rows_for(documents, **options):
    for index, data in enumerate(documents):
        Path(f"{index}.pdf").write_bytes(data)
    return list(pdffleet.run([f"{index}.pdf" for index in range(len(documents))], "out", **{"op": "text"} | options))


@pytest.mark.parametrize("operation", ["ToText", "ToImage", "ToPDF"])
def test_a_row_tells_what_the_pdf_claims(operation):
    own = {"catalog": "/Metadata 3 0 R"}
    claims = [
        (described("/Producer (Quay Press 2)"), ("1.7", "Quay Press 2", False, False, None)),
        (pdfs.pdf("", catalog="/Version /2.0 /MarkInfo << /Marked true >>"), ("2.0", None, True, False, None)),
        (with_xmp(ARCHIVAL, **own), ("1.7", None, False, False, "PDF/A-2b")),
        (with_xmp(zlib.compress(ARCHIVAL), "/Filter /FlateDecode", **own), ("1.7", None, False, False, "PDF/A-2b")),
        (encrypted(with_xmp(ACCESSIBLE, **own)), ("1.7", None, False, True, "PDF/A-1a, PDF/UA-1")),
        (with_xmp(ARCHIVAL, page="/Metadata 3 0 R"), ("1.7", None, False, False, None)),  # a placed picture's claim
        (with_xmp(b"<x/ns/id", **own), ("1.7", None, False, False, None)),
        (described("/GTS_PDFXVersion (PDF/X-3:2002)"), ("1.7", None, False, False, "PDF/X-3:2002")),
    ]
    rows = rows_for([data for data, _ in claims], op=operation)
    assert [tuple(row[name] for name in AUDIT[1:6]) for row in rows] == [claimed for _, claimed in claims]


def test_a_claim_costs_no_request(site):
    padding, claim = pdfs.stream(bytes(4_000_000)), pdfs.stream(ARCHIVAL, "/Type /Metadata /Subtype /XML")
    for name, catalog in {"none": "", "near": "/Metadata 3 0 R"}.items():
        site.files[name] = pdfs.pdf(pdfs.text("Large"), objects=[claim, padding, padding], catalog=catalog)
    rows = pdffleet.run([f"ToImage\t{site.url}/ranged/{name}" for name in site.files], "out", width=9)
    assert [row["pdf_standard"] for row in rows] == [None, "PDF/A-2b"]
    assert len({site.count(f"/ranged/{name}") for name in site.files}) == 1


def test_the_language_is_that_of_most_pages_and_null_in_doubt():
    english, german = pdfs.lines(pdfs.HARBOUR), pdfs.lines(GERMAN)
    figures = pdfs.lines([f"{row} 17.5 AB-{row} 2,400" for row in range(40)])
    pages = [
        [german],
        [english, *[german] * 6],
        [english, german] * 2,
        [pdfs.text("Minutes")],
        [figures],
        [german] * 70,
    ]
    rows = rows_for([pdfs.pdf(*each, catalog="/Lang (en-US)") for each in pages])
    assert [row["text_language"] for row in rows] == ["de", "de", None, None, None, "de"]


def test_scanned_pages_are_listed_with_or_without_a_text_layer():
    scan, typed = "q 612 0 0 792 0 0 cm /P Do Q ", pdfs.lines(pdfs.HARBOUR)
    image = pdfs.image_of(pdfs.pdf(typed), 72)
    entries = f"/Subtype /Image /Width {image.width} /Height {image.height} /ColorSpace /DeviceGray /BitsPerComponent 8"
    screenshot = f"q 306 0 0 396 72 300 cm /P Do Q {pdfs.text('Press Enter.', y=200)}"
    pages = [typed, scan, f"{scan} 3 Tr {typed}", f"q 40 0 0 40 72 72 cm /P Do Q {typed}", "", screenshot]
    data = pdfs.pdf(*pages, resources="/XObject << /P 3 0 R >>", objects=[pdfs.stream(image.tobytes(), entries)])
    rows = rows_for([data, pdfs.saying("Typed")], op="text,image")
    assert [row["scanned_pages"] for row in rows] == [[2, 3], None, [], None]


def test_the_servers_file_name_is_kept_and_names_an_export(site):
    headers = {
        "get.php?id=1": 'attachment; filename="minutes 1.pdf"',
        "get.php?id=2": "attachment; filename=plain.pdf; filename*=UTF-8''Gr%C3%BC%C3%9Fe.pdf",
        "get.php?id=3": 'inline; filename="../../etc/up.PDF"',
        "get.php?id=4": "attachment",
        "own.pdf": "attachment; filename=other.pdf",
    }
    site.routes["named"] = lambda request: request.reply(
        pdfs.saying(request.path), Content_Disposition=headers[request.path.removeprefix("/named/")]
    )
    links = [f"{site.url}/named/{rest}" for rest in headers]
    pdffleet.run(links, "out", op="pdf")
    rows = pdffleet.run(links, "out", op="text")  # from the originals
    assert [row["file_name"] for row in rows] == ["minutes 1.pdf", "Grüße.pdf", "up.PDF", None, "other.pdf"]
    cli("export", "out", "named/")
    assert {path.stem for path in Path("named").glob("*.txt")} == {"minutes 1", "Grüße", "up", "get.php", "own"}
