"""Fuzzes the list parsers. Needs atheris:  python tools/fuzz/lists.py CORPUS_FOLDER -max_total_time=600

An input's first byte chooses the options, and whether the rest is a file, or the XML of a sheet: mutating a zip file
would only ever break its checksums. A list must be refused with a UsageError, or account for each of its lines.
"""

import os
import sys
import tempfile
import zipfile

import atheris

with atheris.instrument_imports(include=["pdffleet"]):
    from pdffleet.errors import UsageError
    from pdffleet.inputs import (
        reader,
        workbooks,  # noqa: F401
    )
    from pdffleet.options.parts import ListOptions

OPTIONS = [
    ListOptions(),
    ListOptions(op=("ToText",)),
    ListOptions(op=("ToText",), split="||", encoding="windows-1252"),
    ListOptions(op=("ToImage",), url_column="url", keep=("id",)),
]
RELATIONS = """<Relationships><Relationship Id="1" Type="worksheet" Target="sheet.xml"/>
    <Relationship Id="2" Type="styles" Target="sheet.xml"/>
    <Relationship Id="3" Type="sharedStrings" Target="sheet.xml"/>
    <Relationship Id="rId1" Type="hyperlink" Target="http://a.test/a.pdf"/></Relationships>"""
XLSX = {
    "xl/workbook.xml": '<workbook xmlns:r="r"><sheet r:id="1"/></workbook>',
    "xl/_rels/workbook.xml.rels": RELATIONS,
    "xl/_rels/sheet.xml.rels": RELATIONS,
}


def write(path: str, form: int, data: bytes) -> None:
    if form < 2:
        with open(path, "wb") as file:
            file.write(data)
        return
    parts = XLSX | {"xl/sheet.xml": data} if form == 2 else {"mimetype": "spreadsheet", "content.xml": data}
    with zipfile.ZipFile(path, "w") as book:
        for name, content in parts.items():
            book.writestr(name, content)


def try_one(data: bytes) -> None:
    choice, path, skipped = data[0] if data else 0, os.path.join(scratch, "list"), []
    write(path, choice // 4 % 4, data[1:])
    try:
        entries = list(reader.read(path, OPTIONS[choice % 4], lambda number, reason, text: skipped.append(number)))
    except UsageError:
        return
    numbers = sorted([*{entry.line for entry in entries}, *skipped])
    assert numbers == list(range(1, len(numbers) + 1)), "a line vanished, or was counted twice"
    for entry in entries:
        assert bool(entry.source) != bool(entry.problem)
        "".join(field for field in entry if isinstance(field, str)).encode()  # or SQLite could not store it


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        atheris.Setup(sys.argv, try_one)
        atheris.Fuzz()
