"""What a real account does, and the emulators had to be taught."""

import base64
import hashlib
import json
import os
import re
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from botocore.stub import Stubber
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from pdffleet import s3
from pdffleet.convert.ocr.installation import language_files
from pdffleet.executors.aws.cluster import Cluster
from pdffleet.executors.aws.manager.journal import Journal
from pdffleet.executors.aws.protocol import JobKeys, Site
from pdffleet.model.outcome import Outcome, Result
from pdffleet.options.parts import AwsOptions
from pdffleet.reports.summary.links import Links
from support.documents import pdfs
from support.running import assert_each_line_once, cli, numbered, output_of, rows_of, until, write_list

AWS = ("--on", "aws", "--stall-timeout", 300)


@pytest.mark.parametrize(
    ("bucket", "region", "host"),
    [
        ("mine", "eu-west-1", "mine.s3.eu-west-2.amazonaws.com"),
        ("with.dots", "eu-west-1", "s3.eu-west-2.amazonaws.com"),
        ("pdffleet-a-123456789012-eu-north-1", "us-west-1", "{}.s3.eu-north-1.amazonaws.com"),
    ],
)
def test_a_link_is_signed_for_its_buckets_own_region(bucket, region, host, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", os.environ["AWS_ENDPOINT_URL"])  # a dead port, so that nothing can leave
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    refusal = {"HTTPHeaders": {"x-amz-bucket-region": "eu-west-2"}}
    with Stubber(s3.client("s3", AwsOptions(region=region))) as stubber:
        stubber.add_client_error("head_bucket", "403", http_status_code=403, response_meta=refusal)
        link = urlsplit(Links(AwsOptions(region=region)).to_output(f"s3://{bucket}/a.txt"))
    assert link.netloc == host.format(bucket) and f"%2F{link.netloc.split('.')[-3]}%2Fs3%2F" in link.query


def test_a_program_that_changes_its_endpoint_between_jobs_gets_the_new_one(monkeypatch):
    for endpoint in ("http://127.0.0.1:1", "http://127.0.0.1:2"):
        monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
        assert s3.client("s3", AwsOptions()).meta.endpoint_url == endpoint


def test_a_profile_from_aws_login_is_taken_and_aws_region_is_read(cloud, monkeypatch):
    session, key = "arn:aws:iam::123456789012:user/student", ec.generate_private_key(ec.SECP256R1())
    form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    access = {"accessKeyId": "emulated", "secretAccessKey": "not-a-real-secret", "sessionToken": "none"}
    access |= {"accountId": "123456789012", "expiresAt": "2099-01-01T00:00:00Z"}
    token = {"accessToken": access, "refreshToken": "", "clientId": "", "dpopKey": key.private_bytes(*form).decode()}
    Path(f"{hashlib.sha256(session.encode()).hexdigest()}.json").write_text(json.dumps(token))
    Path("config").write_text(f"[profile student]\nlogin_session = {session}\n")
    for name, value in {"CONFIG_FILE": "config", "LOGIN_CACHE_DIRECTORY": ".", "REGION": "eu-west-3"}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    assert "in eu-west-3: not set up" in cli("aws", "status", "--profile", "student").stdout


@pytest.mark.parametrize("policy", ["", ": arn:aws:iam::123456789012:policy/voc-cancel-cred"])
def test_an_ended_lab_session_is_told_from_a_missing_permission(cloud, policy):
    message = f"not authorized, with an explicit deny in an identity-based policy{policy}"
    denial = {"fault": "error", "status": 403, "code": "AccessDenied", "message": message}
    cloud.inject(denial | {"operation": "ListBucket"}, denial | {"operation": "GetQueueUrl"})
    shown = cli(write_list(["ToText\ta.pdf"]), "out", *AWS, expect=1).stderr
    assert "Start the lab again" in shown and "aws policy" not in shown


def as_a_user_with_the_printed_policy(cloud, monkeypatch, *options):
    """Who may also read a bucket of tagged PDFs, `a` and `b`."""
    cloud.s3.create_bucket(Bucket=cloud.cluster)
    for name in "ab":
        cloud.s3.put_object(Bucket=cloud.cluster, Key=name, Body=pdfs.saying(f"Document {name}"), Tagging="kind=pdf")
    policy = json.loads(cli("aws", "policy", *options).stdout)
    assert len(json.dumps(policy, separators=(",", ":"))) <= 6144  # the most for a managed policy
    policy["Statement"].append(reading(cloud, "*"))
    cloud.state(policies={cloud.cluster: policy})
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", cloud.cluster)
    return [f"ToText\ts3://{cloud.cluster}/{name}" for name in "ab"]


def reading(cloud, key):
    return {"Effect": "Allow", "Action": "s3:GetObject", "Resource": f"arn:aws:s3:::{cloud.cluster}/{key}"}


def test_workers_read_what_their_role_may_and_the_rest_is_copied_without_its_tags(cloud, monkeypatch):
    lines = as_a_user_with_the_printed_policy(cloud, monkeypatch)
    cli("aws", "setup")
    role, policy = f"pdffleet-{cloud.cluster}-us-east-1-worker", {"Version": "2012-10-17"}
    cloud.iam.put_role_policy(
        RoleName=role, PolicyName="mine", PolicyDocument=json.dumps(policy | {"Statement": [reading(cloud, "a")]})
    )
    assert "may not read 1 of the s3:// sources" in cli(write_list(lines), "out", *AWS).stderr
    assert_each_line_once(lines)
    assert cloud.state()["requests"]["client s3:CopyObject"] == 1
    assert cloud.state()["denied"] == [f"s3:GetObject on arn:aws:s3:::{cloud.cluster}/b"]
    assert f"Left the role {role}" in cli("aws", "down").stdout
    cloud.inject()


def test_the_printed_policy_serves_an_instance_profile_whose_workers_read_the_sources(cloud, monkeypatch):
    lines = as_a_user_with_the_printed_policy(cloud, monkeypatch, "--instance-profile", cloud.cluster)
    cloud.iam.create_role(RoleName=f"{cloud.cluster}-role", AssumeRolePolicyDocument="{}")
    cloud.iam.create_instance_profile(InstanceProfileName=cloud.cluster)
    cloud.iam.add_role_to_instance_profile(InstanceProfileName=cloud.cluster, RoleName=f"{cloud.cluster}-role")
    cli(write_list(lines), "out", *AWS, "--instance-profile", cloud.cluster)
    assert_each_line_once(lines)
    assert "client s3:CopyObject" not in cloud.state()["requests"]


def test_under_a_vcpu_quota_the_job_runs_on_the_workers_that_fit(cloud, new_site, start):
    cloud.inject({"fault": "vcpu_quota", "operation": "RunInstances", "vcpus": 7})
    sites = [new_site() for _ in range(10)]
    lines = [line for site in sites for line in numbered(site, 6, "held")]
    client = start(write_list(lines), "out", 5, "terminate", *AWS)
    assert any(re.search("goes on with 2 of its workers.*Quotas", line) for line in client.stdout)
    for site in sites:
        site.released.set()
    assert "60 ok" in client.stdout.read() and len(cloud.launched("worker")) == 2
    assert b"cjk-tc-fonts" in base64.b64decode(cloud.launched("worker")[0]["launch"]["UserData"])


def test_a_job_that_joins_brings_its_fonts_and_languages_and_fits_into_a_gigabyte(cloud, need, monkeypatch):
    need(shutil.which("tesseract"), "Tesseract")
    font = need(next(Path("/usr/share/fonts").rglob("NotoSansCJK-Regular*"), None), "a Noto CJK font")

    for folder in ("none", "fonts/cjk", "languages"):
        Path(folder).mkdir(parents=True)
    shutil.copy(font, "fonts/cjk")
    shutil.copy(language_files("eng")["eng.traineddata"], "languages/own.traineddata")
    monkeypatch.setenv("TESSDATA_PREFIX", str(Path("languages").resolve()))
    Path("chinese.pdf").write_bytes(pdfs.CHINESE)
    for number in range(4):
        Path(f"{number}.pdf").write_bytes(pdfs.scanned(pdfs.image_of(pdfs.pdf(pdfs.lines(pdfs.HARBOUR[number:])))))

    cli(write_list(["ToText\tchinese.pdf"]), "first", *AWS, "--font-dir", "none")
    assert "missing_font" in rows_of("first")[0]["warnings"]
    write_list(f"{operation}\t{name}.pdf" for operation in ("ToText", "ToImage") for name in ("chinese", *"0123"))
    cli("links.txt", "out", *AWS, "--font-dir", "fonts", "--ocr", "auto", "--ocr-language", "own")
    chinese, *scans = rows_of()[:5]
    assert (output_of(chinese), chinese["warnings"]) == ("中文测试文本\n", [])
    assert [(output_of(row).split()[:3], row["warnings"]) for row in scans] == [
        (line.split()[:3], ["ocr"]) for line in pdfs.HARBOUR[:4]
    ]
    assert len(cloud.launched("manager")) == 1 and not any(each["oom_kills"] for each in cloud.launched("worker"))
    if not cloud.launched("worker")[0]["memory"]:
        pytest.skip("all but the memory limit passed, which needs the right to make a control group")


def test_a_missing_language_is_refused_before_anything_is_made(cloud):
    refusal = cli(write_list(["ToText\ta.pdf"]), "out", *AWS, "--ocr", "auto", "--ocr-language", "xyz", expect=2)
    assert "no language 'xyz'" in refusal.stderr and cloud.state()["requests"] == {}


def test_an_upload_that_is_refused_blames_no_pdf_and_is_not_downloaded_again_and_again(cloud, site):
    refusal = {
        "fault": "error",
        "operation": "PutObject",
        "match": "/out/bundles/",
        "status": 403,
        "code": "AccessDenied",
    }
    cloud.inject(refusal)
    command = (write_list(lines := numbered(site, 5)), "out", *AWS, "--lease", 12)
    assert re.search("could not store.*AccessDenied", cli(*command, expect=1).stderr)
    assert "0 failed, 5 waiting" in cli("status", "out").stdout and len(site.hits) <= 10
    cloud.inject(refusal | {"times": 2})
    site.hits.clear()
    cli(*command)
    assert_each_line_once(lines)
    assert len(site.hits) == 5


def test_kept_outputs_that_have_expired_are_made_again(cloud, site):
    command = (write_list(numbered(site, 3)), "out", *AWS, "--keep-in-s3")
    cli(*command)
    before = [row["outputs"] for row in rows_of()]
    assert "costs nothing" in cli(*command).stderr
    cloud.s3.delete_object(Bucket=cloud.bucket, Key=before[1][0].removeprefix(f"s3://{cloud.bucket}/"))
    assert "have expired" in cli(*command).stderr and len(site.hits) == 4
    after = [row["outputs"] for row in rows_of()]
    assert [old == new for old, new in zip(before, after, strict=True)] == [True, False, True]
    cli("aws", "down")
    cli("links.txt", "out")
    assert_each_line_once(numbered(site, 3))


def test_a_new_manager_reads_checkpoints_and_keeps_the_workers_meanwhile(cloud, site, start):
    lines = numbered(site, 6, "held") + numbered(site, 260, "missing")
    client = start(write_list(lines), "out", "terminate", *AWS, "--lease", 12)
    until(lambda: len(site.hits) == 6)
    (job,) = cloud.control()["jobs"]
    journal = Journal(Cluster(Site(cloud.cluster, "us-east-1", cloud.address, cloud.bucket, "", "", "")), JobKeys(job))
    for task in range(7, 267):  # as a long job leaves it
        journal.add([Outcome(task, [Result("ToText", "not_found", "Gone.")])])
        journal.flush()
    cloud.inject({"fault": "slow", "operation": "GetObject", "match": "tasks.sqlite", "seconds": 16})
    cloud.kill(cloud.running("manager"))
    until(lambda: len(site.hits) == 12)
    site.released.set()
    assert "6 ok, 260 failed" in client.stdout.read() and len(site.hits) == 12
    requests = cloud.state()["requests"]
    assert len(cloud.launched("worker")) == 1 and requests["manager s3:GetObject"] < 130
