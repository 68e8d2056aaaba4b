import gzip
import json
import random
import sys
import zipfile
from pathlib import Path

import pyarrow.parquet
import pytest

import pdffleet
from pdffleet.inputs import reader
from pdffleet.inputs.lists import json_array, text
from pdffleet.job.check import check
from pdffleet.options.loading import load
from pdffleet.options.parts import ListOptions, Options
from support.documents import pdfs
from support.running import cli, output_of, rows_of, write_list
from support.systems import ON_WINDOWS, QUOTE

A, B = "http://a.test/x,1.pdf", "http://b.test/é y.pdf"
CLEAN = [("ToText", "http://a.test/x,1.pdf"), ("ToImage", "http://b.test/%C3%A9%20y.pdf")]
TABS = f"ToText\t{A}\nToImage\t{B}"


def read(data, **options):
    Path("list").write_bytes(data.encode() if isinstance(data, str) else data)
    return list(reader.read("list", load(options).list))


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
        "book.csv": "damaged workbook",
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


def test_a_folder_passes_over_the_outputs_of_jobs_unless_they_are_named():
    Path("page_files").mkdir()  # as a browser saves it
    Path("page_files/a.pdf").write_bytes(pdfs.saying("a"))
    for output in ("deep/other", "out", "out"):
        assert [row["url"] for row in pdffleet.run(".", output, op="ToPDF")] == ["page_files/a.pdf"]
    said = cli("check", ".", "--op", "ToPDF").stdout
    assert "1 line: 1 distinct" in said and "names them: 2, such as deep/other_files, out_files." in said
    for named in ("out_files", "out_files/files/00"):
        assert len(list(reader.read(named, load({"op": "ToText"}).list))) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
def test_linked_folders_are_read_once_and_every_link_that_is_not_is_told_of():
    for name in ("in/z/a.pdf", "far/deep/b.pdf", "beside.pdf", "out_files/files/c.pdf", "out_files/.pdffleet-lock"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    links = {"a": "z", "b": "../far/deep", "c": "../far", "up": "..", "job": "../out_files/files", "x": "x", "y": "no"}
    for name, target in (links | {"../far/back": "../in", "gone.pdf": "no"}).items():
        Path("in", name).symlink_to(target)
    notices = []
    entries = reader.read("in", load({"op": "ToText"}).list, notice=notices.append)
    assert [entry.url for entry in entries] == ["gone.pdf", "b/b.pdf", "z/a.pdf"]
    assert [notice.partition("such as ")[2] for notice in notices] == ["x, y.", "a, c/back, c/deep, up.", "job."]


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
        "5 lines: 1 distinct source, 2 repeats, 1 bad" in report and "Line 5" in report and f"4  {site.host}" in report
    )
    assert not site.hits and list(Path().iterdir()) == [Path("links.txt")]
    cli("check", "links.txt", "--strict", expect=3)


def sources(data, **options):
    return [entry.source or entry.problem for entry in read(data, **{"op": "ToText"} | options)]


def test_check_shows_missing_paths_and_skipped_lines():
    Path("here.pdf").touch()
    write_list(["My list", "url", "here.pdf", "", "gone.pdf", "# ftp://me:secret@a.test/x.pdf", *["#"] * 60])
    report = cli("check", "links.txt", "--op", "ToText,ToImage", "--strict", expect=3).stdout
    for part in (
        "Paths that do not exist: 1\n  Line 5: gone.pdf\n",
        "no row: 64 lines",
        "title: 1\n  Line 1: My list\n",
        "header: 1\n  Line 2: url\n",
        "blank: 1\n  Line 4\n",
        "comment: 61\n  Line 6: # ftp://***@a.test/x.pdf\n",
        "and 11 more",
    ):
        assert part in report


