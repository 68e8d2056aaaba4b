"""What a cloud job has finished is collected before anything ends it."""

import pytest

from support.running import cli, files_of, numbered, output_of, rows_of, until, write_list

AWS = ("--on", "aws", "--stall-timeout", 300)


@pytest.fixture
def detached(cloud, site, new_site, start):
    """A job with no client, whose workers have fetched 59 links and hang on one."""
    client = start(write_list(numbered(site, 59) + numbered(held := new_site(), 1, "held")), "out", *AWS)
    until(lambda: site.hits)
    client.kill()
    client.wait()
    until(lambda: len(site.hits) == 59)
    return held


def test_cancel_keeps_every_link_that_was_fetched(cloud, site, detached):
    assert "Kept: 59 lines" in cli("aws", "cancel", "out").stdout and not cloud.keys("jobs/")
    detached.released.set()
    assert "60 ok" in cli("links.txt", "out").stdout and len(site.hits) == 59


def test_attaching_with_another_option_collects_first_and_going_back_costs_no_request(cloud, site, detached):
    detached.released.set()
    until(lambda: any(key.endswith("summary.json") for key in cloud.keys("jobs/")))
    site.down = True
    assert "collected first" in cli("links.txt", "out", *AWS, "--pages", 2, "--retries", 0, "--patience", 0).stderr
    assert len(set(files_of().values())) == 59
    cli("links.txt", "out")
    assert [output_of(row) for row in rows_of()] == [f"Document {number}\n" for number in [*range(59), 0]]


def test_a_local_run_says_that_the_job_is_open_in_the_cloud_and_another_cluster_collects_it(cloud, site, detached):
    detached.released.set()
    notice = cli(write_list(numbered(site, 1), "one.txt"), "out").stderr
    assert "--on aws to attach" in notice and "pdffleet aws cancel out.html" in notice
    assert "60 ok" in cli("links.txt", "out", *AWS, "--cluster", f"{cloud.cluster}x", "terminate").stdout
    assert len(site.hits) == 60 and not cloud.keys("jobs/")


def test_a_client_waits_out_its_own_outage(cloud, site, start):
    client = start(write_list(numbered(site, 1, "held")), "out", "terminate", *AWS)
    until(lambda: site.hits)
    cloud.inject({"fault": "lost_reply", "operation": "GetObject", "match": "/journal/"})
    assert any("for AWS to be reachable again" in line for line in client.stdout)
    cloud.inject()
    site.released.set()
    assert "1 ok" in client.stdout.read()


def test_a_slip_in_naming_the_cluster_forgets_nothing(cloud, detached, monkeypatch):
    assert "job's own --cluster" in cli("aws", "cancel", "out", "--cluster", "typo", expect=2).stderr
    monkeypatch.setenv("AWS_DEFAULT_REGION", "eu-west-1")
    assert "Kept: 59 lines" in cli("aws", "cancel", "out").stdout


def test_a_changed_limit_is_applied_to_what_it_failed(cloud, site, start):
    lines = numbered(site, 3) + numbered(site, 1, "held")
    client = start(write_list(lines), "out", *AWS, "--max-size", 100)
    until(lambda: len(site.hits) == 4)
    client.kill()
    client.wait()
    site.released.set()
    assert "4 ok" in cli("links.txt", "out", *AWS, "terminate").stdout


def test_failures_that_were_provisional_at_a_cancel_are_tried_again(cloud, site, new_site, start):
    late = new_site()
    late.close()
    client = start(write_list(numbered(late, 20) + numbered(site, 1, "held")), "out", *AWS)
    until(lambda: site.hits and "20 failed" in cli("status", "out").stdout)
    client.kill()
    assert "Cancelled job" in cli("aws", "cancel").stdout
    new_site(port=late.server_port)
    site.released.set()
    assert "21 ok" in cli("links.txt", "out", *AWS, "terminate").stdout


def test_a_client_whose_job_is_removed_says_so_and_stops(cloud, site, start):
    client = start(write_list(numbered(site, 1, "held")), "out", *AWS)
    until(lambda: site.hits)
    for key in cloud.keys("jobs/"):
        cloud.s3.delete_object(Bucket=cloud.bucket, Key=key)
    assert "has been removed" in client.stdout.read() and client.wait() == 1 and not cloud.control()["jobs"]
