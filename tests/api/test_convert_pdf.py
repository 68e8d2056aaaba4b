import asyncio
import io
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

import pdffleet
from pdffleet import ConversionError, UsageError, convert_pdf
from pdffleet.api.resources import RESOURCES
from pdffleet.model.formats import FORMATS
from support.documents import pdfs
from support.running import is_gone, until
from support.systems import ON_WINDOWS

HELLO = pdfs.saying("Hello")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, signals or limits")


@pytest.fixture(scope="module", autouse=True)
def no_converter_for_other_tests():
    yield
    RESOURCES.close()


@pytest.fixture(autouse=True)
def nothing_is_left_on_disk(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(folder := tmp_path_factory.mktemp("scratch")))
    yield
    assert not os.listdir(folder)


def converters(parent=None):
    return [
        each for each in psutil.Process(parent).children() if not is_gone(each) and "pdffleet.convert" in each.cmdline()
    ]


def test_every_kind_of_source_is_served_by_one_reused_converter(site):
    like_a_link = Path("www.a.test, b.pdf" if ON_WINDOWS else "doi:a, b.pdf")
    like_a_link.write_bytes(HELLO)
    Path("a.pdf").write_bytes(HELLO)
    with zipfile.ZipFile("all.zip", "w") as archive:
        archive.writestr("a.pdf", HELLO)
    convert_pdf(HELLO, "ToText")
    before = converters()
    for source in (HELLO, memoryview(HELLO), io.BytesIO(HELLO), like_a_link, "a.pdf", "all.zip#a.pdf"):
        assert convert_pdf(source, "totext").text == "Hello\n"
    for route in ("pdf", "landing", "sets_cookie", "fails_once"):
        assert convert_pdf(f"{site.url}/{route}/503", "ToText").text == "Document 503\n"
    assert converters() == before


@pytest.mark.parametrize("pages", [2, 70])
def test_it_gives_the_bytes_of_a_job(pages):
    Path("a.pdf").write_bytes(data := pdfs.numbered_pages(pages, damaged=[2]))
    for row in pdffleet.run([(name, "a.pdf") for name in FORMATS], "out", pages="all", width=20, cores=1):
        made = convert_pdf(data, row["operation"], pages="all", width=20)
        assert made.files == [Path(path).read_bytes() for path in row["outputs"]]
        assert (made.warnings, made.failed_pages, made.page_count) == (row["warnings"], row["failed_pages"], pages)


def test_it_reads_every_page_by_default_and_renders_the_first():
    data = pdfs.numbered_pages(4)
    assert convert_pdf(data, "ToMarkdown").text.count("Page") == 4
    assert convert_pdf(data, "ToText", pages=1).text == "Page 1\n"
    assert convert_pdf(data, "ToImage", width=99).files == convert_pdf(data, "ToImage", width=99, pages="all").files[:1]


def test_a_bad_link_or_pdf_raises_an_error_that_can_be_pickled(site):
    for source, options, code in [
        (b"words", {}, "not_pdf"),
        (io.BytesIO(HELLO), {"max_size": 99}, "too_large"),
        (pdfs.locked("Locked", "key"), {}, "password_required"),
        ("absent.pdf", {}, "not_found"),
        ("", {}, "bad_line"),
        (f"{site.url}/pdf/1", {"allow_private": False}, "address_refused"),
        (f"{site.url}/status/503", {"retries": 0}, "http_error"),
    ]:
        with pytest.raises(ConversionError) as caught:
            convert_pdf(source, "ToText", **options)
        copy = pickle.loads(pickle.dumps(caught.value))
        assert (copy.code, str(copy)) == (code, caught.value.message)
    assert (copy.http_status, copy.retryable, len(site.hits)) == (503, True, 1)


def test_wrong_arguments_are_refused():
    for source, operation, options, cause in [
        (HELLO, "ToTxt", {}, "did you mean ToText"),
        (HELLO, "ToText", {"on": "aws"}, "on is an option of a job"),
        (HELLO, "ToText", {"page": 2}, "Did you mean pages"),
        (io.StringIO("%PDF-"), "ToText", {}, "'rb'"),
        (None, "ToText", {}, "not NoneType"),
    ]:
        with pytest.raises(UsageError, match=cause):
            convert_pdf(source, operation, **options)


@on_linux
def test_a_timeout_a_kill_and_ctrl_c_cost_only_their_own_call():
    with pytest.raises(ConversionError, match="took over"):
        convert_pdf(pdfs.slow(), "ToImage", convert_timeout=0.3)
    assert convert_pdf(HELLO, "ToText").text == "Hello\n"
    converters()[0].kill()
    assert convert_pdf(HELLO, "ToText").text == "Hello\n"
    (converter,) = converters()
    idle = converter.cpu_times().user

    def interrupt():
        until(lambda: converter.cpu_times().user > idle + 0.1)
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell has its background jobs ignore it
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        convert_pdf(pdfs.slow(), "ToImage")
    until(lambda: is_gone(converter))
    assert convert_pdf(HELLO, "ToText").text == "Hello\n"


@on_linux
def test_each_call_has_its_own_memory_limit():
    for limit in (900_000_000, 200_000_000, 2_000_000_000):
        assert convert_pdf(HELLO, "ToText", convert_memory=limit).text == "Hello\n"
        assert limit in [each.rlimit(psutil.RLIMIT_AS)[0] for each in converters()]


def test_threads_and_an_event_loop_get_their_own_results():
    async def main():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(12))
        return await asyncio.gather(
            *(asyncio.to_thread(convert_pdf, pdfs.saying(f"N{n}"), "ToText") for n in range(60))
        )

    with ThreadPoolExecutor(1) as other_thread:  # the browser's driver keeps a loop running in this thread
        results = other_thread.submit(asyncio.run, main()).result()
    assert [made.text for made in results] == [f"N{n}\n" for n in range(60)]


@on_linux
@pytest.mark.parametrize("killed", [False, True])
def test_forks_have_converters_of_their_own_and_keep_none_alive(killed):
    Path("a.pdf").write_bytes(HELLO)
    program = """if True:
        import multiprocessing, os, sys, pdffleet
        assert "msgspec" not in sys.modules
        first = pdffleet.convert_pdf("a.pdf", "ToText")
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply(pdffleet.convert_pdf, ("a.pdf", "ToText")) == first
        assert pdffleet.convert_pdf("a.pdf", "ToText") == first
        if os.fork():
            print(first.text, end="", flush=True)
        sys.stdin.read()
    """
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"Hello\n"
        (converter,) = converters(process.pid)
        process.kill() if killed else process.stdin.close()
        until(lambda: is_gone(converter))
    assert killed or process.returncode == 0
