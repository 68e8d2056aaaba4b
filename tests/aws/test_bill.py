"""What a job will cost, has cost, and goes on costing."""

import pty
import re
import signal
import time
from pathlib import Path

import pytest

from pdffleet.executors.aws.client import prices
from pdffleet.executors.aws.client.account import Account
from pdffleet.executors.aws.manager.scaling_policy import usual_converter_seconds
from pdffleet.executors.aws.manager.usage import UsageMeter
from pdffleet.executors.aws.protocol import Control, JobRequest, Progress, Usage
from pdffleet.options.parts import AwsOptions, ConvertOptions, FleetOptions
from support.running import cli, numbered, until, write_list

AWS = ("--on", "aws", "--stall-timeout", 300)


def dry_run(*options):
    return cli("links.txt", "out", *AWS, "--dry-run", *options).stdout


def dollars(shown):
    return float(re.search(r"Estimated cost: \$([\d,.]+)", shown)[1].replace(",", ""))


def down(answer, expect):
    """On a terminal."""
    ours, theirs = pty.openpty()
    with open(ours, "w") as keyboard, open(theirs) as terminal:
        print(answer, file=keyboard, flush=True)
        return cli("aws", "down", stdin=terminal, expect=expect)


@pytest.mark.slow
def test_a_dry_run_follows_the_jobs_options_and_hosts():
    write_list(f"ToImage\thttp://host{number % 50}.test/{number}" for number in range(20_000))
    plain = dollars(shown := dry_run())
    assert "1 manager and 7 workers" in shown and "16 vCPUs" in shown
    assert "0.1 s to convert it" in shown
    assert dollars(dry_run("--pages", "all")) > 5 * plain > 5 * dollars(dry_run("--width", 100))
    assert re.search(r"1 worker \(.*\nN calls for 7 workers, but the hosts' limits", dry_run("--rate", 0.1))
    shown = dry_run("--instance-type", "c7i.48xlarge")
    assert "c7i.48xlarge, whose price pdffleet does not know" in shown and "Estimated cost" not in shown


@pytest.mark.slow
def test_a_long_job_of_conversions_is_estimated_dearer_on_t2_micro_than_on_t3_micro():
    write_list(f"ToText\thttp://host{number % 50}.test/{number}" for number in range(20_000))
    assert dollars(dry_run("--instance-type", "t2.micro")) > dollars(dry_run("--instance-type", "t3.micro"))


@pytest.mark.parametrize(
    ("kind", "listed", "cores_beyond_baseline"),
    [("t2.micro", 0.0116, 0.9), ("t2.medium", 0.0464, 1.6), ("t2.2xlarge", 0.3712, 6.64), ("t3.micro", 0.0104, 1.8)],
)
def test_a_busy_hour_is_billed_with_its_surplus_cpu(kind, listed, cores_beyond_baseline):
    busy = Usage(3600, 3600 * prices.cores_of(kind))
    assert prices.of_instances(kind, busy) == pytest.approx(listed + 0.007 + 0.05 * cores_beyond_baseline)


@pytest.mark.parametrize(
    ("kind", "credits"), [("t2.micro", "unlimited"), ("t4g.small", "unlimited"), ("c7g.large", None)]
)
def test_a_burstable_instance_is_launched_so_that_it_is_never_throttled(cloud, kind, credits):
    account = Account(AwsOptions(cluster=cloud.cluster), print)
    account.compute.launch(account.ensure_fleet(FleetOptions(instance_type=kind)), "worker", 1, "#!/bin/sh", 1)
    assert cloud.launched("worker")[0]["launch"].get("CreditSpecification.CpuCredits") == credits


@pytest.mark.parametrize(
    ("tasks_by_operation", "options", "seconds"),
    [
        ({"ToImage": 10}, {}, 0.1),
        ({"ToImage": 10, "ToPDF": 10}, {"ocr": "auto"}, 0.1),
        ({"ToText": 10}, {"pages": "1", "ocr": "auto"}, 1.6),
        ({"ToImage": 10}, {"pages": "all"}, 1.05),
        ({"ToImage": 10, "ToText": 10, "ToHTML": 10}, {}, 1.05),
        ({"ToImage": 5, "ToText": 5}, {}, 0.575),
        ({}, {}, 0.1),
    ],
)
def test_the_guess_at_a_pdfs_cost_goes_by_the_jobs_operations(tasks_by_operation, options, seconds):
    assert usual_converter_seconds(ConvertOptions(**options), tasks_by_operation, 10) == pytest.approx(seconds)


