"""Jobs share one scheduler and its workers, and outlast the service's end."""

import contextlib
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import requests

from pdffleet.converter_slots import ConverterSlots, Tenant
from support.documents import pdfs
from support.running import is_gone, numbered, until
from support.systems import sends_signals

IN_THREADS_AND_IN_PROCESSES = pytest.mark.parametrize("cores", [1, 9])


def texts(person, job):
    return [person.output(job, row).decode() for row in person.finished(job)]


def documents(count):
    return [f"Document {number}\n" for number in range(count)]


@IN_THREADS_AND_IN_PROCESSES
def test_jobs_and_calls_share_a_hosts_limit_and_a_small_one_passes(serve, site, cores):
    service = serve("--allow-private", "--per-host", 2, "--cores", cores)
    ada, bob = service.person("ada"), service.person("bob")
    large = [person.submit(numbered(site, 5000, "unhurried"), pages=1) for person in (ada, bob)]
    until(lambda: all(person.rows(job) for person, job in zip((ada, bob), large, strict=True)))
    assert texts(ada, ada.submit(numbered(site, 4, "unhurried"))) == documents(4)
    assert bob.post("/v1/convert", url=f"{site.url}/unhurried/call", op="text").text == "Document call\n"
    assert ada.status(large[0])["state"] == bob.status(large[1])["state"] == "running"
    assert site.peak == 2
    ada.ask("DELETE", large[0], expect=204)
    done = len(bob.rows(large[1]))
    until(lambda: len(bob.rows(large[1])) > done + 3)


def test_a_call_does_not_wait_for_a_job_that_holds_every_converter(serve):
    service = serve("--cores", 1, "--convert-timeout", 3000)
    ada = service.person()
    job = ada.submit(files=[("file", (f"{n}.pdf", pdfs.slow(f"% {n}\n"))) for n in range(3)], op="image")
    (converter,) = psutil.Process(service.process.pid).children()
    until(lambda: converter.cpu_times().user > 1.5)
    assert ada.post("/v1/convert", pdfs.saying("Quick"), op="text").text == "Quick\n"
    assert ada.post(f"{job}/stop").json()["lines"]["waiting"] == 3
    until(lambda: is_gone(converter))
    assert texts(ada, ada.submit(pdfs.saying("Next"), op="text")) == ["Next\n"]


def test_a_crowd_of_calls_does_not_hold_back_a_jobs_downloads(serve, site):
    service = serve("--allow-private", "--stall-timeout", 300, "--cores", 1, "--convert-timeout", 3000)
    ada = service.person()
    with ThreadPoolExecutor(10) as threads, contextlib.closing(service):
        for _ in range(10):
            threads.submit(ada.post, "/v1/convert", pdfs.slow(), op="image")
        until(lambda: len(list((service.folder / "scratch").glob("*/input/upload"))) == 10)
        ada.submit(numbered(site, 6, "held"))
        until(lambda: site.in_flight == 6)


def test_a_free_converter_goes_to_each_tenant_in_turn():
    converter_slots, order = ConverterSlots(1), []

    def convert(name):
        with converter_slots.taken(Tenant(name)):
            order.append(name)

    with ThreadPoolExecutor(6) as threads, converter_slots.taken(Tenant("large")):
        for count, name in enumerate(["large"] * 4 + ["small"] * 2, 1):
            threads.submit(convert, name)
            until(lambda count=count: sum(map(len, converter_slots._waiting.values())) == count)
    assert order == ["large", "small", "large", "small", "large", "large"]


