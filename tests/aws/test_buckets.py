"""Sources and stores in S3, as their owners have set them up, and with credentials that do not last."""

import gzip
import json
import os
import re
import ssl
import zipfile
from pathlib import Path

import brotli
import pytest
import trustme

import pdffleet
from pdffleet import s3
from pdffleet.options.parts import AwsOptions
from support import archives, web
from support.documents import pdfs
from support.running import assert_each_line_once, cli, output_of, rows_of, until, write_list

AWS = ("--on", "aws", "--terminate")
PUBLIC = {"ACL": "public-read", "ObjectOwnership": "ObjectWriter"}
DENIED = "User: me is not authorized, with an explicit deny in an identity-based policy"


def document(name):
    return pdfs.saying(f"Document {name}")


def filled(cloud, names="ab", **settings):
    """Makes a bucket with a PDF of each name, and returns their lines."""
    cloud.s3.create_bucket(Bucket=cloud.cluster, **settings)
    for name in names:
        cloud.s3.put_object(Bucket=cloud.cluster, Key=name, Body=document(name))
    return [f"ToText\ts3://{cloud.cluster}/{name}" for name in names]


def add_a_prefix(cloud):
    cloud.s3.put_object(Bucket=cloud.cluster, Key="in/c.pdf", Body=document("c"))
    cloud.s3.put_object(Bucket=cloud.cluster, Key="in/d.zip", Body=archives.zipped([("d.pdf", document("d"))]))
    return f"s3://{cloud.cluster}/in/"


def counts():
    return json.loads(cli("status", "out", "--json").stdout)["lines"]


def refusal(code, status=400, **more):
    return {"fault": "error", "operation": "GetObject", "status": status, "code": code, **more}


@pytest.mark.parametrize(
    ("fault", "says"),
    [
        (refusal("ExpiredToken"), "have expired (ExpiredToken). Renew"),
        (refusal("InvalidAccessKeyId", 403, message="the key AKIASECRET"), "not valid (InvalidAccessKeyId). Renew"),
        (refusal("AccessDenied", 403, message=f"{DENIED}: policy/voc-cancel-cred"), "Start the lab again"),
        (refusal("RequestTimeTooSkewed", 403), "clock"),
    ],
    ids=lambda value: value["code"] if isinstance(value, dict) else "",
)
def test_credentials_that_end_in_a_job_stop_it_and_leave_its_lines_undone(cloud, fault, says):
    lines = filled(cloud, ["a", "b", "late1", "late2"])
    cloud.inject(fault | {"match": "late"})
    shown = cli(write_list(lines), "out", expect=1).stderr
    assert says in shown and "AKIASECRET" not in shown
    assert counts()["failed"] == 0 and counts()["waiting"] >= 2
    cloud.inject()
    cli("retry", "out")
    assert_each_line_once(lines)


def test_expired_credentials_are_told_in_a_refresh_a_listing_and_an_archive(cloud):
    lines, prefix = filled(cloud), add_a_prefix(cloud)
    pdffleet.run(lines, "out")
    cloud.inject(refusal("ExpiredToken", operation="*"))
    for place, source in enumerate((prefix, f"{prefix}d.zip", [f"{prefix}d.zip#d.pdf"])):
        with pytest.raises(pdffleet.RunError, match="have expired"):
            pdffleet.run(source, f"other{place}", op="ToText")
    with pytest.raises(pdffleet.RunError, match="have expired"):
        pdffleet.run(lines, "out", refresh=True)
    with pytest.raises(pdffleet.RunError, match="Renew your AWS"):
        pdffleet.run(lines, "stored", store=prefix)
    cloud.inject()
    assert [(row["error"], row["warnings"]) for row in pdffleet.run(lines, "out")] == [(None, [])] * 2


def test_a_revoked_session_is_told_from_a_policy_that_denies_some_objects(cloud):
    lines, denial = filled(cloud, ["a", "secret"]), refusal("AccessDenied", 403, message=DENIED)
    cloud.inject(denial | {"match": "secret"})
    assert [row["error"] for row in pdffleet.run(lines, "some")] == [None, "http_error"]
    cloud.inject(denial | {"operation": "*"})
    with pytest.raises(pdffleet.RunError, match="denies everything"):
        pdffleet.run(lines, "all")