def test_a_dry_run_goes_by_the_jobs_sample(site):
    write_list(numbered(site, 3000))
    cli("links.txt", "out", "--sample", 40)
    ledger = Path("out_files").glob("**/*.sqlite")
    before = {path: path.read_bytes() for path in ledger}
    assert re.search(r"2,960 distinct PDFs.*Estimated cost.*sample of 40", dry_run(), re.DOTALL)
    assert re.search(r"3,000 distinct PDFs.*That assumes", dry_run("--pages", 1), re.DOTALL)
    assert len(site.hits) == 40
    assert before and before == {path: path.read_bytes() for path in before}


def test_status_and_the_last_words_tell_progress_cost_and_what_still_runs(cloud, site, start):
    write_list(numbered(site, 5) + numbered(site, 1, "held"))
    client = start("links.txt", "out", 1, *AWS, "--keep-in-s3", "--pages", 1)
    shown = until(lambda: "5 of 6 distinct PDFs done" in (text := cli("aws", "status").stdout) and text)
    assert re.search(
        r"worker i-\w+: t3.micro, running for \d+ s\n.*Up for \d+ s. Cost so far: 0\.\d+ inst", shown, re.S
    )
    site.released.set()
    shown = client.stdout.read()
    assert "Using 1 of the 6 workers that N calls for" in shown
    hours = float(re.search(r"Cost on AWS: ([\d.]+) instance-hours of t3.micro, under \$0.01", shown)[1])
    instances = cloud.launched("manager") + cloud.launched("worker")
    assert len(instances) == 2 and 0 < hours * 3600 < sum(time.time() - each["started"] for each in instances) + 40
    assert re.search(r"Still running: the manager and 1 worker .*cluster stops in 10 min", shown)
    assert re.search(r"outputs are kept in S3\n.*cluster stops in (9|10) min", cli("aws", "status").stdout, re.DOTALL)

    assert "outputs are kept in S3" in down("n", expect=1).stdout and cloud.running() and cloud.keys("jobs/")
    cloud.inject({"fault": "error", "operation": "GetObject", "status": 403, "code": "AccessDenied"})
    assert re.search("could not be read.*Confirmed: no instance", down("y", expect=0).stdout, re.DOTALL)
    assert not cloud.running()


def test_jobs_share_the_instances_time_and_a_new_manager_goes_on_counting():
    jobs = dict.fromkeys("ab", JobRequest(1, 1, 1))
    held = Control(launched_at=100, jobs=jobs, workers=2, usage=Usage(1000), progress={"a": Progress(1, Usage(700))})
    meter = UsageMeter(held, 200)
    meter.count(5, {"a": 30}, 210)
    assert meter.total == Usage(1000 + 3 * 100 + 6 * 10, 30)
    assert meter.shares == {"a": Usage(700 + 150 + 60, 30)}


def test_a_cluster_is_found_by_the_printed_command_and_without_its_bucket(cloud, site, start, monkeypatch):
    cloud.s3.create_bucket(Bucket=cloud.cluster)
    monkeypatch.delenv("PDFFLEET_CLUSTER")
    named = ("--cluster", cloud.cluster)
    client = start(write_list(numbered(site, 1, "held")), "out", *AWS, *named, "--bucket", cloud.cluster)
    printed = next(found[1] for line in client.stdout if (found := re.search("`pdffleet (aws cancel .*)`", line)))
    until(lambda: site.hits)
    client.send_signal(signal.SIGINT)
    assert re.search("Cost on AWS so far.*Still running.*keeps running on AWS", client.stdout.read(), re.DOTALL)

    assert "--cluster" in cli(*printed.split()[:3], expect=2).stderr
    assert f"Add --cluster {cloud.cluster}" in cli("aws", "status").stdout
    assert "running with the bucket" in cli("links.txt", "other", *AWS, *named, expect=1).stderr
    assert re.search("Cancelled job.*Still running", cli(*printed.split()).stdout, re.DOTALL)
    for key in ("x/spec.json", "y/summary.json"):  # as another version, or a person, may leave them
        cloud.s3.put_object(Bucket=cloud.cluster, Key=f"pdffleet/{cloud.cluster}/jobs/{key}", Body=b"[1")
    shown = cli("aws", "down", *named).stdout
    assert re.search("This destroys.*ended early.*job x: queued.*job y: ended.*Confirmed", shown, re.DOTALL)
    assert not cloud.running() and not cloud.keys(bucket=cloud.cluster)