@sends_signals
def test_after_a_kill_every_accepted_job_goes_on_and_a_stopped_one_stays_stopped(serve, site):
    options = "--allow-private", "--stall-timeout", 300, "--per-host", 20
    service = serve(*options)
    ada = service.person()
    site.files["/locked"] = pdfs.locked("Locked", "key")
    site.hooks["/locked"] = lambda _: site.released.wait(300)
    half_done = ada.submit(numbered(site, 8) + numbered(site, 2, "held"))
    stopped, locked = ada.submit(numbered(site, 1, "held")), ada.submit([f"ToText\t{site.url}/locked"], password="key")
    ada.post(f"{stopped}/stop")
    until(lambda: len(ada.rows(half_done)) == 8)
    children = psutil.Process(service.process.pid).children(recursive=True)
    just_in = ada.submit(pdfs.numbered_pages(200), op="text")
    service.close()
    until(lambda: all(map(is_gone, children)))
    (never_accepted := service.folder / "jobs" / ("0" * 16)).mkdir()
    (never_accepted / ".incomplete").touch()
    site.released.set()

    ada.url = serve(*options).url
    assert texts(ada, half_done) == documents(8) + documents(2)
    assert texts(ada, locked) == ["Locked\n"]
    assert texts(ada, just_in)[0].split()[1::2] == [str(page) for page in range(1, 201)]
    assert ada.status(stopped)["state"] == "stopped" and not never_accepted.exists()
    assert [site.count(f"/pdf/{number}") for number in range(8)] == [1] * 8


@sends_signals
@IN_THREADS_AND_IN_PROCESSES
def test_sigterm_finishes_what_is_in_flight_and_starts_nothing_more(serve, site, new_site, cores):
    options = "--allow-private", "--stall-timeout", 300, "--per-host", 2, "--cores", cores
    service, other = serve(*options), new_site()
    ada = service.person()
    ada.post("/v1/convert", pdfs.saying("Warm"))
    job = ada.submit(numbered(site, 6, "held"))
    with ThreadPoolExecutor() as threads:
        call = threads.submit(ada.post, "/v1/convert", url=f"{other.url}/held/call", op="text")
        until(lambda: site.in_flight == 2 and other.in_flight)
        service.process.send_signal(signal.SIGTERM)
        until(lambda: not is_listening(service))
        site.released.set()
        other.released.set()
        assert call.result().text == "Document call\n"
    assert service.process.wait(120) == 0 and len(site.hits) == 2
    ada.url = serve(*options).url
    assert texts(ada, job) == documents(6) and len(site.hits) == 6


def is_listening(service):
    try:
        return requests.get(f"{service.url}/healthz").ok
    except requests.ConnectionError:
        return False


@sends_signals
def test_a_converter_that_is_sent_sigterm_with_the_service_lives_on(serve):
    service = serve("--cores", 1)
    (ada := service.person()).post("/v1/convert", pdfs.saying("Warm"))
    (converter,) = psutil.Process(service.process.pid).children()
    converter.terminate()
    ada.post("/v1/convert", pdfs.saying("Again"))
    assert not is_gone(converter)


def test_jobs_go_on_by_themselves_when_a_worker_process_dies(serve, site):
    service = serve("--allow-private", "--stall-timeout", 300, "--cores", 9)
    ada = service.person()
    job = ada.submit(numbered(site, 3, "held"))
    until(lambda: site.in_flight == 3)
    for worker in psutil.Process(service.process.pid).children():
        worker.kill()
    site.released.set()
    assert texts(ada, job) == documents(3)


def test_a_fault_in_one_jobs_folder_stops_that_job_alone(serve, site):
    service = serve("--allow-private", "--stall-timeout", 300)
    ada = service.person()
    broken, sound = (ada.submit(numbered(site, 2, "held")) for _ in range(2))
    (in_the_way := service.folder / "jobs" / broken.rpartition("/")[2] / "summary_files/files").touch()
    site.released.set()
    assert texts(ada, sound) == documents(2)
    status = ada.ended(broken)
    assert (status["state"], status["lines"]["failed"]) == ("stopped", 0) and "resume the job" in status["message"]
    in_the_way.unlink()
    ada.post(f"{broken}/resume")
    assert texts(ada, broken) == documents(2)
