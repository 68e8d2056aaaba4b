import random
import zipfile
from pathlib import Path

import pyarrow.parquet
import pytest

import pdffleet
from pdffleet.job.lists import reader, text
from pdffleet.settings import load
from support import pdfs
from support.running import cli, output_of, rows_of, write_list

A, B = "http://a.test/x,1.pdf", "http://b.test/é y.pdf"
CLEAN = [("ToText", "http://a.test/x,1.pdf"), ("ToImage", "http://b.test/%C3%A9%20y.pdf")]
TABS = f"ToText\t{A}\nToImage\t{B}"


def read(data, **options):
    Path("list").write_bytes(data.encode() if isinstance(data, str) else data)
    return list(reader.read("list", load(options)))


SAVED = {
    "clean": TABS,
    "byte-order mark": TABS.encode("utf-8-sig"),
    "utf-16": TABS.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + TABS).encode("utf-16-be"),
    "carriage returns": TABS.replace("\n", "\r"),
    "letter case": f"totext\t{A}\nTOIMAGE\t{B}",
    "typed on a phone": f"```\nＴｏＴｅｘｔ\t{A}\nToImage. {B}\n```",
    "spaces": f"ToText   {A}\nToImage\xa0\u3000{B}",
    "stray white space": f"\t ToText \t\t {A}\t\t\n\u200bToImage\t{B}\xa0 \n\x1a",
    "blanks and comments": f"# my list\n\n \t\nToText\t{A}\n  #ToText\t{A}\nToImage\t{B}\n\n",
    "header": f"Operation\tURL\n{TABS}",
    "header by spaces": f"operation url\n{TABS}",
    "title and header": f"Links for 2026\nExported on Monday\n\nop\tlink\n{TABS}",
    "joined lists": f"\ufeffop\turl\nToText\t{A}\n\ufeffop\turl\nToImage\t{B}",
    "commas": f'ToText,"{A}"\n,\nToImage,{B}\n',
    "commas by hand": f"ToText, {A}\nToImage, {B},,",
    "semicolons": f'sep=;\nTitle;\n"operation";"url"\n"ToText";"{A}"\n"";""\nToImage;{B};\n',
    "columns swapped": f"url\toperation\n{A}\tToText\n{B}\tToImage",
    "more columns": f'id,operation,url,note\n1,ToText,"{A}","two\nlines"\n,,,\n2,ToImage,{B},x',
    "whole line quoted": f'"ToText\t{A}"\n"ToImage\t{B}"',
}


@pytest.mark.parametrize("form", SAVED)
def test_a_list_as_people_save_it_reads_like_a_clean_one(form):
    assert [(entry.operation, entry.source) for entry in read(SAVED[form])] == CLEAN


def test_lines_are_numbered_as_in_the_file_however_it_is_cut_into_chunks():
    chance, whole = random.Random(1), "a\r\n\r\nb\rc\n\nd\u2028e\r\n"
    for _ in range(200):
        cuts = sorted(chance.sample(range(len(whole) + 1), 4))
        chunks = [whole[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
        assert list(text.split_lines(chunks)) == list(enumerate(["a", "", "b", "c", "", "d\u2028e"], 1))


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        (f"ToTxet\t{A}", "did you mean ToText?"),
        (f"ToPNG {A}", "did you mean ToImage?"),
        (A, "--op"),
        ("ToText", "no link"),
        (f"<script>alert(1)</script>\t{A}", "is not an operation"),
        ("some words", "Expected an operation"),
        ("ToText\tfile:///etc/hostname", "file: links are not read"),
        ("ToText\tjavascript:alert(1)", "javascript: links"),
        ("ToText\thttp://a.test/\0", "control character"),
        (f"ToText\t{A}\t{B}", "cells after its link"),
        ("ToText\thttp://a.test/" + "x" * 20_000, "limit of 16,384"),
        ("x" * 300_000, "limit of 65,536"),
    ],
    ids=range(12),
)
@pytest.mark.parametrize("place", [1, 2])
def test_an_unusable_line_is_a_row_with_its_number_and_a_hint(line, hint, place):
    lines = TABS.split("\n")
    lines.insert(place - 1, line)
    entries = read("\n".join(lines))
    bad = entries.pop(place - 1)
    assert (
        bad.line == place and bad.problem.startswith(f"Line {place}: ") and hint in bad.problem and len(bad.url) < 400
    )
    assert [(entry.operation, entry.source) for entry in entries] == CLEAN