def test_a_program_goes_on_once_credentials_that_could_not_be_refreshed_are_renewed(cloud, monkeypatch):
    lines = filled(cloud)
    keys = {"Version": 1, "AccessKeyId": "emulated", "SecretAccessKey": "not-a-real-secret"}
    Path("keys").write_text(json.dumps(keys | {"Expiration": "2001-01-01T00:00:00Z"}))
    Path("config").write_text(
        "[profile mine]\ncredential_process = cat keys\n[profile none]\ncredential_process = false"
    )
    monkeypatch.setenv("AWS_CONFIG_FILE", "config")
    with pytest.raises(pdffleet.RunError, match="Renew your AWS"):
        pdffleet.run(lines, "out", profile="none")
    with pytest.raises(pdffleet.RunError, match=r"still expired.*Renew your AWS"):
        pdffleet.run(lines, "out", profile="mine")
    Path("config").write_text(
        "[profile mine]\naws_access_key_id = emulated\naws_secret_access_key = not-a-real-secret\n"
    )
    pdffleet.run(lines, "out", profile="mine")
    assert_each_line_once(lines)


def test_a_store_that_refuses_stops_the_job_on_every_engine(cloud, engine):
    lines = filled(cloud)
    cloud.inject(refusal("ExpiredToken", operation="PutObject", match="/stored/"))
    shown = cli(write_list(lines), "out", "--store", f"s3://{cloud.cluster}/stored", *engine, expect=1).stderr
    assert "Renew your AWS" in shown and counts()["waiting"] == 2


def test_a_refusal_by_the_clusters_bucket_is_not_blamed_on_the_source(cloud):
    lines = filled(cloud)
    cloud.inject(refusal("AccessDenied", 403, operation="PutObject", match="/in/"))
    assert "AWS refused PutObject" in cli(write_list(lines), "out", *AWS, expect=1).stderr
    assert counts()["waiting"] == 2


def test_a_public_bucket_is_read_without_credentials(cloud, monkeypatch):
    lines, prefix = filled(cloud, **PUBLIC), add_a_prefix(cloud)
    cloud.s3.create_bucket(Bucket=(private := f"{cloud.cluster}-private"))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert "add --no-sign-request" in cli(write_list(lines), "out", "--retries", 0).stdout
    cli("links.txt", "out", "--no-sign-request")
    assert_each_line_once(lines)
    rows = pdffleet.run(prefix, "listed", op="ToText", archives=True, no_sign_request=True)
    assert list(map(output_of, rows)) == ["Document c\n", "Document d\n"]
    assert cli("convert", f"{prefix}c.pdf", "--op", "text", "--no-sign-request").stdout == "Document c\n"
    with pytest.raises(pdffleet.ConversionError, match="add --sign-request"):
        pdffleet.convert_pdf(f"s3://{private}/a", "ToText", no_sign_request=True)


def test_the_store_and_its_originals_are_signed_for_when_the_sources_are_not(cloud):
    (line,) = filled(cloud, "a", **PUBLIC)
    cloud.s3.create_bucket(Bucket=(private := f"{cloud.cluster}-private"))
    options = {"store": f"s3://{private}/", "no_sign_request": True}
    pdffleet.run([line.replace("ToText", "ToPDF")], "out", **options)
    cloud.s3.delete_object(Bucket=cloud.cluster, Key="a")
    assert [row["error"] for row in pdffleet.run([line.replace("ToText", "ToPDF"), line], "out", **options)] == [
        None
    ] * 2


def test_workers_read_a_public_bucket_themselves(cloud):
    lines = filled(cloud, **PUBLIC)
    cli(write_list(lines), "out", *AWS, "--no-sign-request")
    assert_each_line_once(lines)
    assert "client s3:CopyObject" not in cloud.state()["requests"]


