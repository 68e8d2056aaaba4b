import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import get_args

import pytest
from PIL import Image

import pdffleet
from pdffleet.errors import ErrorCode
from pdffleet.options.catalogue import OPTIONS
from pdffleet.options.loading import load
from support.documents import pdfs
from support.documents.pages import parse, texts
from support.running import COMMAND, ROOT, cli, numbered, output_of, rows_of, write_list


def test_the_example_list():
    done = cli(ROOT / "examples/links.txt", "out", 300, "terminate")
    assert re.fullmatch(r"7 lines: 6 ok, 1 failed in .* s\. Summary: out\.html\n", done.stdout)
    assert done.stderr == "N and terminate matter only with --on aws; nothing is started there.\n"
    fields = "line operation url status outputs error message warnings http_status final_url attempts page_count"
    fields += " pdf_size pdf_sha256 pdf_title pdf_author pdf_language pdf_created converted_at failed_pages file_name"
    fields += " pdf_version pdf_producer pdf_tagged pdf_encrypted pdf_standard text_language scanned_pages"
    fields += " warning_pages"
    assert all(list(row) == fields.split() for row in rows_of())
    cli(ROOT / "examples/links.txt", "out.html", "--strict", expect=3)
    nothing_to_retry = "No failure is temporary. --only retries other ones.\n"
    assert cli("retry", "out", 300, "terminate").stderr == nothing_to_retry + done.stderr


def test_help_and_version():
    shown = cli("--help").stdout + cli("serve", "--help").stdout
    assert set(re.findall(r"(?m)^  (--[\w-]+)", shown)) >= {option.flag for option in OPTIONS.values()}
    assert cli("--version").stdout == f"pdffleet {pdffleet.__version__}\n"


def test_the_docs_name_every_option_and_code():
    usage, service, results = (
        (ROOT / f"docs/reference/{name}.md").read_text("utf-8") for name in ("command", "service", "results")
    )
    assert [option.flag for option in OPTIONS.values() if not re.search(f"`{option.flag}[ `]", usage + service)] == []
    assert [code for code in get_args(ErrorCode) if f"`{code}`" not in results] == []


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("", "INPUT"),
        ("links.txt out 0", "N, a number"),
        ("links.txt out --dpi 0", "--dpi"),
        ("links.txt out --timeout nan", "--timeout"),
        ("links.txt out --max-size 5parsecs", "--max-size"),
        ("links.txt out --pages 3-1", "--pages"),
        ("links.txt out --op ToWord", "--op"),
        ("links.txt out --header nocolon", "--header"),
        ("links.txt out --ca-bundle links.txt", "--ca-bundle"),
        ("links.txt out --encoding nope", "--encoding"),
        ("links.txt out --dry-run", "--on aws"),
        ("links.txt out --on aws --ocr auto --ocr-language xyz", "--ocr-language"),
        ("links.txt links.txt/out", "cannot be written"),
        ("links.txt ./", "folder"),
        ("status out", "no job"),
        ("retry out", "no job"),
        ("retry out timeout", "`terminate`; not 'timeout'"),
    ],
)
def test_wrong_usage_exits_2_and_names_the_cause(words, named):
    write_list(["ToText\ta.pdf"])
    assert named in cli(*words.split(), expect=2).stderr
    assert os.listdir() == ["links.txt"]


def test_a_flag_outranks_the_environment_which_outranks_the_file(monkeypatch):
    Path("pdffleet.toml").write_text(
        'per-host = 1\nretries = 1\ntimeout = "2m"\nmax_size = "1 MiB"\nallow-private = true'
    )
    monkeypatch.setenv("PDFFLEET_RETRIES", "5")
    monkeypatch.setenv("PDFFLEET_PER_HOST", "5")
    monkeypatch.setenv("PDFFLEET_ALLOW_PRIVATE", "no")
    chosen = load({"per_host": 9}).fetch
    assert (chosen.per_host, chosen.retries, chosen.timeout, chosen.max_size, chosen.allow_private) == (
        9,
        5,
        120,
        2**20,
        False,
    )
    with pytest.raises(pdffleet.UsageError, match="Did you mean per_host"):
        load({"perhost": 1})


def test_run_works_in_a_script_with_no_main_guard(site):
    Path("script.py").write_text(
        f"import pdffleet\nreport = pdffleet.run(['ToImage\\t{site.url}/pdf/a', 'x'], 'out', width=10)\n"
        "print(report.total, report.ok, report.failed, report.errors, next(report.rows())['outputs'][0])"
    )
    counts, _, path = subprocess.check_output([sys.executable, "script.py"], text=True).strip().rpartition(" ")
    assert counts == "2 1 1 {'bad_line': 1}" and Image.open(path).width == 10


def test_a_terminal_gets_a_bar_with_rate_failures_and_time_left(site):
    pty = pytest.importorskip("pty")
    write_list(["bad", *numbered(site, 10, "unhurried")])
    ours, theirs = pty.openpty()
    command = [*COMMAND, "links.txt", "out", "--per-host", "1"]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm", "COLUMNS": "100"}):
        shown = b""
        while b"Summary" not in shown:
            shown += os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    assert re.search(r"━.* \d+/11 lines, 1 failed, [\d.]+/s, \d:\d\d:\d\d left", shown.decode())


def test_every_page_is_converted_by_default_but_only_the_first_to_an_image():
    def made(*options):
        name = f"out{len(options)}"
        assert cli("links.txt", name, "--width", 20, *options).stderr == ""
        rows = rows_of(name)
        return [len(row["outputs"]) for row in rows[::2]], [output_of(row).count("Page") for row in rows[1::2]]

    for count in (3, 70):
        Path(f"{count}.pdf").write_bytes(pdfs.numbered_pages(count))
    write_list(f"{operation}\t{count}.pdf" for count in (3, 70) for operation in ("ToImage", "ToText"))
    assert made() == ([1, 1], [3, 70])
    assert made("--pages", "2-3") == ([2, 2], [2, 2])


def test_markdown_and_json_reach_the_summary_and_the_exports():
    Path("a.pdf").write_bytes(pdfs.saying("# Words"))
    cli(write_list(["tomarkdown a.pdf", "TOJSON,a.pdf", "ToMD\ta.pdf"]), "out")
    markdown, document, bad = rows_of()
    paths = markdown["outputs"] + document["outputs"]
    assert [Path(path).suffix for path in paths] == [".md", ".json"] and "did you mean ToMarkdown" in bad["message"]
    summary = parse(Path("out.html").read_text(encoding="utf-8"))
    assert {link.get("href") for link in summary.iter("a")} >= set(paths)
    assert texts(summary, "p[@class='snippet']") == ["# Words"] * 2
    cli("export", "out", "rows.jsonl", "--with-text")
    exported = [json.loads(line)["text"] for line in Path("rows.jsonl").read_bytes().splitlines()]
    assert exported == ["\\# Words\n", None, None]
    cli("export", "out", "job.zip")
    with zipfile.ZipFile("job.zip") as archive:
        assert set(archive.namelist()) >= set(paths)