def test_a_stray_quote_costs_one_line():
    entries = read(f'id,url\n1,"{A}\n2,{B}\n3,"{A}"\n', url_column="url", op="ToText")
    assert [(entry.line, bool(entry.problem)) for entry in entries] == [(2, True), (3, False), (4, False)]


def test_bytes_that_cannot_be_decoded_name_the_option():
    with pytest.raises(pdffleet.UsageError, match="--encoding"):
        read(TABS.encode("cp1252"))
    assert [(entry.operation, entry.source) for entry in read(TABS.encode("cp1252"), encoding="cp1252")] == CLEAN


def test_what_is_no_list_is_refused_at_once_by_name():
    Path("a.txt").write_bytes(pdfs.saying("x"))
    Path("zeros").write_bytes(bytes(1000))
    Path("empty").write_text("# nothing\n")
    with zipfile.ZipFile("book.csv", "w") as book:
        book.writestr("xl/workbook.xml", "")
    causes = {
        "a.txt": "a PDF",
        "book.csv": "Excel workbook",
        "zeros": "binary",
        "empty": "no links",
        "no": "No such file",
        ".": "--op",
    }
    for name, cause in causes.items():
        assert cause in cli(name, "out", expect=2).stderr
    assert not Path("out_files").exists()


def test_bare_links_from_standard_input_with_several_operations(site):
    cli("-", "out", "--op", "totext", "--op", "ToImage", input=f"url\n{site.url}/pdf/a,b\nToHTML\t{site.url}/pdf/c\n")
    assert [(row["line"], row["operation"], row["status"]) for row in rows_of()] == [
        (2, "ToText", "ok"),
        (2, "ToImage", "ok"),
        (3, "ToHTML", "ok"),
    ]


def test_a_folder_and_paths_relative_to_the_list():
    Path("in/deep").mkdir(parents=True)
    for name in ("in/b #1.PDF", "in/deep/a.pdf"):
        Path(name).write_bytes(pdfs.saying(name))
    write_list(["ToText\tdeep/a.pdf", "ToText\tdeep", "ToText\tin/deep/a.pdf"], "in/links.txt")
    assert [(row["url"], output_of(row)) for row in pdffleet.run("in", "out", op="ToText")] == [
        ("b #1.PDF", "in/b #1.PDF\n"),
        ("deep/a.pdf", "in/deep/a.pdf\n"),
    ]
    assert [row["error"] for row in pdffleet.run("in/links.txt", "other")] == [None, "not_found", "not_found"]


def test_columns_are_carried_from_csv_and_parquet(site):
    link = f"{site.url}/pdf/a"
    Path("a.csv").write_text(f"Catalogue;;\nID;Full text;status\n#7;{link};lent\n8;;new\n")
    pyarrow.parquet.write_table(
        pyarrow.table({"ID": [7, 8], "Full text": [link, None], "status": ["lent", "new"]}), "a.parquet"
    )
    for name, ids in (("a.csv", ["#7", "8"]), ("a.parquet", [7, 8])):
        rows = list(pdffleet.run(name, name, op="ToText", url_column="full text", keep=["ID", "status"]))
        assert [(row["ID"], row["input_status"], row["error"]) for row in rows] == [
            (ids[0], "lent", None),
            (ids[1], "new", "bad_line"),
        ]
        with pytest.raises(pdffleet.UsageError, match="no column 'nope'"):
            pdffleet.run(name, "out", op="ToText", url_column="nope")


def test_check_is_offline_and_names_bad_lines_repeats_and_hosts(site):
    write_list([f"ToText\t{site.url}/pdf/a"] * 3 + [f"ToImage\t{site.url}/pdf/a", f"ToTxt\t{A}"])
    report = cli("check", "links.txt").stdout
    assert (
        "5 lines: 1 distinct sources, 2 repeats, 1 bad" in report and "Line 5" in report and f"4  {site.host}" in report
    )
    assert not site.hits and list(Path().iterdir()) == [Path("links.txt")]
    cli("check", "links.txt", "--strict", expect=3)
