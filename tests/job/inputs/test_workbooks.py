import datetime
import hashlib
import json
import tracemalloc
import zipfile
from pathlib import Path

import openpyxl
import pyarrow.parquet
import pytest
import xlsxwriter

import pdffleet
from pdffleet.inputs import reader
from pdffleet.inputs.lists import budget
from pdffleet.inputs.workbooks import formulas, package
from pdffleet.options.loading import load
from support.running import output_of

A, B = "http://a.test/a.pdf", "http://a.test/b.pdf"
NAMESPACES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
)


def read(name, **options):
    return list(reader.read(name, load({"op": "ToText"} | options).list))


def write_ods(rows, before=""):
    table = "".join(
        row if row.startswith("<table:table-row") else f"<table:table-row>{row}</table:table-row>" for row in rows
    )
    with zipfile.ZipFile("a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr(
            "content.xml",
            f'{before}<office:document-content {NAMESPACES} xmlns:xlink="http://www.w3.org/1999/xlink">'
            f'<table:table table:name="One">{table}</table:table><table:table table:name="Two">'
            f"<table:table-row>{cell(B)}</table:table-row></table:table></office:document-content>",
        )
    return "a.ods"


def cell(text, attributes=""):
    return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"


def rewrite(name, part, old, new):
    with zipfile.ZipFile(name) as book:
        parts = {each: book.read(each).decode() for each in book.namelist()}
    assert old in parts[part]
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as book:
        for each, text in (parts | {part: parts[part].replace(old, new)}).items():
            book.writestr(each, text)


def test_a_catalogue_runs_from_its_first_visible_sheet(site):
    with xlsxwriter.Workbook("a.xlsx") as book:
        hidden, sheet, other = (book.add_worksheet(name) for name in ("Lookup", "Theses", "Plain"))
        sheet.activate()
        hidden.hide()
        sheet.write("B1", "Documents")
        sheet.write_row("B3", ["ID", "PDF"])
        sheet.write_column("B4", [1234.0, None, "#7"])
        sheet.write_url("C4", f"{site.url}/pdf/a", string="Full text")
        sheet.write_formula("C6", f'=HYPERLINK("{site.url}/pdf/b","Full text")')
        other.write_row("A2", ["ToImage", A])
    rows = pdffleet.run("a.xlsx", "out", op="ToText", keep=["ID", "PDF"])
    assert [(row["line"], row["ID"], output_of(row)) for row in rows] == [
        (4, "1234", "Document a\n"),
        (6, "#7", "Document b\n"),
    ]
    assert [entry[:3] for entry in read("a.xlsx", sheet="plain")] == [(2, "ToImage", A)]
    with pytest.raises(pdffleet.UsageError, match=r"no sheet 'x'.*'Theses', 'Plain'"):
        read("a.xlsx", sheet="x")


@pytest.mark.parametrize("from_1904", [False, True])
def test_kept_values_are_as_the_sheet_shows_them(from_1904):
    values = [
        (42, "00000", "00042"),
        (123456, "000", "123456"),
        (7, '"MS-"000', "MS-007"),
        (12345, r"000\-0000", "001-2345"),
        ("007", "@", "007"),
        (9780306406157, "General", "9780306406157"),
        (1234, '#,##0.00 "days";[Red]0', "1234"),
        (1.1, "0.00", "1.10"),
        (1.1, 2, "1.10"),
        (-1.1, "00.00", "-01.10"),
        (0.5, 9, "0.5"),
        (1.5, 46, "1.5"),
        (1.125, "0.00", "1.125"),
        (0.1 + 0.2, "General", "0.3"),
        (True, "General", "TRUE"),
        ("a\rb _x0041_", "General", "a\rb _x0041_"),
        (datetime.date(2024, 2, 1), "dd/mm/yyyy", "2024-02-01"),
        (datetime.date(2024, 2, 1), 14, "2024-02-01"),
        (datetime.datetime(2024, 2, 1, 13, 5), 22, "2024-02-01T13:05:00"),
        (datetime.time(13, 5), "h:mm AM/PM", "13:05:00"),
    ]
    with xlsxwriter.Workbook("a.xlsx", {"date_1904": from_1904}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "url"])
        for row, (value, code, _) in enumerate(values, 1):
            sheet.write_row(row, 0, [value, A], book.add_format({"num_format": code}))
    assert [json.loads(entry.kept)[0] for entry in read("a.xlsx", keep="id")] == [shown for _, _, shown in values]


