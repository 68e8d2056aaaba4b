"""Whole jobs on the emulators. Each ends with every line exactly once, and no instance running."""

import base64
import re
import time
import urllib.request
from pathlib import Path

from support.documents import pdfs
from support.running import assert_each_line_once, cli, numbered, output_of, rows_of, until, write_list

AWS = ("--on", "aws", "--stall-timeout", 300)


def finish(process):
    shown = process.stdout.read()
    assert process.wait() == 0, shown
    return shown


def test_2500_lines_with_n_300(cloud, new_site):
    lines = [line for _ in range(10) for line in numbered(new_site(), 250)]
    done = cli(write_list(lines), "out", 300, "terminate", *AWS)
    assert_each_line_once(lines)
    assert "7 workers" in done.stderr and cloud.most_workers_at_once() == 7
    assert not cloud.running() and not cloud.keys("jobs/")
    requests = cloud.state()["requests"]  # those that do not depend on how long it takes
    assert requests["worker s3:PutObject"] + requests["manager sqs:SendMessageBatch"] < 400
    for instance in cloud.launched("manager") + cloud.launched("worker"):
        launch = instance["launch"]
        assert (launch["InstanceInitiatedShutdownBehavior"], launch["MetadataOptions.HttpTokens"]) == (
            "terminate",
            "required",
        )
        assert b"not-a-real-secret" not in base64.b64decode(launch["UserData"])


def test_clients_that_start_together_share_one_manager_which_stops_when_idle(cloud, new_site, start):
    sites = {name: new_site() for name in "abc"}
    lists = {name: numbered(site, 6, "held") for name, site in sites.items()}
    clients = [
        start(write_list(lines, name), name, 2, *AWS, "--idle-timeout", 2, "--max-workers", 2)
        for name, lines in lists.items()
    ]
    until(lambda: all(len(site.hits) == 6 for site in sites.values()))
    for site in sites.values():
        site.released.set()
    for client, (name, lines) in zip(clients, lists.items(), strict=True):
        finish(client)
        assert_each_line_once(lines, name)
    cloud.assert_nothing_runs()
    assert len(cloud.launched("manager")) == 1 and cloud.most_workers_at_once() == 2


def test_terminate_lets_accepted_jobs_finish_and_a_job_that_comes_while_draining_starts_anew(cloud, site, start):
    slow, quick, late = numbered(site, 2, "held"), numbered(site, 3), numbered(site, 3, "unhurried")
    first = start(write_list(slow, "slow"), "slow", *AWS)
    until(lambda: site.hits)
    cli(write_list(quick, "quick"), "quick", "terminate", *AWS)
    third = start(write_list(late, "late"), "late", "terminate", *AWS)
    assert any("this job waits" in line for line in third.stdout)
    site.released.set()
    finish(first)
    finish(third)
    for name, lines in (("slow", slow), ("quick", quick), ("late", late)):
        assert_each_line_once(lines, name)
    cloud.assert_nothing_runs()
    assert len(cloud.launched("manager")) == 2


def test_a_worker_and_then_the_manager_are_killed_mid_job(cloud, site, start):
    lines = numbered(site, 20) + numbered(site, 3, "held")
    client = start(write_list(lines), "out", "terminate", *AWS)
    until(lambda: site.count("/held/2"))
    cloud.kill(cloud.running("worker"))
    until(lambda: site.count("/held/2") == 2 and "20 ok" in cli("status", "out").stdout)
    cloud.kill(cloud.running("manager"))
    until(lambda: len(cloud.launched("manager")) == 2)
    site.released.set()
    finish(client)
    assert_each_line_once(lines)
    cloud.assert_nothing_runs()
    assert len(cloud.launched("worker")) == 2


def test_a_job_goes_on_without_its_client_and_a_long_task_is_done_once(cloud, site, start):
    lines = numbered(site, 5) + numbered(site, 1, "held")
    command = (write_list(lines), "out", "terminate", *AWS, "--lease", 16)
    client = start(*command)
    until(lambda: site.count("/held/0"))
    client.kill()
    time.sleep(11)  # well past the visibility time-out, which is half the lease
    site.released.set()
    cloud.assert_nothing_runs()
    assert "Attaching" in cli(*command).stderr
    assert_each_line_once(lines)
    assert len(site.hits) == 6 and len(cloud.launched("manager")) == 1 and not cloud.keys("jobs/")


def test_workers_that_are_left_alone_shut_down_and_the_job_can_be_resumed(cloud, site, start):
    lines = numbered(site, 5) + numbered(site, 2, "held")
    command = (write_list(lines), "out", 4, "terminate", *AWS, "--lease", 12)
    client = start(*command)
    until(lambda: site.count("/held/1"))
    client.kill()
    cloud.kill(cloud.running("manager"))
    cloud.assert_nothing_runs()
    site.released.set()
    cli(*command)
    assert_each_line_once(lines)
    cloud.assert_nothing_runs()


def test_a_pdf_that_kills_its_worker_costs_only_its_own_line(cloud, site):
    site.hooks["/pdf/poison"] = cloud.kill_caller
    lines = [f"ToText\t{site.url}/pdf/poison", *numbered(site, 8, "unhurried")]
    cli(write_list(lines), "out", "terminate", *AWS, "--lease", 12)
    assert [row["error"] for row in rows_of()] == ["convert_crash"] + [None] * 8
    assert 2 <= site.count("/pdf/poison") <= 4
    cloud.assert_nothing_runs()


