"""What each row says of its PDF."""

import hashlib
from datetime import UTC, datetime
from pathlib import Path

import pdffleet
from support import pdfs
from support.running import write_list

FIELDS = "pdf_size pdf_sha256 pdf_title pdf_author pdf_language pdf_created converted_at failed_pages".split()
FIELDS += ["warning_pages"]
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
    assert not any(locked[name] for name in FIELDS[2:]) and not any(dead[name] for name in FIELDS)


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