def test_formulas_and_hyperlinks_lead_where_a_click_would():
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["Base", "x", "a.test/"])
        sheet.write_row("A2", ["id", "url"])
        sheet.write_column("A3", ["a", "b", "a", "a"])
        sheet.write_formula("B3", '=HYPERLINK("http://"&$C$1&A3&".pdf","PDF")')
        sheet.write_formula("B4", "=FILLED")
        sheet.write_formula("B5", '=HYPERLINK(CONCATENATE("http://a.test/",A5,".pdf"))')
        sheet.write_formula("B6", '=HYPERLINK(VLOOKUP(A6,X:Y,2),"PDF")', value="PDF")
        sheet.write_url("B7", "external:docs/a b.pdf", string="here")
        sheet.write_url("B8", A, string=f"{A}||{B}")
    rewrite("a.xlsx", "xl/worksheets/sheet1.xml", '<f>HYPERLINK("http', '<f t="shared" si="0">HYPERLINK("http')
    rewrite("a.xlsx", "xl/worksheets/sheet1.xml", "<f>FILLED</f>", '<f t="shared" si="0"/>')
    entries = read("a.xlsx", split="||")
    assert [entry.source for entry in entries] == [A, B, A, None, str(Path("docs/a b.pdf").absolute()), A, B]
    assert "uses VLOOKUP" in entries[3].problem


@pytest.mark.parametrize(
    ("from_1904", "shown"),
    [
        (False, ["12:00:00", "1900-01-01", "1900-02-28", "1900-02-29", "1900-03-01", "3000000"]),
        (True, ["1904-01-01T12:00:00", "1904-01-02", "1904-02-29", "1904-03-01", "1904-03-02", "3000000"]),
    ],
)
def test_the_first_days_are_dated_as_in_excel(from_1904, shown):
    with xlsxwriter.Workbook("a.xlsx", {"date_1904": from_1904}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "url"])
        for row, day in enumerate([0.5, 1, 59, 60, 61, 3_000_000], 1):
            sheet.write_row(row, 0, [day, A], book.add_format({"num_format": 14}))
    assert [json.loads(entry.kept)[0] for entry in read("a.xlsx", keep="id")] == shown


def link_of(formula):
    """Returns the entry of a formula in a workbook that no spreadsheet has computed, as libraries write it."""
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet, other = book.add_worksheet(), book.add_worksheet("It's more")
        book.add_worksheet("It's more ").write("B200", "other")
        sheet.add_table("A1:B2", {"columns": [{"header": "url"}, {"header": "Record ID"}], "name": "Books"})
        sheet.write_formula("A2", formula)
        sheet.write("B2", 42, book.add_format({"num_format": "00000"}))
        sheet.write("C2", 1.1, book.add_format({"num_format": 2}))
        sheet.write("D2", datetime.date(2024, 2, 1), book.add_format({"num_format": 14}))
        sheet.write_row("E2", [True, " a  B ", "=B2+1", "=SUM(B2)", "=I2", 1e15])
        sheet.write_formula("K2", "=SUM(B2)", value=42)
        sheet.write_formula("L2", "=NA()", value="#N/A")
        other.write_column("B200", ["far", "=B200&7"])
        book.define_name("Base", "='It''s more'!$B$200")
    (entry,) = read("a.xlsx")
    return entry


JOINED = {
    "B2&C2&D2&E2&Z9": "421.145323TRUE",
    "0.1+0.2&-1/3": "0.3-0.333333333333333",
    'TEXT(B2,"00000")&TEXT(2.5,"0")&TEXT(1.005,"0.00")&TEXT("7","""MS""0-00")': "0004231.01MS0-07",
    'TEXT(D2,"yyyy/mm-d")&YEAR(D2)&TEXT(60,"mmdd")': "2024/02-120240229",
    '_xlfn.CONCAT(B2:C2,"x")&CONCATENATE(1,2)&_xlfn.TEXTJOIN("/",TRUE,B2,Z9,C2)': "421.1x1242/1.1",
    'SUBSTITUTE(LOWER(TRIM(F2))," ","_")&_xlfn.ENCODEURL("é/")': "a_b%C3%A9%2F",
    "LEFT(D2,2)&MID(D2,3,1)&RIGHT(D2)&LEN(B2)": "45332",
    'IF(B2>41,"a",H2)&IF(Z9="","b")&IF(ISBLANK(B2),1,2)': "ab2",
    "G2&K2": "4342",
    "'It''s more'!B201&Base&'It''s more '!B200": "far7farother",
    "Books[[#This Row],[Record ID]]": "42",
}


