import contextlib
import functools
import importlib.util
import itertools
import os
import secrets
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

pytest.register_assert_rewrite("support")

import pdffleet  # noqa: E402
from pdffleet.executors.local import threads  # noqa: E402
from pdffleet.sandbox import ConverterPool, Sandbox  # noqa: E402
from support import ray_cluster as ray_support  # noqa: E402
from support.cloud import LEASE, Cloud  # noqa: E402
from support.running import COMMAND, ROOT  # noqa: E402
from support.service import Service  # noqa: E402
from support.web import Site, dead_url  # noqa: E402

HEAVY_FIXTURES = {"emulator", "ray_installed", "browser", "corpus", "labelled"}


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that lacks a system program")
    parser.addoption("--seeds", type=int, default=4, help="how many histories tests/job/test_model.py tries")
    parser.addoption(
        "--labelled", type=Path, help="a folder with the labelled data that docs/design/development.md describes"
    )
    parser.addoption(
        "--corpus", type=Path, help="a folder with the public test PDFs that docs/design/development.md lists"
    )


def pytest_configure():
    """No test may reach a real account or proxy, or read the user's options."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "PDFFLEET_", "RAY_")):
            del os.environ[name]
    os.environ.update(
        AWS_EC2_METADATA_DISABLED="true",
        AWS_ACCESS_KEY_ID="emulated",
        AWS_SECRET_ACCESS_KEY="not-a-real-secret",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_ENDPOINT_URL=dead_url(),
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        no_proxy="127.0.0.1,localhost,.test",
    )
    socket.getaddrinfo = functools.partial(look_up_this_machine_only, socket.getaddrinfo)


def look_up_this_machine_only(look_up, host, *arguments, **options):
    if host not in (None, "localhost", socket.gethostname()):
        options["flags"] = socket.AI_NUMERICHOST
    return look_up(host, *arguments[:4], **options)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        engine = item.callspec.params.get("engine", "local") if hasattr(item, "callspec") else "local"
        if engine != "local" or HEAVY_FIXTURES.intersection(item.fixturenames):
            item.add_marker("slow")


@pytest.hookimpl(wrapper=True, specname="pytest_collection_modifyitems")
def pytest_deal_out_the_longest(config, items):
    """Each worker gets a stretch of the list. It should start with its share of the clusters, or one ends alone."""
    yield
    workers = getattr(config, "workerinput", {}).get("workercount", 1)
    longest = [item for name in ("ray_installed", "cloud") for item in items if name in item.fixturenames]
    longest = list(dict.fromkeys(longest))
    rest, length = iter([item for item in items if item not in longest]), -(-len(items) // workers)
    shares = [longest[worker::workers] for worker in range(workers)]
    items[:] = [item for share in shares for item in [*share, *itertools.islice(rest, max(0, length - len(share)))]]


@pytest.fixture(scope="session")
def need(pytestconfig):
    def check(present, what):
        if not present:
            (pytest.fail if pytestconfig.getoption("no_skips") else pytest.skip)(f"needs {what}")
        return present

    return check


@pytest.fixture(autouse=True)
def in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def new_site():
    with contextlib.ExitStack() as stack:
        yield lambda **options: stack.enter_context(contextlib.closing(Site(**options)))


@pytest.fixture
def site(new_site):
    return new_site()


@pytest.fixture
def start():
    """Starts the command without waiting for it."""
    processes = []

    def launch(*words):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
        processes.append(subprocess.Popen([*COMMAND, *map(str, words)], **pipes))
        return processes[-1]

    yield launch
    for process in processes:
        process.kill()
        process.wait()
        process.stdout.close()


@pytest.fixture
def serve():
    """Starts `pdffleet serve` with these options, on the same folder each time."""
    with contextlib.ExitStack() as services:
        yield lambda *words, **options: services.enter_context(contextlib.closing(Service(*words, **options)))


@pytest.fixture(scope="module")
def warm_converter():
    """Starting one takes far longer than most conversions. A test that changes the environment gets its own."""
    with contextlib.ExitStack() as pools:

        @functools.cache
        def pool_for(_environment):
            return pools.enter_context(contextlib.closing(ConverterPool(1)))

        yield lambda: pool_for(frozenset(item for item in os.environ.items() if item[0] != "PYTEST_CURRENT_TEST"))


@pytest.fixture
def convert(warm_converter):
    """The row that one operation makes of one PDF."""

    def run(data, operation="ToText", **options):
        name = secrets.token_hex(4)
        Path(f"{name}.pdf").write_bytes(data)
        with mock.patch.object(threads, "Sandbox", lambda _: Sandbox(warm_converter())):
            (row,) = pdffleet.run([f"{operation}\t{name}.pdf"], name, **options)
        return row

    return run


@pytest.fixture
def conversions(monkeypatch):
    """The requests that this process sends to converters."""
    requests, convert = [], Sandbox.convert
    monkeypatch.setattr(Sandbox, "convert", lambda self, request: requests.append(request) or convert(self, request))
    return requests


@pytest.fixture(scope="session")
def corpus(pytestconfig):
    folder = pytestconfig.getoption("corpus")
    return (pytestconfig.invocation_params.dir / folder).resolve() if folder else pytest.skip("needs --corpus")


@pytest.fixture(scope="session")
def labelled(pytestconfig):
    folder = pytestconfig.getoption("labelled")
    return (pytestconfig.invocation_params.dir / folder).resolve() if folder else pytest.skip("needs --labelled")


@pytest.fixture(scope="session")
def browser(need):
    from playwright.sync_api import sync_playwright

    chromium = need(
        next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None), "Chromium"
    )
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    offline = ["--disable-background-networking", "--disable-component-update", only_loopback]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=offline) as opened:
        yield opened


@pytest.fixture(scope="session")
def emulator(need):
    need(sys.platform == "linux", "Linux, for tools/emulate-aws")
    command = [sys.executable, ROOT / "tools/emulate-aws", "sh", "-c", "echo $AWS_ENDPOINT_URL; cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        address = process.stdout.readline().strip()
        assert address.startswith("http://127.0.0.1:")
        yield address


@pytest.fixture
def cloud(emulator, monkeypatch):
    """Commands started in the test get a cluster of their own, and run with IAM enforced on its instances."""
    cluster = f"t{secrets.token_hex(4)}"
    monkeypatch.setenv("AWS_ENDPOINT_URL", emulator)
    for name, value in {"CLUSTER": cluster, "LEASE": LEASE, "ALLOW_PRIVATE": True}.items():
        monkeypatch.setenv(f"PDFFLEET_{name}", str(value))
    handle = Cloud(emulator, cluster)
    handle.inject()
    yield handle
    denied = handle.state()["denied"]
    handle.inject()
    handle.kill(handle.running())
    assert not denied


@pytest.fixture
def ray_installed(need):
    need(importlib.util.find_spec("ray") and sys.platform != "win32", "pdffleet[ray], on Linux or macOS")


@pytest.fixture
def ray_cluster(ray_installed, monkeypatch):
    """A head with no CPU of its own."""
    for name, value in ray_support.QUIET.items():
        monkeypatch.setenv(name, value)
    with contextlib.closing(ray_support.RayCluster()) as cluster:
        yield cluster


@pytest.fixture(params=["local", "aws", "ray"])
def engine(request):
    """The options that choose it."""
    if request.param == "aws":
        request.getfixturevalue("cloud")
        return ["--on", "aws", "--terminate"]
    if request.param == "ray":
        request.getfixturevalue("ray_installed")
    return ["--on", request.param]
