"""The service on a real Ray cluster on loopback."""

import contextlib
from pathlib import Path

import psutil

from support.documents import pdfs
from support.ray_cluster import RayCluster
from support.running import is_gone, numbered, until

PATIENT = ("--allow-private", "--stall-timeout", 300, "--timeout", 300)


def test_jobs_on_ray_share_a_host_and_keep_their_options_and_errors_to_themselves(ray_cluster, serve, site):
    ray_cluster.add_node()
    service = serve("--on", "ray", "--ray-address", ray_cluster.address, "--per-host", 3, *PATIENT)
    ada = service.person()
    Path("secret.pdf").write_bytes(pdfs.saying("Secret"))
    site.files["/held/two"] = pdfs.pdf(pdfs.text("First"), pdfs.text("Second"))
    site.hooks["/held/two"] = lambda _: site.released.wait(300)
    lines = [f"ToText\t{site.url}/held/two", f"ToText\t{Path('secret.pdf').absolute()}", *numbered(site, 4, "held")]
    first, both, broken = ada.submit(lines, pages=1), ada.submit(lines), ada.submit(lines)
    (service.folder / broken.removeprefix("/v1/") / "summary_files/files").touch()  # so no output can be stored
    until(lambda: site.in_flight == 3)
    assert ada.post("/v1/convert", pdfs.saying("Passing"), op="ToText").text == "Passing\n"
    site.released.set()
    for job, words in ((first, [b"First"]), (both, [b"First", b"Second"])):
        rows = ada.finished(job)
        assert [row["error"] for row in rows] == [None, "address_refused", None, None, None, None]
        assert ada.output(job, rows[0]).split() == words
    assert ada.ended(broken)["state"] == "stopped"
    assert site.peak == 3 and "Ray cluster" not in service.output


def test_a_job_goes_on_when_the_head_is_back_and_a_drained_service_leaves_no_process(ray_cluster, serve, site):
    ray_cluster.add_node()
    quick = {"RAY_gcs_rpc_server_reconnect_timeout_s": "3"}  # how long Ray waits before it ends its driver
    service = serve("--on", "ray", "--ray-address", ray_cluster.address, *PATIENT, **quick)
    ada = service.person()
    job = ada.submit(numbered(site, 3, "held"))
    until(lambda: site.hits)
    ray_cluster.close()
    until(lambda: "Ray cluster" in service.output)
    site.released.set()
    with contextlib.closing(RayCluster(port=ray_cluster.address.rpartition(":")[2])) as second:
        second.add_node()
        assert [ada.output(job, row) for row in ada.finished(job)] == [b"Document %d\n" % each for each in range(3)]
        family = psutil.Process(service.process.pid).children(recursive=True)
        service.process.terminate()
        assert service.process.wait() == 0
        assert family and all(map(is_gone, family))