@pytest.mark.parametrize("joined", JOINED)
@pytest.mark.parametrize("formula", ["=HYPERLINK({},SUM(B:B)^2)", '=IF(B2="","",IFERROR(HYPERLINK({}),""))', "={}"])
def test_a_formula_joins_values_and_not_their_formats(formula, joined):
    assert link_of(formula.format(f'"http://a.test/"&{joined}')).source == f"http://a.test/{JOINED[joined]}"


@pytest.mark.parametrize(
    ("joined", "reason"),
    [
        ("H2", "uses SUM"),
        ("I2", "refers to itself"),
        ("J2", "the number 1e+15"),
        ("L2", "holds an error"),
        ("1/0", "gives an error"),
        ("B2:C2", "range"),
        (f'TEXT(1,"{"[" * 256}")', "gives an error"),
        ("B2%", "uses %"),
        ("Gone!A1", "sheet that is not"),
        ("[1]Sheet1!A1", "uses [1]Sheet1!A1"),
        ('TEXT(D2,"mmm")', "format 'mmm'"),
        ('IF("a"="A",1,2)', "comparison"),
        ("(" * 900 + "1" + ")" * 900, "too deeply"),
    ],
    ids=range(13),
)
def test_a_link_that_cannot_be_worked_out_fails_though_its_label_is_a_link(joined, reason):
    entry = link_of(f'=HYPERLINK("http://a.test/"&{joined},"{A}")')
    assert entry.source is None and reason in entry.problem


def test_a_formula_that_cannot_be_worked_out_is_a_row_with_or_without_a_header_or_a_label():
    for top in ("url", B):
        book = openpyxl.Workbook()
        for text in (top, f'=HYPERLINK(SUM(1),"{A}")', "=HYPERLINK(SUM(1))", "=SUM(1)", "#DIV/0!"):
            book.active.append([text])
        book.save("a.xlsx")
        entries = read("a.xlsx")[-4:]
        assert [(entry.line, "uses SUM" in entry.problem) for entry in entries[:3]] == [(2, True), (3, True), (4, True)]
        assert entries[3].url == "#DIV/0!"


def test_the_saved_result_is_the_link_only_where_there_is_no_label():
    with xlsxwriter.Workbook("a.xlsx") as book:
        for row, arguments in enumerate(["SUM(1)", "SUM(1),SUM(1)", "SUM(1),SUM(2)", f'"{A}?1",SUM(1)']):
            (book.worksheets() or [book.add_worksheet()])[0].write_formula(
                row, 0, f"HYPERLINK({arguments})", value=A + "?12"
            )
    rewrite("a.xlsx", "xl/workbook.xml", ' fullCalcOnLoad="1"', "")
    assert [entry.source for entry in read("a.xlsx")] == [A + "?12", A + "?12", None, A + "?1"]


def test_a_job_of_an_earlier_release_reads_its_workbook_again():
    options = load({"op": "ToText"})
    digest = hashlib.sha256(Path(write_ods([cell(A)])).read_bytes()).hexdigest()
    earlier = repr((digest, str(Path("a.ods").absolute()), options.list.op, None, (), options.list.encoding))
    assert reader.fingerprint("a.ods", options.list, options.aws) == earlier.replace(digest, f"{digest}+2")


def test_a_long_chain_of_formulas_is_followed_up_to_the_limit_of_cells_held(monkeypatch):
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, [0, "url"])
        for row in range(1, 401):
            sheet.write_row(row, 0, [f"=A{row}+1", f'=HYPERLINK("http://a.test/"&A{row + 1},"PDF")'])
    assert [entry.source for entry in read("a.xlsx")] == [f"http://a.test/{row}" for row in range(1, 401)]
    monkeypatch.setattr(formulas, "MOST_HELD_CELLS", 100)
    assert "limit of 100 cells" in read("a.xlsx")[-1].problem


