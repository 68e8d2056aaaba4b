"""What only the Ray engine has to cope with, on real clusters on loopback."""

import contextlib
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import psutil
import pytest

import pdffleet
from pdffleet.model.formats import FORMATS
from support.documents import pdfs
from support.ray_cluster import QUIET, RayCluster, bare_python, wheels_of_our_dependencies
from support.running import COMMAND, assert_each_line_once, cli, is_gone, numbered, rows_of, until, write_list
from support.web import dead_url
from test_engines import made

PATIENT = ("--stall-timeout", 300, "--timeout", 300)


def as_the_only_client(test):
    """Its time-out allows for the wait behind the others."""
    return pytest.mark.timeout(800)(pytest.mark.usefixtures("client_ports")(test))


def on(address):
    return "--on", "ray", "--ray-address", address


def run_after(preparation, *words):
    """The command, in a Python that has run some lines of the test's first."""
    code = f"{preparation}\nfrom pdffleet.cli import main\nmain()"
    return subprocess.run([sys.executable, "-c", code, *map(str, words)], capture_output=True, text=True, timeout=360)


def noisy_pages(count):
    """Their images do not compress."""
    picture = pdfs.stream(
        random.Random(0).randbytes(600 * 600),
        "/Subtype /Image /Width 600 /Height 600 /ColorSpace /DeviceGray /BitsPerComponent 8",
    )
    pages = [pdfs.text(f"Page {number}") + " 600 0 0 600 0 0 cm /P Do" for number in range(count)]
    return pdfs.pdf(*pages, resources="/XObject << /P 3 0 R >>", objects=[picture])


def is_stuck(converter):
    """On the slow PDF, since nothing else takes it so much work."""
    with contextlib.suppress(psutil.NoSuchProcess):
        return converter.cpu_times().user > 3


@pytest.fixture
def client_ports(ray_installed):
    """Every head serves its clients from port 23000 up, so two at once reach each other's servers."""
    from filelock import FileLock

    with FileLock(Path(tempfile.gettempdir(), f"pdffleet-ray-clients-{os.getuid()}.lock")):
        yield


@pytest.fixture
def bare_cluster(ray_installed, monkeypatch, tmp_path):
    for name, value in QUIET.items():
        monkeypatch.setenv(name, value)
    python, wheels = bare_python(tmp_path / "bare"), wheels_of_our_dependencies(tmp_path / "wheels")
    for module in ("pdffleet", "msgspec", "pypdfium2"):
        assert subprocess.run([python, "-E", "-c", f"import {module}"], capture_output=True).returncode
    pip = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheels), "PIP_NO_COMPILE": "0"}  # with 0, pip compiles nothing
    with contextlib.closing(RayCluster(python, PYTHONPATH="", **pip)) as cluster:
        yield cluster


@as_the_only_client
def test_a_client_gets_the_local_rows_and_bytes_from_a_cluster_that_has_only_ray(bare_cluster, site):
    bare_cluster.add_node()
    Path("long.pdf").write_bytes(pdfs.report(70))
    Path("large.pdf").write_bytes(pdfs.large(12))
    Path("noisy.pdf").write_bytes(noisy_pages(12))
    site.files["cut.pdf"] = pdfs.large(1, "Cut")
    sources = [f"{site.url}/{route}" for route in ("pdf/a", "landing/b", "missing/c", "fitful/cuts/cut.pdf")]
    sources += ["long.pdf", "large.pdf", "noisy.pdf", "absent.pdf"]
    write_list([f"{operation}\t{source}" for source in sources for operation in FORMATS])
    done = cli("links.txt", "out", *on(bare_cluster.client_address), "--pages", "all", "--dpi", 72)
    assert "Ray is installing" in done.stdout + done.stderr and "Warning" not in done.stderr
    assert pdffleet.run("links.txt", "expected", pages="all", dpi=72).ok == 6 * len(FORMATS)
    assert made("out") == made("expected")


@as_the_only_client
def test_a_client_joins_at_the_second_try_and_makes_no_round_trip_for_each_page(ray_cluster):
    ray_cluster.add_node()
    Path("noisy.pdf").write_bytes(noisy_pages(96))
    preparation = """
import ray
def get(*arguments, real=ray.get):
    print("round trip")
    return real(*arguments)
def init(*arguments, real=ray.init, **options):
    ray.init = real
    real(*arguments, **options)
    raise ConnectionAbortedError("Starting Ray client server failed.")
ray.get, ray.init = get, init"""
    words = (write_list(["ToImage\tnoisy.pdf"]), "out", *on(ray_cluster.client_address), "--pages", "all", "--dpi", 72)
    done = run_after(preparation, *words)
    assert done.returncode == 0, done.stderr
    assert len(rows_of()[0]["outputs"]) == 96
    assert 0 < done.stdout.count("round trip") < 20


@as_the_only_client
def test_a_client_that_loses_the_head_says_so(ray_cluster, site, start, monkeypatch):
    monkeypatch.setenv("RAY_CLIENT_RECONNECT_GRACE_PERIOD", "1")
    ray_cluster.add_node()
    process = start(write_list(numbered(site, 1, "held")), "out", *on(ray_cluster.client_address), *PATIENT)
    until(lambda: site.hits or process.poll() is not None)
    ray_cluster.kill_client_server()
    output = process.communicate()[0]
    assert process.returncode == 1 and "the same command resumes" in output.splitlines()[-1], output