def test_each_line_is_a_row_or_is_counted_as_skipped():
    chance, lists_read = random.Random(14), 0
    pieces = [A, B, "ToText", "ToTxt", "url", "operation", "document", "id", "a.pdf", "#", '"', '"x', "", " ", "sep=;"]
    pieces += ['{"url": "a.pdf"}', "10.1234/x", "||", "```"]
    for _ in range(1500):
        mark = chance.choice("\t,;| ")
        lines = [mark.join(chance.choices(pieces, k=chance.randint(0, 3))) for _ in range(chance.randint(1, 9))]
        lines.insert(chance.randint(0, 1), chance.choice(["", mark.join(["id", "url", "note"])]))
        options = ListOptions(op=chance.choice([(), ("ToText",)]), split=chance.choice([None, "||"]))
        skipped = []
        try:
            entries = list(reader.read(lines, options, lambda *line, seen=skipped: seen.append(line)))
        except pdffleet.UsageError:
            continue
        lists_read += 1
        numbers = [*{entry.line for entry in entries}, *(number for number, _, _ in skipped)]
        assert sorted(numbers) == list(range(1, len(lines) + 1)), lines
        assert all(text == lines[number - 1] for number, _, text in skipped)
        titles = [text for _, reason, text in skipped if reason in ("title", "header")]
        assert not any(text.startswith((A, "ToText" + mark)) and " " not in text for text in titles), lines
        if lists_read % 50 == 0:
            found = check(lines, Options(list=options))
            shown = [number for kind in found.skipped.values() for number, _ in kind.first]
            assert sorted(shown) == sorted(number for number, _, _ in skipped) and found.rows.lines == len(entries)
    assert lists_read > 700


@pytest.mark.parametrize("names", [["report", "document", "notes"], ["document", "report"], ["a, b", "file"]])
def test_a_file_named_like_a_column_is_no_header(names):
    for name in names:
        Path(name).touch()
    assert sources("\n".join(names)) == [str(Path(name).absolute()) for name in names]


def test_a_title_named_like_a_column_gives_way_to_the_header():
    assert sources(f"Documents\n\nid;url\n1;{A}") == [A]
    assert sources(f'"#","url"\n"1","{A}"') == [A]


@pytest.mark.parametrize(
    ("table", "advice"),
    [
        (f"Theses\nID;Title;Full text\n1;One;{A}\n2;Two;\n3;Three;{A}", "--url-column 'Full text'"),
        (f'ID,Source,Abstract,Scan\n1,Elsevier,"two\nlines","{A}"', "--url-column 'Scan'"),
        (f"ID\tPage\tFile 1\n1\thttp://a.test/item/1\t{A}", "--url-column 'File 1'"),
        ("DOI,Year\n10.1234/x,2020", "--url-column 'DOI'"),
        (f"http://a.test\nID;Year;URL\n1;2020;{A}\n2;2020;{A}", "--url-column 'URL'"),
        (f'{{"id": 1, "scan": "{A}"}}', "--url-column 'scan'"),
        (f"1\tOne\t{A}\n2\tTwo\t{A}", "column 3.*--url-column"),
    ],
    ids=range(7),
)
@pytest.mark.parametrize("op", [None, "ToText"])
def test_links_in_an_unexpected_column_get_one_message(table, advice, op):
    with pytest.raises(pdffleet.UsageError, match=advice.replace("'", QUOTE)):
        read(table, op=op)


@pytest.mark.parametrize("mark", ["||", "|", ";", ",", " ", "\n"])
def test_several_links_in_a_cell_are_split_or_refused(mark):
    first, second = "http://a.test/a.pdf?sequence=1", "http://a.test/b.pdf"
    table = f'id,url\n1,"{first}{mark}{second}"\n'
    (problem,) = sources(table)
    assert f"--split {mark!r}".replace("'", QUOTE) in problem
    assert sources(table, split=mark.replace("\n", r"\n")) == [first, second]
    for line in (f"{first}{mark}{second}", f"ToText\t{first}{mark}{second}{mark}", f"ToText,{first}{mark}{second}"):
        assert sources(line, split=mark) == [first, second]
        assert mark == "\n" or "--split" in sources(line)[0]