def test_open_document_formulas_join_values():
    kinds = {"float": 'value="1.1"', "date": 'date-value="2024-02-01"', "time": 'time-value="PT06H00M00S"'}
    rows = [
        cell("1,10", f'office:value-type="{kind}" office:{value}')
        + cell("PDF", f"""table:formula='of:=HYPERLINK([$Two.$A$1]&amp;"?"&amp;[.A{row}];"PDF")'""")
        for row, (kind, value) in enumerate((kinds | {"boolean": 'boolean-value="true"'}).items(), 2)
    ]
    entries = read(write_ods([cell("id") + cell("url"), *rows]), keep="id")
    assert [entry.source for entry in entries] == [f"{B}?{value}" for value in (1.1, 45323, 0.25, 1)]
    assert entries[0].kept == '["1.10"]'
    rewrite("a.ods", "content.xml", "<table:table ", '<table:null-date table:date-value="1904-01-01"/><table:table ')
    assert read("a.ods")[1].source == f"{B}?43861"


def test_a_hyperlink_keeps_its_location_unless_that_is_a_place_in_a_file():
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        for row, link in enumerate(["external:papers.zip#a.pdf", "http://a.test/view#/7", "external:a.pdf#page=2"]):
            sheet.write_url(row, 0, link, string="PDF")
    assert [entry.url for entry in read("a.xlsx")] == ["papers.zip#a.pdf", "http://a.test/view#/7", "a.pdf"]


@pytest.mark.parametrize("name", ["a.xlsx", "download"])
@pytest.mark.parametrize("target", ["my%20book/Main.xml", "/My book/main.xml", r".\x\..\my book\main.xml"])
def test_parts_are_found_by_their_relations_also_in_a_strict_workbook(name, target):
    base = "http://purl.oclc.org/ooxml"
    spaces = f'xmlns:x="{base}/spreadsheetml/main" xmlns:r="{base}/officeDocument/relationships"'
    kinds = f"{base}/officeDocument/relationships"
    relation = f'<Relationships><Relationship Id="a" Type="{kinds}/{{}}" Target="{{}}"/></Relationships>'
    header = "".join(f'<x:c s="" t="inlineStr"><x:is><x:t>{text}</x:t></x:is></x:c>' for text in ("day", "url"))
    row = (
        '<x:c t="d" s=""><x:v>2024-02-01T00:00:00</x:v></x:c><x:c><x:f>HYPERLINK("http://a.test/"&amp;A2,1)</x:f></x:c>'
    )
    with zipfile.ZipFile(name, "w") as book:
        book.writestr("_rels/.rels", relation.format("officeDocument", target))
        book.writestr(
            "my book/main.xml", f'<x:workbook {spaces}><x:sheet r:id="gone"/><x:sheet r:id="a"/></x:workbook>'
        )
        book.writestr("my book/_rels/main.xml.rels", relation.format("worksheet", "../é.xml"))
        book.writestr("%C3%A9.xml", f"<x:worksheet {spaces}><x:row>{header}</x:row><x:row>{row}</x:row></x:worksheet>")
    assert [(entry.source, entry.kept) for entry in read(name, keep="day")] == [
        ("http://a.test/45323", '["2024-02-01"]')
    ]


def test_a_package_that_is_no_workbook_is_an_archive():
    with zipfile.ZipFile("download", "w") as package:
        package.writestr("_rels/.rels", '<a><Relationship Type="x/officeDocument" Target="content.xml"/></a>')
        package.writestr("content.xml", "<document/>")
        package.writestr("a.pdf", "%PDF-")
    assert [entry.url for entry in read("download")] == ["download#a.pdf"]


def test_reading_aids_are_no_part_of_a_cell():
    aid = '<rPh sb="0" eb="2"><t>トウ</t><r><t>キョウ</t></r></rPh>'
    inline = f'<c s="" t="inlineStr"><is><r><t>東</t></r><r><t>京</t></r>{aid}</is></c>'
    write_xlsx(f'<row>URL TEXT</row><row>URL{inline}</row><row>URL<c s=""><v>7</v></c></row>', "東京")
    rewrite("a.xlsx", "xl/sharedStrings.xml", "東京</t>", f"東京</t>{aid}")
    assert [entry.kept for entry in read("a.xlsx", keep="note")] == ['["東京"]', '["東京"]', '["7"]']
    ruby = "<text:ruby><text:ruby-base>東京</text:ruby-base><text:ruby-text>トウキョウ</text:ruby-text></text:ruby>"
    assert read(write_ods([cell("url") + cell("note"), cell(A) + cell(ruby)]), keep="note")[0].kept == '["東京"]'