def test_a_job_outlasts_everything_that_aws_does_now_and_then(cloud, new_site):
    profile = {"code": "InvalidParameterValue", "message": "Invalid IAM Instance Profile name"}
    conflict = {"status": 409, "code": "ConditionalRequestConflict"}
    cloud.inject(
        {"fault": "error", "operation": "RunInstances", "match": "Value=manager", "times": 1, **profile},
        {"fault": "error", "operation": "RunInstances", "match": "Value=worker", "times": 1, **profile},
        {
            "fault": "error",
            "operation": "RunInstances",
            "match": "Value=worker",
            "times": 1,
            "code": "VcpuLimitExceeded",
        },
        {"fault": "lost_reply", "operation": "RunInstances", "times": 2},
        {"fault": "partial", "operation": "RunInstances"},
        {"fault": "listing_lag", "operation": "DescribeInstances", "seconds": 6},
        {"fault": "lost_reply", "operation": "PutObject", "match": "/control.json", "times": 3},
        {"fault": "lost_reply", "operation": "PutObject", "match": "/journal/", "times": 1},
        {"fault": "error", "operation": "PutObject", "match": "/control.json", "times": 4, **conflict},
        {
            "fault": "error",
            "operation": "PutObject",
            "match": "/out/bundles/",
            "times": 8,
            "status": 503,
            "code": "SlowDown",
        },
        {"fault": "error", "operation": "ReceiveMessage", "times": 4, "code": "RequestThrottled"},
        {"fault": "failed_entry", "operation": "SendMessageBatch", "times": 3},
        {"fault": "failed_entry", "operation": "DeleteMessageBatch", "times": 3},
        {"fault": "lost_reply", "operation": "PutObject", "match": "/taken/", "times": 1},
        {"fault": "duplicate", "operation": "SendMessageBatch", "times": 1},
        {"fault": "duplicate", "operation": "SendMessageBatch", "seconds": 1},
    )
    sites = [new_site() for _ in range(4)]
    lines = [line for site in sites for line in numbered(site, 60, "unhurried")]
    cli(write_list(lines), "out", 120, "terminate", *AWS)
    assert_each_line_once(lines)
    cloud.assert_nothing_runs()
    assert [(len(site.hits), site.peak <= 6) for site in sites] == [(60, True)] * 4
    assert [rule for rule in cloud.state()["faults"] if not rule["fired"]] == []
    assert len(cloud.launched("manager")) == 1 and len(cloud.launched("worker")) <= 2


def test_a_learner_lab_job_with_outputs_kept_in_its_own_bucket(cloud, site, monkeypatch):
    cloud.iam.create_instance_profile(InstanceProfileName=cloud.cluster)
    cloud.s3.create_bucket(Bucket=cloud.cluster)
    cloud.s3.put_object(Bucket=cloud.cluster, Key="mine.pdf", Body=pdfs.saying("From S3"))
    cloud.inject({"fault": "error", "operation": "CreateRole", "status": 403, "code": "AccessDenied"})
    monkeypatch.delenv("PDFFLEET_ALLOW_PRIVATE")
    write_list([f"ToText\ts3://{cloud.cluster}/mine.pdf", f"ToText\t{site.url}/pdf/a"])
    command = (
        "links.txt",
        "out",
        "terminate",
        *AWS,
        "--bucket",
        cloud.cluster,
        "--keep-in-s3",
        "--spot",
        "--instance-type",
        "t4g.small",
    )
    assert "--instance-profile" in cli(*command, expect=1).stderr
    cli(*command, "--instance-profile", cloud.cluster)

    kept, private = rows_of()
    assert private["error"] == "address_refused" and not site.hits
    assert [
        f"s3://{cloud.cluster}/{key}" for key in cloud.keys(f"pdffleet/{cloud.cluster}/jobs/", cloud.cluster)
    ] == kept["outputs"]
    summary = Path("out.html").read_text(encoding="utf-8")
    with urllib.request.urlopen(
        re.search(r'href="([^"]*X-Amz-Signature[^"]*)"', summary)[1].replace("&amp;", "&")
    ) as reply:
        assert reply.read() == b"From S3\n" and "expire on" in summary
    cli("export", "out", "corpus.jsonl", "--with-text")
    assert "From S3" in Path("corpus.jsonl").read_text()
    cli("export", "out", "named/", "--name", "{line}")
    assert (
        Path("named/1.txt").read_text() == "From S3\n"
        and "1 unchanged" in cli("export", "out", "named/", "--name", "{line}").stdout
    )
    assert "not in the zip: 1 output" in cli("export", "out", "job.zip").stdout
    spot = [
        i["launch"].get("InstanceMarketOptions.MarketType")
        for role in ("manager", "worker")
        for i in cloud.launched(role)
    ]
    assert spot == [None, "spot"]
    cli("aws", "down", "--bucket", cloud.cluster)
    assert cloud.keys(bucket=cloud.cluster) == ["mine.pdf"]
    assert cloud.iam.get_instance_profile(InstanceProfileName=cloud.cluster)


def test_lines_added_while_a_job_is_in_the_cloud_are_picked_up(cloud, site, start):
    Path("a.pdf").write_bytes(pdfs.saying("Added"))
    lines = numbered(site, 1, "held")
    client = start(write_list(lines), "out", *AWS)
    until(lambda: site.hits)
    client.kill()
    site.released.set()
    cli(write_list([*lines, "ToText\ta.pdf"]), "out", *AWS)
    assert [output_of(row) for row in rows_of()] == ["Document 0\n", "Added\n"] and len(site.hits) == 1
    assert cloud.running("manager")
    cli("links.txt", "out", "terminate", *AWS)
    cloud.assert_nothing_runs()