def test_what_only_looks_like_several_links_is_one():
    links = [
        "http://a.test/web/2020/http://b.test/a.pdf",
        "http://a.test/get?url=http://b.test/a.pdf",
        "http://a.test/a.pdf;session=1?name=a.pdf",
        "http://a.test/get?ids=10.1234/a,10.1234/b|c",
    ]
    assert sources("\n".join(links)) == links
    assert all("--split" in problem for problem in sources("a.pdf||b.pdf\na.pdf;b.pdf\n10.1234/a; 10.1234/b"))
    Path("a.pdf;b.pdf").touch()
    assert sources("a.pdf;b.pdf") == [str(Path("a.pdf;b.pdf").absolute())]


def test_a_split_cell_is_several_rows_from_the_ledger_to_the_export(site):
    Path("a.csv").write_text(f"id,url\n007,{site.url}/pdf/a || {site.url}/pdf/b||gone.pdf\n")
    options = ["--op", "ToText", "--keep", "id"]
    assert "1 failed" in cli("a.csv", "out", *options).stdout and not site.hits
    cli("a.csv", "out", *options, "--split", "||")
    assert [(row["line"], row["id"], row["error"] or output_of(row)) for row in rows_of()] == [
        (2, "007", "Document a\n"),
        (2, "007", "Document b\n"),
        (2, "007", "not_found"),
    ]
    assert "2 ok, 1 failed, 0 waiting" in cli("status", "out").stdout
    assert Path("out.html").read_text(encoding="utf-8").count('data-line="2"') == 3
    cli("export", "out", "rows.jsonl")
    assert len(Path("rows.jsonl").read_text(encoding="utf-8").splitlines()) == 3


SHORT_FORMS = {
    "10.1234/x": "https://doi.org/10.1234/x",
    "DOI: 10.1234/a<1>;2-#": "https://doi.org/10.1234/a%3C1%3E;2-%23",
    "doi:https://doi.org/10.1234/x": "https://doi.org/10.1234/x",
    "dx.doi.org/10.1234/x": "https://dx.doi.org/10.1234/x",
    "hdl:1234.5/67": "https://hdl.handle.net/1234.5/67",
    "20.500.12345/67": "https://hdl.handle.net/20.500.12345/67",
    "www.a.test/a b.pdf": "https://www.a.test/a%20b.pdf",
}


@pytest.mark.parametrize("given", SHORT_FORMS)
def test_dois_handles_and_www_are_links_unless_there_is_such_a_file(given):
    for line in (given, f"ToText\t{given}", f"id\turl\n1\t{given}"):
        assert [(entry.url, entry.source) for entry in read(line, op="ToText")] == [(given, SHORT_FORMS[given])]
    if not (ON_WINDOWS and ":" in given):  # where no file has such a name
        Path(given).parent.mkdir(parents=True)
        Path(given).touch()
        assert sources(f"ToText\t{given}") == [str(Path(given).absolute())]


def test_one_pdf_or_one_link_as_input(site):
    Path("in").mkdir()
    Path("in/scan").write_bytes(pdfs.saying("One"))
    for given, words in (("in/scan", "One\n"), (f"{site.url}/pdf/a", "Document a\n")):
        (row,) = pdffleet.run(given, "out", op="ToText")
        assert (row["line"], row["url"], output_of(row)) == (1, given, words)
        with pytest.raises(pdffleet.UsageError, match="--op"):
            pdffleet.run(given, "out")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_json_lines_and_gzip(pack):
    lines = [f'\ufeff{{"id": "007", "url": "{A}"}}', "", f'{{"url": ["{A}", "{A}"], "id": NaN}}', '{"url": ', "[1]"]
    entries = read(pack("\r\n".join(lines).encode()), op="ToText", keep="id")
    assert [(entry.line, entry.source, entry.kept) for entry in entries] == [
        (1, A, '["007"]'),
        *[(3, A, "[null]")] * 2,
        (4, None, None),
        (5, None, None),
    ]
    assert [(entry.operation, entry.source) for entry in read(pack(TABS.encode("utf-16")))] == CLEAN


def test_json_that_is_no_text_costs_one_line():
    lines = [r'{"id": "~\ud800", "file": "a.pdf"}', r'{"file": "~\ud800"}', '{"id":' + "[" * 9000, f'{{"file": "{A}"}}']
    assert [entry.source for entry in read("\n".join(lines), op="ToText", keep="id")] == [None, None, None, A]


