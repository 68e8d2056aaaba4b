"""With more than eight cores, a job's tasks run in several worker processes."""

from pathlib import Path

import psutil
import pytest

from pdffleet.executors.local.size import sizes_for
from pdffleet.options import loading
from support.documents import pdfs
from support.running import assert_each_line_once, cli, is_gone, numbered, output_of, rows_of, until, write_list

pytestmark = pytest.mark.slow


def workers_of(process):
    return [child for child in psutil.Process(process.pid).children() if "pdffleet.executors.local" in child.cmdline()]


def test_cores_are_shared_out_among_as_many_processes_as_the_job_repays():
    def converters(cores, tasks):
        return [size.converters for size in sizes_for(loading.load({"cores": cores}), tasks)]

    assert converters(8, 10**6) == [8] and converters(20, 10**6) == [7, 7, 6] and converters(64, 10**6) == [8] * 8
    assert converters(64, 100) == [64] and converters(64, 400) == [32, 32]


def test_a_job_outlasts_its_own_death_and_a_workers_and_leaves_no_process_behind(new_site, start):
    held, *sites = (new_site() for _ in range(3))
    lines = numbered(held, 2, "held") + [line for site in sites for line in numbered(site, 15, "unhurried")]
    absent = [f"ToText\tabsent{number}.pdf" for number in range(400)]
    command = (write_list(lines + absent), "out", "--cores", 9, "--per-host", 3, "--stall-timeout", 300)

    job = start(*command)
    until(lambda: held.count("/held/1"))
    workers_of(job)[0].kill()
    assert job.wait(60) == 1 and "A worker process died" in job.stdout.read()

    write_list(lines + [line.replace("absent", "missing") for line in absent])
    job = start(*command)
    until(lambda: held.count("/held/1") == 2)
    assert workers_of(job)
    family = psutil.Process(job.pid).children(recursive=True)
    job.kill()
    until(lambda: all(map(is_gone, family)))

    held.released.set()
    cli(*command)
    assert [row["error"] for row in rows_of()[len(lines) :]] == ["not_found"] * 400
    cli(write_list(lines), "out")
    assert_each_line_once(lines)


def test_workers_keep_to_a_hosts_limit_and_share_a_duplicates_outputs(site):
    Path("first.pdf").write_bytes(pdfs.saying("Same"))
    cli(write_list(["ToText\tfirst.pdf"]), "out")
    for number in range(400):
        Path(f"{number}.pdf").write_bytes(pdfs.saying("Same"))
    lines = ["ToText\tfirst.pdf", *(f"ToText\t{number}.pdf" for number in range(400)), *numbered(site, 12, "unhurried")]
    cli(write_list(lines), "out", "--cores", 9, "--per-host", 3, "--strict")
    rows = rows_of()
    assert len({row["outputs"][0] for row in rows[:401]}) == 1 and output_of(rows[400]) == "Same\n"
    assert [output_of(row) for row in rows[401:]] == [f"Document {number}\n" for number in range(12)]
    assert site.peak <= 3