@pytest.mark.parametrize("sheet", [None, "One"])
def test_a_workbook_with_a_password_is_named_as_locked(sheet):
    compound_file = b"\xd0\xcf\x11\xe0".ljust(200_704, b"\0")
    Path("a.xls").write_bytes(compound_file + "Workbook".encode("utf-16le"))
    Path("a.xlsx").write_bytes(compound_file + "EncryptedPackage".encode("utf-16le"))
    for name, part in (("a.ods", "content.xml"), ("newer", "encrypted-package")):
        with zipfile.ZipFile(name, "w") as book:
            book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            book.writestr("META-INF/manifest.xml", "<manifest><file-entry><encryption-data/></file-entry></manifest>")
            book.writestr(part, b"\x9c\x01")
    for name in ("a.xlsx", "a.ods", "newer", "a.xls"):
        with pytest.raises(pdffleet.UsageError, match="old Excel" if name == "a.xls" else "password.*save a copy"):
            read(name, sheet=sheet)


def test_a_cell_with_a_quote_and_a_line_break_costs_one_row():
    entries = read(write_ods([cell(A), cell(f'{A}<text:line-break/>"{B}"')]))
    assert [entry.source for entry in entries] == [A, None]


def test_a_cover_sheet_is_not_taken_for_paths():
    with pytest.raises(pdffleet.UsageError, match="--sheet"):
        read(write_ods([cell("Exported on Monday")]))


def test_an_open_document_sheet():
    number = 'office:value-type="float" office:value="{}"'.format
    name = write_ods(
        [
            cell("Theses"),
            '<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>',
            cell("id") + '<table:table-cell table:number-columns-repeated="2"/>' + cell("url"),
            cell("00042", number(42))
            + cell("x", 'table:number-columns-repeated="2"')
            + cell(f'<text:a xlink:href="{A}">one</text:a>, <text:a xlink:href="{B}">two</text:a>'),
            cell("9.78E+12", number(9780306406157))
            + cell("a.pdf") * 2
            + cell("PDF", """table:formula='of:=HYPERLINK("http://a.test/"&amp;[.B6];"PDF")'"""),
            cell("1 Feb", 'office:value-type="date" office:date-value="2024-02-01"')
            + cell("") * 2
            + cell('a<text:s text:c="2"/>b.pdf'),
            '<table:table-row table:number-rows-repeated="1048569"><table:table-cell/></table:table-row>',
        ]
    )
    assert [(entry.line, entry.url, entry.kept) for entry in read(name, keep="id", split=";")] == [
        (5, A, '["00042"]'),
        (5, B, '["00042"]'),
        (6, A, '["9780306406157"]'),
        (7, "a  b.pdf", '["2024-02-01"]'),
    ]
    assert "--split" in read(name)[0].problem
    assert [entry.source for entry in read(name, sheet="Two")] == [B]


def test_a_workbook_over_a_limit_is_refused():
    with pytest.raises(pdffleet.UsageError, match="outside the sheet"):
        read(write_ods([cell(A, 'table:number-columns-repeated="999999999"')]))
    with pytest.raises(pdffleet.UsageError, match="limit of 1,048,576 rows"):
        read(write_ods(['<table:table-row table:number-rows-repeated="999999999"/>', cell(A)]))
    with pytest.raises(pdffleet.UsageError, match="10 MB of XML for a row"):
        read(write_ods([cell("x" * 1000) * 11_000]))
    with zipfile.ZipFile(write_ods([cell(A)]), "a") as book:
        book.getinfo("content.xml").file_size = package.LARGEST_UNPACKED + 1
        book.writestr("more", "")
    with pytest.raises(pdffleet.UsageError, match="limit of 500 MB"):
        read("a.ods")


def write_xlsx(rows, text="x" * 32_000, after="", number_format="0"):
    """Writes a header, and then rows in which URL and TEXT stand for cells with shared strings."""
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["url", "note"], book.add_format({"num_format": number_format}))
        sheet.write_string("C1", A)
        sheet.write_string("D1", "TEXT")
        sheet.write_url("E1", B)
    rows = rows.replace("URL", '<c t="s"><v>2</v></c>').replace("TEXT", '<c t="s"><v>3</v></c>')
    rewrite("a.xlsx", "xl/sharedStrings.xml", "TEXT", text)
    rewrite("a.xlsx", "xl/worksheets/sheet1.xml", '<hyperlink ref="E1" r:id="rId1"/>', after)
    header = '<row><c t="s"><v>0</v></c><c t="s"><v>1</v></c></row>'
    with zipfile.ZipFile("a.xlsx") as book:
        old = book.read("xl/worksheets/sheet1.xml").decode().partition("<sheetData>")[2].partition("</sheetData>")[0]
    rewrite("a.xlsx", "xl/worksheets/sheet1.xml", old, header + rows)
    return "a.xlsx"