def test_a_requester_pays_bucket_is_read_only_by_one_who_agrees_to_pay(cloud):
    lines, prefix = filled(cloud), add_a_prefix(cloud)
    cloud.s3.put_bucket_request_payment(Bucket=cloud.cluster, RequestPaymentConfiguration={"Payer": "Requester"})
    assert all("--requester-pays" in row["message"] for row in pdffleet.run(lines, "out"))
    pdffleet.run(lines, "out", requester_pays=True)
    assert_each_line_once(lines)
    assert [row["warnings"] for row in pdffleet.run(lines, "out", requester_pays=True, refresh=True)] == [[], []]
    rows = pdffleet.run(prefix, "listed", op="ToText", archives=True, requester_pays=True)
    assert list(map(output_of, rows)) == ["Document c\n", "Document d\n"]
    assert "--no-requester-pays" in cli("retry", "out", "--no-sign-request", expect=2).stderr


@pytest.mark.parametrize("engine", ["local", "aws"], indirect=True)
def test_packed_and_archived_objects_give_the_same_rows_read_or_copied(cloud, engine):
    packed, bomb = gzip.compress(document("packed")), gzip.compress(document("bomb") + bytes(200_000))
    objects = {"packed": packed, "cut": packed[:-20], "bomb": bomb, "text": gzip.compress(b"No PDF")}
    objects["br"] = brotli.compress(document("br"))
    lines = filled(cloud, "a") + [f"ToText\ts3://{cloud.cluster}/{key}" for key in [*objects, "cold"]]
    for key, body in objects.items():
        cloud.s3.put_object(Bucket=cloud.cluster, Key=key, Body=body, ContentEncoding="br" if key == "br" else "gzip")
    cloud.s3.put_object(Bucket=cloud.cluster, Key="cold", Body=document("cold"), StorageClass="GLACIER")
    cloud.s3.put_bucket_request_payment(Bucket=cloud.cluster, RequestPaymentConfiguration={"Payer": "Requester"})
    cli(write_list(lines), "out", "--max-size", "100kB", "--requester-pays", *engine)
    rows = rows_of()
    assert [row["error"] for row in rows] == [None, None, "truncated", "too_large", "not_pdf", None, "http_error"]
    assert (output_of(rows[1]), output_of(rows[-2])) == ("Document packed\n", "Document br\n")
    assert "Glacier" in rows[-1]["message"] and "credentials" not in rows[-1]["message"]
    cold = {"Bucket": cloud.cluster, "Key": "cold", "RequestPayer": "requester"}
    cloud.s3.restore_object(**cold, RestoreRequest={"Days": 1})
    until(lambda: "false" in cloud.s3.head_object(**cold)["Restore"])
    cli("retry", "out", "--only", "http_error")
    assert output_of(rows_of()[-1]) == "Document cold\n"


def test_every_command_signs_links_for_the_buckets_region(cloud, site):
    def regions_in(texts):
        return set(re.findall(rb"%2F([\w-]+)%2Fs3%2F", b"".join(texts)))

    filled(cloud, "", CreateBucketConfiguration={"LocationConstraint": "eu-west-2"})
    lines = [f"ToText\t{site.url}/pdf/a", f"ToText\t{site.url}/missing/b"]
    cli(write_list(lines), "out", "--store", f"s3://{cloud.cluster}/")
    assert "Without --store" in cli("retry", "out", "--only", "not_found", "--only", "http_error").stderr
    summary = [Path("out.html"), *Path("out_files").rglob("*.js")]
    assert regions_in(path.read_bytes() for path in summary) == {b"eu-west-2"}
    Path("out.html").unlink()  # so that the export has to sign links of its own
    cli("export", "out", "out.zip")
    with zipfile.ZipFile("out.zip") as archive:
        assert regions_in(map(archive.read, archive.namelist())) == {b"eu-west-2"}


def test_another_store_gets_each_file_whole_in_one_plain_request_over_https(new_site, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path("authority.pem")
    monkeypatch.setenv("AWS_CA_BUNDLE", os.path.abspath("authority.pem"))
    received = []

    def put(handler):
        received.append(
            (handler.path, str(handler.headers), handler.rfile.read(int(handler.headers["Content-Length"])))
        )
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")

    monkeypatch.setattr(web.Handler, "do_PUT", put, raising=False)
    Path("shard").write_bytes(shard := bytes(70_000_000))
    s3.upload(s3.client("s3", AwsOptions(endpoint_url=new_site(tls=context).url)), "shard", "s3://mine/shard.tar")
    ((path, headers, body),) = received
    assert (path, body == shard) == ("/mine/shard.tar", True)
    assert not re.search("(?i)trailer|aws-chunked|checksum", headers)
