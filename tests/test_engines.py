"""One contract for all engines: the same rows, and the same bytes."""

import signal
from pathlib import Path

import pytest

import pdffleet
from support import pdfs
from support.running import ROOT, assert_each_line_once, cli, numbered, rows_of, until, write_list
from support.web import dead_url


@pytest.fixture(params=["local", "aws", "ray"])
def engine(request):
    """The options that choose it."""
    if request.param == "aws":
        request.getfixturevalue("cloud")
        return ["--on", "aws", "--terminate"]
    if request.param == "ray":
        request.getfixturevalue("ray_installed")
    return ["--on", request.param]


def made(output):
    rows = rows_of(output)
    files = [Path(path).read_bytes() for row in rows for path in row["outputs"]]
    return [row | {"outputs": [path.partition("/")[2] for path in row["outputs"]]} for row in rows], files


def test_every_engine_gives_the_rows_and_bytes_of_the_library_call(engine, site):
    Path("locked.pdf").write_bytes(pdfs.locked("Locked", "key"))
    Path("long.pdf").write_bytes(pdfs.pdf(*[pdfs.text(f"Page {number}") for number in range(12)]))
    sources = [f"{site.url}/{route}/a b" for route in ("pdf", "gzipped", "missing", "to_html", "closes_early", "loops")]
    sources += [f"{site.url}/status/503", "locked.pdf", "long.pdf", "absent.pdf", ROOT / "examples/field-guide.pdf"]
    write_list([f"{op}\t{source}" for source in sources for op in ("ToImage", "ToText", "ToHTML", "ToText")] + ["bad"])
    cli("links.txt", "out", *engine, "--dpi", 40, "--pages", "all", "--password", "key", "--retries", 1)
    assert pdffleet.run("links.txt", "expected", dpi=40, pages="all", password="key", retries=1).ok == 20
    assert made("out") == made("expected")


def test_ctrl_c_resume_per_host_and_retry(engine, site, new_site, start):
    flaky = new_site()
    lines = [f"ToText\t{flaky.url}/fails_once/503", *numbered(site, 12, "unhurried"), *numbered(site, 2, "held")]
    command = (write_list(lines), "out", *engine, "--per-host", 3, "--retries", 0, "--stall-timeout", 300)
    process = start(*command)
    until(lambda: site.count("/held/1") and "12 ok, 1 failed" in cli("status", "out").stdout)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130 and site.peak <= 3
    site.released.set()
    assert "14 ok, 1 failed" in cli(*command).stdout
    cli("retry", "out", *engine)
    assert_each_line_once(lines)
    assert sum("unhurried" in hit.path for hit in site.hits) == 12


def test_ray_loses_no_line_with_a_node_and_uses_one_that_joins(ray_cluster, site, start):
    first = [ray_cluster.add_node(), ray_cluster.add_node()]
    lines = numbered(site, 10) + numbered(site, 30, "held")
    process = start(
        write_list(lines), "out", "--on", "ray", "--ray-address", ray_cluster.address, "--stall-timeout", 300
    )
    until(lambda: site.count("/held/5") or process.poll() is not None)
    ray_cluster.kill(first[0])
    ray_cluster.add_node()
    ray_cluster.kill(first[1])  # so only the newcomer can finish the job
    until(lambda: site.count("/held/0") > 1)
    site.released.set()
    assert process.wait() == 0, process.stdout.read()
    assert_each_line_once(lines)


def test_ray_nodes_read_from_and_write_to_s3(cloud, ray_installed):
    cloud.s3.create_bucket(Bucket=cloud.cluster)
    cloud.s3.put_object(Bucket=cloud.cluster, Key="in/a b.pdf", Body=pdfs.saying("From S3"))
    write_list([f"ToText\ts3://{cloud.cluster}/in/{name}" for name in ("a b.pdf", "absent.pdf")])
    cli("links.txt", "out", "--on", "ray", "--store", f"s3://{cloud.cluster}/made")
    (key,) = cloud.keys("made/", cloud.cluster)
    assert [(row["outputs"], row["error"]) for row in rows_of()] == [
        ([f"s3://{cloud.cluster}/{key}"], None),
        ([], "not_found"),
    ]
    assert cloud.s3.get_object(Bucket=cloud.cluster, Key=key)["Body"].read() == b"From S3\n"
    assert not Path("out_files/files").exists()


def test_a_ray_cluster_that_is_not_there_is_said_so(ray_installed):
    address = dead_url().removeprefix("http://")
    assert (
        "cannot be joined"
        in cli(write_list(["ToText\ta"]), "out", "--on", "ray", "--ray-address", address, expect=1).stderr
    )