@pytest.mark.parametrize(("moment", "victim"), [("start", "group"), ("work", "program")])
def test_a_private_ray_ends_with_what_started_it_and_leaves_no_file(ray_installed, site, moment, victim):
    def family():
        return psutil.Process(process.pid).children(recursive=True)

    def has_a_raylet():
        with contextlib.suppress(psutil.NoSuchProcess):
            return "raylet" in [each.name() for each in family()]

    write_list(numbered(site, 1, "held"))
    program = [sys.executable, "-c", "import ray, pdffleet; pdffleet.run('links.txt', 'out', on='ray', cores=1)"]
    command = program if victim == "program" else [*COMMAND, "links.txt", "out", "--on", "ray", "--cores", "1"]
    with tempfile.TemporaryDirectory(dir="/tmp") as temporary:  # short, since sockets live in it
        with subprocess.Popen(command, env=os.environ | {"TMPDIR": temporary}, start_new_session=True) as process:
            try:
                until(has_a_raylet if moment == "start" else lambda: site.hits)
                started, files = family(), os.listdir(temporary)
            finally:
                (os.killpg if victim == "group" else os.kill)(process.pid, signal.SIGKILL)
        until(lambda: all(map(is_gone, started)), seconds=25)  # some of them would give up by themselves after 30 s
        assert files and not os.listdir(temporary)


def test_a_missing_client_comes_with_its_remedy(ray_installed):
    address = dead_url().replace("http", "ray")
    done = run_after("import sys; sys.modules['grpc'] = None", write_list(["ToText\ta"]), "out", *on(address))
    assert done.returncode == 2 and 'pip install "ray[client]==' in done.stderr


def test_an_address_that_needs_the_client_is_explained(ray_cluster):
    write_list(["ToText\ta"])
    without_scheme = ray_cluster.client_address.removeprefix("ray://")
    assert f"use {ray_cluster.client_address}" in cli("links.txt", "out", *on(without_scheme), expect=1).stderr
    ray_cluster.hide_nodes()
    message = cli("links.txt", "out", *on(ray_cluster.address), expect=1).stderr
    assert "not a node" in message and "ray://127.0.0.1:10001" in message


def test_no_line_is_lost_with_a_node_and_one_that_joins_is_used(ray_cluster, site, start):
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


def test_a_cluster_that_is_not_there_is_said_so(ray_installed):
    address = dead_url().removeprefix("http://")
    assert (
        "cannot be joined"
        in cli(write_list(["ToText\ta"]), "out", "--on", "ray", "--ray-address", address, expect=1).stderr
    )


@as_the_only_client
def test_nodes_that_die_again_and_again_fail_no_line(ray_cluster, site, start):
    """One line, since being alone on the actor must not make it a suspect."""
    node, lines = ray_cluster.add_node(), numbered(site, 1, "held")
    process = start(write_list(lines), "out", *on(ray_cluster.client_address), *PATIENT)
    for deaths in range(7):  # as many as a line gets that crashes its actor
        until(lambda deaths=deaths: len(site.hits) > deaths or process.poll() is not None)
        ray_cluster.kill(node)
        node = ray_cluster.add_node()
    site.released.set()
    assert process.wait() == 0, process.stdout.read()
    assert_each_line_once(lines)


def test_a_pdf_that_takes_its_node_down_costs_only_its_line(ray_cluster, site, start):
    Path("slow.pdf").write_bytes(pdfs.slow())
    node, lines, deaths = ray_cluster.add_node(), [*numbered(site, 5, "held"), "ToImage\tslow.pdf"], 0
    process = start(write_list(lines), "out", *on(ray_cluster.address), *PATIENT, "--convert-timeout", 300)
    threading.Thread(target=process.stdout.read, daemon=True).start()  # Ray's reports of dead nodes would fill the pipe
    until(lambda: len(site.hits) == 5)
    while True:
        until(lambda: process.poll() is not None or any(map(is_stuck, ray_cluster.converters())))
        if process.returncode is not None:
            break
        ray_cluster.kill(node)
        node, deaths = ray_cluster.add_node(), deaths + 1
        assert deaths <= 6
        if deaths == 2:  # by now the PDF is known, and the others need not share an actor with it
            site.released.set()
    assert [row["error"] for row in rows_of()] == [None] * 5 + ["convert_crash"]
    assert len(site.hits) <= 3 * 5


def test_a_download_that_crashes_its_actor_costs_only_its_line(ray_cluster, site, start):
    """Its neighbour dies with it three times, and then once by bad luck."""

    def crash():
        until(ray_cluster.converters)[0].parent().kill()

    def crash_with_neighbour(handler):
        until(lambda: site.count("/pdf/0") >= min(handler.visit, 3))
        crash()

    def neighbour(handler):
        if handler.visit == 4:
            crash()
        if handler.visit <= 4:
            site.released.wait(300)

    ray_cluster.add_node()
    site.hooks = {"/held/fatal": crash_with_neighbour, "/pdf/0": neighbour}
    lines = [*numbered(site, 1), f"ToText\t{site.url}/held/fatal"]
    process = start(write_list(lines), "out", *on(ray_cluster.address), *PATIENT)
    process.communicate()
    assert [row["error"] for row in rows_of()] == [None, "convert_crash"]
    assert site.count("/held/fatal") == 7