def test_a_cut_gzip_file_and_a_json_document_are_refused():
    for data, cause in ((gzip.compress(TABS.encode())[:-9], "cannot be read"), (f'{{\n"url": "{A}"\n}}', "JSON")):
        with pytest.raises(pdffleet.UsageError, match=cause):
            read(data, op="ToText")


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_json_array_of_links_or_records_has_a_line_for_each_item(indent, encoding, pack):
    def entries(items, **options):
        return read(pack(f"\n{json.dumps(items, indent=indent)}\n".encode(encoding)), op="ToText", **options)

    links = entries([A, None, 7, f"ToImage\t{A}", ["ToHTML", A], f"{A}\n{A}"])
    assert [(entry.line, entry.operation, entry.source) for entry in links] == [
        (1, "ToText", A),
        (3, None, None),
        (4, "ToImage", A),
        (5, "ToHTML", A),
        (6, None, None),
    ]
    records = entries([{"id": 1, "scan": [A, A]}, {"id": float("nan")}], url_column="scan", keep="id")
    assert [(entry.line, entry.source, entry.kept) for entry in records] == [
        (1, A, "[1]"),
        (1, A, "[1]"),
        (2, None, "[null]"),
    ]


def test_a_json_array_from_standard_input():
    assert "2 lines: 2 distinct" in cli("check", "-", "--op", "ToText", input=json.dumps([A, B])).stdout


def test_a_json_array_is_read_as_it_comes():
    chunks = iter(["[", *[json.dumps({"url": A, "note": "x" * 5000}) + ","] * 1000, "null]"])
    maker = reader.EntryMaker(ListOptions(op=("ToText",)), ".", lambda *line: None, None, print)
    assert next(json_array.read(chunks, "list", maker)).source == A and len(list(chunks)) > 600
    links = [f"{A}?{number}{'é' * (number % 97)}" for number in range(5000)]
    assert [entry.url for entry in read(json.dumps(links), op="ToText")] == links


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("[]", "no links"),
        (f'["{A}", "{A}"', "item 3: the file ends"),
        (f'["{A}", "http', "item 2: Unterminated"),
        (f'[\n"{A}"\n"{A}"\n]', "item 2: a comma is missing"),
        (f'["{A}"]\n["{A}"]', "more text follows"),
        (f"[{{'url': '{A}'}}]", "item 1: Expecting property name"),
        (f'["{A}", "{"x" * 3_000_000}"]', "item 2: it is longer than the limit of 1,000,000"),
        (f'["{A}", {"[" * 200_000}', "item 2"),
    ],
    ids=range(8),
)
def test_a_damaged_json_array_is_refused_with_the_item_and_the_cause(data, cause):
    with pytest.raises(pdffleet.UsageError, match=cause):
        read(data, op="ToText")


@pytest.mark.parametrize(
    "first", ["[1] a.pdf", "[2020]", "[draft].pdf", '["Best of" 2020]', '["a"] b.pdf', "[{a}].pdf"]
)
def test_a_list_may_start_with_a_bracket(first):
    assert [(entry.line, entry.url) for entry in read(f"{first}\n{A}", op="ToText")] == [(1, first), (2, A)]


def test_an_empty_cell_of_links_gets_no_advice_about_headers():
    assert sources("id,PDF\n1,") == ["Line 2: There is no link: the column 'PDF' is empty in this row."]
    assert sources("operation,url\nToText,") == ["Line 2: There is no link; add one, or remove the line."]


def test_a_kept_key_of_several_types_is_exported_as_text():
    pdffleet.run(['{"id": 7, "url": "a.pdf"}', '{"id": "7b", "url": "b.pdf"}', "{}"], "out", op="ToText", keep="id")
    cli("export", "out", "out.parquet")
    assert pyarrow.parquet.read_table("out.parquet")["id"].to_pylist() == ["7", "7b", None]


def test_a_title_may_start_with_a_hash():
    lines = ["title,url", "#MeToo in libraries,http://a.test/a", "# an old one,http://a.test/b"]
    assert [(entry.line, entry.url) for entry in reader.read(lines, load({"op": "ToText"}).list)] == [
        (2, "http://a.test/a")
    ]
