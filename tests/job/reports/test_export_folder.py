"""`export OUTPUT FOLDER/`, month after month."""

import base64
import csv
import itertools
import os
import random
import re
import shutil
import subprocess
import sys
import unicodedata
import zipfile
from pathlib import Path, PureWindowsPath

import pytest

import pdffleet
from pdffleet.errors import RunError, UsageError
from pdffleet.reports.export import export, file_names
from pdffleet.reports.export.destination import Destination
from pdffleet.store.job_folder import JobFolder
from support.documents import pdfs
from support.running import ROOT, cli, rows_of
from support.systems import opens_a_job_from_linux

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")


def run(rows, output="out", op="ToText", columns=("ID",), **options):
    """A row is its own columns, and then a word: its PDF says that word. There is no gone.pdf."""
    for word in {row[-1] for row in rows} - {"gone"}:
        if not Path(f"{word}.pdf").exists():
            Path(f"{word}.pdf").write_bytes(pdfs.saying(word))
    with open("list.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([[*columns, "url"], *([*row[:-1], f"{row[-1]}.pdf"] for row in rows)])
    pdffleet.run("list.csv", output, op=op, keep=list(columns), **options)


def exported(name="{ID}", output="out", target="named/", **more):
    report = export(JobFolder(output), target, **{"name": name, "failed": False, "with_text": False} | more)
    return "\n".join([*report.notices, report.counts])


def files():
    return {path.relative_to("named").as_posix(): path for path in Path("named").rglob("[!.]*") if path.is_file()}


def words():
    return {name: path.read_text(encoding="utf-8").strip() for name, path in files().items()}


def stamps():
    return {name: (path.stat().st_ino, path.stat().st_mtime_ns) for name, path in files().items()}


def test_outputs_are_named_and_a_second_export_writes_nothing():
    run([("007", "a"), ("8", "b"), ("8", "c"), ("8", "b"), ("9", "gone")])
    said = cli("export", "out", "named/", "--name", "{ID}").stdout
    assert words() == {"007.txt": "a", "8.txt": "b", "8~2.txt": "c"}
    assert "nothing to export: 1 line" in said and said.endswith("3 new, 0 updated, 0 unchanged, 0 removed.\n")
    before = stamps()
    assert "0 new, 0 updated, 3 unchanged" in exported() and stamps() == before
    assert [path.name for path in Path("named").glob(".*")] == [".pdffleet-export"]


def test_templates_take_any_column_and_mistakes_are_explained():
    run([("1/2", "x", "open", "a")], columns=("Record ID", "dc.date", "Status"))
    exported("{dc.date}/{record id} {Status}-{status}-{line}")
    exported(None)
    assert words() == {"x/1_2 open-ok-2.txt": "a", "a.txt": "a"}
    with pytest.raises(UsageError, match=r"no field 'Title'.*Record ID, dc\.date, input_Status, line.*--keep"):
        exported("{Title}", target="other/")
    for template in ("", "ID", "{line", "{line}}", "{url.__class__}", "../{line}", "/{line}", "{line}/", "C:\\{line}"):
        with pytest.raises(UsageError, match="--name"):
            exported(template, target="other/")
    for target in ("s3://bucket/named/", "s3://bucket/a.csv", "out_files/files/", "list.csv/", "a.csv"):
        with pytest.raises(UsageError):
            exported("{line}", target=target)
    with pytest.raises(UsageError, match="needs a table"):
        exported("{line}", target="other/", failed=True)
    assert not any(map(os.path.exists, ("other", "s3:", "a.csv")))


def test_awkward_values_each_get_a_file_within_the_folder():
    values = ["../../up", "/root", "a\\b", "CON", "nul.x", "dot.", "..", "", "Ab", "aB", "\xe9", "e\u0301", "a_b"]
    values += ["語" * 300, "語" * 301, "x\u202egnp", ".pdffleet-export", "Ab~2", "two\nlines"]
    run([(value, f"w{index}") for index, value in enumerate(values)])
    exported()
    by_value = {values[int(word[1:])]: name.removesuffix(".txt") for name, word in words().items()}
    assert by_value.pop("語" * 300) != by_value.pop("語" * 301)
    assert [by_value[value] for value in values if value in by_value] == [
        "_._.._up", "_root", "a_b~2", "_CON", "_nul.x", "dot", "unnamed", "unnamed~2", "Ab", "aB~2", "\xe9", "\xe9~2",
        "a_b", "x_gnp", "_pdffleet-export", "Ab_2", "two lines",
    ]  # fmt: skip


def test_any_text_makes_a_name_that_every_system_takes():
    rng = random.Random(1)
    pieces = [*'. /\\:*?"<>|~\0\t\x7f\u202e\ud800\u0301ᾂ한😀', "con", "COM1", "p1", "2", "a" * 90, "ᾂ" * 50]
    for _ in range(3000):
        name = file_names.safe("".join(rng.choices(pieces, k=rng.randrange(7))))
        longest = file_names.numbered(name, 10**7, "files/1-0/page-123456.webp")
        assert name.isprintable() and not set(name) & set('/\\:*?"<>|') and name[0] != "." and name[-1] not in ". "
        assert len(longest.encode()) <= 255 and len(unicodedata.normalize("NFD", longest)) <= 255
        assert not PureWindowsPath(f"{name}.png").is_reserved()


def test_pages_are_numbered_and_those_that_are_gone_are_removed():
    Path("long.pdf").write_bytes(pdfs.numbered_pages(3))
    run([("A", "long")], op="ToImage", pages="all", width=50)
    exported()
    assert [files()[f"A~p000{page}.png"].read_bytes() for page in (1, 2, 3)] == [
        Path(path).read_bytes() for path in rows_of()[0]["outputs"]
    ]
    run([("A", "long")], op="ToImage", pages="1", width=50)
    assert "1 new, 0 updated, 0 unchanged, 3 removed" in exported() and list(files()) == ["A.png"]


def test_next_months_list_keeps_names_and_leaves_no_wrong_file():
    run([("A", "a"), ("A", "b"), ("A", "c"), ("B", "d"), ("C", "e"), ("D", "f"), ("x/y", "g")])
    exported()
    before = stamps()
    run([("x_y", "h"), ("x/y", "g"), ("C", "gone"), ("B", "e"), ("A", "new"), ("A", "c"), ("A", "a")])
    said = exported()
    assert words() == {
        "A.txt": "a", "A~2.txt": "new", "A~3.txt": "c", "B.txt": "e", "C.txt": "e", "D.txt": "f", "x_y.txt": "h",
        "x_y~2.txt": "g",
    }  # fmt: skip
    assert all(stamps()[name] == before[name] for name in ("A.txt", "A~3.txt", "D.txt"))
    assert "any more: 1 file, such as D.txt" in said and "1 new, 3 updated, 2 unchanged, 0 removed" in said
    assert "has an output: 1 file, such as C.txt" in said


def test_a_record_keeps_its_files_until_others_take_their_place():
    run([("A", "a"), ("A", "b"), ("", "c")])
    assert "called 'unnamed', since the fields of --name are empty: 1 row" in exported("{ID}.txt")
    run([("A", "gone")])
    exported()
    assert words() == {"A.txt": "a", "A~2.txt": "b", "unnamed.txt": "c"}
    run([("A", "b")])
    exported()
    assert words() == {"A.txt": "b", "unnamed.txt": "c"}


def test_whatever_the_lists_each_row_has_one_file_and_keeps_it():
    rng, held = random.Random(3), {}
    for _ in range(12):
        rows = rng.sample(list(itertools.product(("A", "a", "B", "B~2"), ("p", "q", "r", "gone"))), 8)
        run(rows)
        exported()
        listed = {file_names.safe(name).lower() for name, _ in rows}
        found = [((name[:-4].split("~")[0], word), name) for name, word in words().items()]
        wanted = [(file_names.safe(name), word) for name, word in rows if word != "gone"]
        settled = listed - {file_names.safe(name).lower() for name, word in rows if word == "gone"}
        found = [(row, name) for row, name in found if row in wanted or row[0].lower() in settled]
        assert sorted(row for row, _ in found) == sorted(wanted)
        assert all(held.get(row, name) == name or "~" not in name for row, name in found)
        assert len({name.lower() for name in files()}) == len(files())
        held = dict(found)


def test_her_files_are_never_overwritten_or_removed():
    Path("named").mkdir()
    Path("named/a.TXT").write_text("hers")
    run([("A", "a"), ("B", "b"), ("C", "c"), ("D", "d")])
    assert "a file of yours" in exported()
    for name in "BC":
        path = Path(f"named/{name}.txt")
        status = path.stat()
        path.write_bytes(b"e\n")
        if name == "C":  # an edit that shows in neither size nor time
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    Path("named/D.txt").unlink()
    assert "as you edited them: 1 file, such as B.txt" in exported()
    assert words() == {"a.TXT": "hers", "A~2.txt": "a", "B.txt": "e", "C.txt": "e", "D.txt": "d"}

    run([("A", "a"), ("B", "gone"), ("C", "new"), ("D", "d")])
    Path("named/a.TXT").unlink()
    assert "Out of date, but left as you edited them: 1 file" in exported()
    assert words() == {"A.txt": "a", "B.txt": "e", "C.txt": "e", "C~2.txt": "new", "D.txt": "d"}


def test_another_jobs_files_stay():
    run([("A", "a")])
    Path("a.pdf").write_bytes(pdfs.saying("b"))  # as in another collection with the same names
    run([("A", "a"), ("B", "c")], output="mended")
    exported()
    exported(output="mended")
    assert "0 new, 0 updated, 1 unchanged, 0 removed" in exported()
    assert words() == {"A.txt": "a", "A~2.txt": "b", "B.txt": "c"}


def report_of(place, word):
    """Runs a job called out in a folder, on a PDF that always has the same name."""
    Path(place).mkdir(exist_ok=True)
    Path(place, "report.pdf").write_bytes(pdfs.saying(word))
    Path(place, "list.csv").write_text("ID,url\nA,report.pdf\n")
    pdffleet.run(f"{place}/list.csv", f"{place}/out", op="ToText", keep=["ID"], refresh=True)
    return f"{place}/out"


def test_jobs_of_one_name_and_copies_are_told_apart_and_moves_are_followed():
    exported(output=report_of("2023", "first"))
    exported(output=report_of("2024", "second"))
    shutil.copytree("2023", "copy")
    os.rename("2023", "renamed")
    exported(output=report_of("copy", "third"))
    assert words() == {"A.txt": "first", "A~2.txt": "second", "A~3.txt": "third"}

    exported(output=report_of("renamed", "fourth"))
    shutil.copytree("2024", "other disk", copy_function=shutil.copyfile)
    shutil.rmtree("2024")
    exported(output=report_of("other disk", "fifth"))
    exported(output=report_of("2024", "sixth"))
    assert words() == {"A.txt": "fourth", "A~2.txt": "fifth", "A~3.txt": "third", "A~4.txt": "sixth"}
    assert not re.search(rb"renamed|other disk|out_files|report", Path("named/.pdffleet-export").read_bytes())


def test_a_job_whose_folder_takes_no_note_is_known_after_a_rename():
    Path("a/out_files/.pdffleet-identity").mkdir(parents=True)  # which even root cannot write to
    exported(output=report_of("a", "first"))
    os.rename("a", "b")
    exported(output=report_of("b", "second"))
    assert words() == {"A.txt": "second"}


def test_exported_files_that_have_become_sources_stay():
    run([("A", "a")], op="ToPDF")
    exported(None)
    pdffleet.run(["named/a.pdf"], "out", op="ToText")
    assert "reads them as sources: 1 file" in exported(None)
    assert files()["a.pdf"].read_bytes() == Path("a.pdf").read_bytes()


def test_links_that_differ_only_in_their_logins_keep_their_files(site):
    def answer(handler):
        login = base64.b64decode(handler.headers["Authorization"].split()[1]).decode()
        handler.reply(pdfs.saying(login.partition(":")[0]))

    def export_for(*users, op="ToText"):
        links = [site.url.replace("//", f"//{user}:pw@") + "/mine/a.pdf" for user in users]
        pdffleet.run(links, "out", op=op)
        return exported(None)

    site.routes["mine"] = answer
    export_for("ann", "bob", "ann")
    assert words() == {"a.txt": "ann", "a~2.txt": "bob"}
    assert "1 new, 0 updated, 2 unchanged, 0 removed" in export_for("cy", "bob", "ann")
    assert words() == {"a.txt": "ann", "a~2.txt": "bob", "a~3.txt": "cy"}
    assert "0 removed" in export_for("ann", "bob", op="ToMarkdown")


@opens_a_job_from_linux
@pytest.mark.parametrize(("order", "is_changed"), [(("2024", "2023"), False), (("2023", "2024"), True)])
def test_a_folder_of_format_1_goes_to_the_job_that_wrote_it(order, is_changed):
    """Release 0c78919 made both jobs in the zip, and exported 2023's. Three links differ only in their logins."""
    with zipfile.ZipFile(ROOT / "tests/released/0c78919-export.zip") as archive:
        archive.extractall()
    before, expected = stamps(), words()
    assert list(map(expected.get, ("A.txt", "B.txt", "B~3.txt", "B~4.txt"))) == ["2023", "alice", "bob", "token"]
    header, *lines = Path("2023/list.csv").read_text().splitlines()
    Path("2023/list.csv").write_text("\n".join([header, *reversed(lines)]))
    job = {"op": "ToText", "keep": ["ID"], "pages": "1"}
    if is_changed:
        Path("2023/report.pdf").write_bytes(pdfs.saying("changed"))
        Path(rows_of("2023/out")[0]["outputs"][0].replace("out_files", "2023/out_files")).unlink()
        expected["A.txt"] = "changed"
        del before["A.txt"]
    assert sum("//***@" in row["url"] for row in pdffleet.run("2023/list.csv", "2023/out", **job)) == 3
    for year in order * 2:
        assert "0 removed" in exported(output=f"{year}/out")
    assert words() == expected | {"A~2.txt": "2024"} and before.items() <= stamps().items()

    exported(output=report_of("2023", "later"))
    assert (words()["A.txt"], words()["A~2.txt"]) == ("later", "2024")


def test_new_bytes_of_the_same_name_and_size_are_written_and_a_copied_folder_is_not():
    run([("A", "a"), ("B", "b")])
    exported()
    Path(rows_of()[0]["outputs"][0]).write_bytes(b"z\n")
    os.rename("named", "first")
    shutil.copytree("first", "named", copy_function=shutil.copyfile)
    assert "0 new, 1 updated, 1 unchanged" in exported() and words() == {"A.txt": "z", "B.txt": "b"}


@posix_only
def test_symbolic_links_are_not_followed_and_what_is_missing_is_an_error():
    run([("linked", "a"), ("plain", "b"), ("lost", "c")])
    os.remove(rows_of()[2]["outputs"][0])
    Path("elsewhere").mkdir()
    Path("named/plain").mkdir(parents=True)
    Path("named/linked").symlink_to("../elsewhere")
    Path("named/plain/3.txt").symlink_to("../../elsewhere/3.txt")
    said = cli("export", "out", "named/", "--name", "{ID}/{line}", expect=1).stdout
    assert "symbolic link has their folder's name: 1 row" in said and "gone or cut short: 1 row" in said
    assert words() == {"plain/3~2.txt": "b"} and not os.listdir("elsewhere")


KILLED_AT_A_MOVE = """
import os
from pdffleet.cli import main
move = os.replace
def move_and_die(draft, path):
    if path.endswith("B.txt"):
        {last_act}
        os._exit(9)
    move(draft, path)
os.replace = move_and_die
main()"""


@pytest.mark.parametrize("last_act", ["pass", "move(draft, path)"])
def test_a_kill_loses_nothing_and_our_files_are_still_known(last_act):
    run([("A", "a"), ("B", "b"), ("C", "c")])
    exported()
    run([("A", "d"), ("B", "e"), ("C", "f")])
    script = KILLED_AT_A_MOVE.format(last_act=last_act)
    assert subprocess.run([sys.executable, "-c", script, "export", "out", "named/", "--name", "{ID}"]).returncode == 9
    assert words() == {"A.txt": "d", "B.txt": "b" if last_act == "pass" else "e", "C.txt": "c"}
    run([("A", "g"), ("B", "h"), ("C", "f")])
    assert "3 updated" in exported() and words() == {"A.txt": "g", "B.txt": "h", "C.txt": "f"}
    assert [path.name for path in Path("named").glob(".*")] == [".pdffleet-export"]


def test_two_exports_do_not_share_a_folder():
    run([("A", "a")])
    with Destination.opened(Path("named"), ["other"]), pytest.raises(RunError, match="Another export"):
        exported()


def test_a_member_of_an_archive_is_named_after_itself():
    with zipfile.ZipFile("all.zip", "w") as archive:
        for name in ("a", "deep/b#2"):
            archive.writestr(f"{name}.pdf", pdfs.saying(name))
    pdffleet.run("all.zip", "out", op="ToText")
    exported(None)
    assert words() == {"a.txt": "a", "b#2.txt": "deep/b#2"}


def test_a_searchable_pdf_and_its_original_have_names_of_their_own(need):
    need(shutil.which("tesseract"), "Tesseract")
    Path("a.pdf").write_bytes(scan := pdfs.scan(["Scanned words"]))
    for operations in ("searchablepdf", "searchablepdf,pdf"):
        (row, *_) = pdffleet.run(["a.pdf"], "out", op=operations)
        assert "A number was added" not in cli("export", "out", "named/").stdout
    exported = {path.name: path.read_bytes() for path in Path("named").glob("*.pdf")}
    assert exported == {"a.pdf": scan, "a.searchable.pdf": Path(*row["outputs"]).read_bytes()}