def write_parquet(**columns):
    pyarrow.parquet.write_table(pyarrow.table(columns), "a.parquet", compression="zstd", store_schema=False)
    return "a.parquet"


def repeated(text, count):
    return pyarrow.DictionaryArray.from_arrays(pyarrow.repeat(0, count), [text])


NUMBER = '<c s="1"><v>1</v></c>'
WHOLE_COLUMN = '<hyperlink ref="A2:A1048576" r:id="rId1"/>'
JOINING = '<row>URL TEXT</row><row><c><f si="0">HYPERLINK($B$2&amp;$B$2)</f></c>' + '<c><f si="0"/></c>' * 9000
EXPANDING = {
    "a wide row": lambda: read(write_xlsx(f"<row>URL{'TEXT' * 9000}</row>")),
    "many rows": lambda: read(write_xlsx(f"<row>URL{'TEXT' * 30}</row>" * 1000)),
    "keep": lambda: read(write_xlsx("<row>URL TEXT</row>" * 5000), keep="note"),
    "split": lambda: read(write_xlsx("<row>TEXT TEXT</row>", "a;" * 16_000), keep="note", split=";"),
    "formulas": lambda: read(write_xlsx(JOINING + "</row>", "x" * 8000)),
    "hyperlinks": lambda: read(write_xlsx("<row/>" * 500, after=WHOLE_COLUMN * 500)),
    "formats": lambda: read(write_xlsx(f"<row>{NUMBER * 1000}</row>" * 30, "", "", "?" * 250)),
    "columns": lambda: read(write_ods([cell(A) + cell("x" * 32_000, 'table:number-columns-repeated="9000"')])),
    "rows": lambda: read(
        write_ods([f'<table:table-row table:number-rows-repeated="999999">{cell(A + "x" * 9000)}</table:table-row>'])
    ),
    "spaces": lambda: read(write_ods([cell(A + '<text:s text:c="999999999"/>' * 11_000)])),
    "a dictionary": lambda: read(write_parquet(url=repeated("x" * 500_000, 9000))),
    "an array": lambda: read(write_parquet(url=pyarrow.ListArray.from_arrays([0, 9000], repeated("x" * 60_000, 9000)))),
}


@pytest.mark.parametrize("case", EXPANDING)
def test_a_small_file_that_expands_without_end_is_refused_in_little_memory(case, monkeypatch):
    monkeypatch.setattr(budget, "ALWAYS_ALLOWED", 1_000_000)
    tracemalloc.start()
    try:
        with pytest.raises(pdffleet.UsageError, match=r"more than the limit.*CSV"):
            EXPANDING[case]()
        assert tracemalloc.get_traced_memory()[1] < 50_000_000
    finally:
        tracemalloc.stop()


def test_long_values_that_are_not_used_and_a_link_on_a_whole_column_are_read():
    entries = read(write_xlsx("<row>URL TEXT</row>" * 2000, after=WHOLE_COLUMN))
    assert [entry.source for entry in entries] == [B] * 2000
    assert len(read(write_parquet(url=[A] * 2000, id=range(2000), note=repeated("x" * 500_000, 2000)))) == 2000
    assert [entry.source for entry in read(write_parquet(url=[[A, B], None, ["x" * 70_000]]))] == [A, B, None, None]


def test_a_workbook_cannot_pull_in_a_file():
    Path("secret").write_text("secret")
    doctype = f'<!DOCTYPE a [<!ENTITY s SYSTEM "{Path("secret").absolute().as_uri()}">]>'
    assert "secret" not in str(read(write_ods([cell(f"{A}&s;")], doctype)))


def test_sheets_and_columns_of_links_that_are_not_read_are_told_of():
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet("One")
        sheet.write_row("A1", ["URL", "URL"])
        sheet.write_row("A2", [A, B])
        book.add_worksheet("Two")
        book.add_worksheet("Secret").hide()
    notices = []
    for name in ("a.xlsx", write_ods([cell(A)])):
        assert [entry.url for entry in reader.read(name, load({"op": "ToText"}).list, notice=notices.append)] == [A]
    assert sum(notice.endswith("--sheet and its name: 'Two'.") for notice in notices) == 2
    assert "Several columns are named 'URL', and only the first is read." in notices and len(notices) == 3
