"""How every part of pdffleet gets a boto3 client, reads an s3:// address and moves a file."""

import contextlib
import functools
import os
import re
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from pdffleet.errors import UsageError
from pdffleet.options.parts import AwsOptions

SCHEME = "s3://"

Read = TypeVar("Read")

_AWS_HOST = re.compile(r"\.amazonaws\.com(\.cn)?/?$")
_CLUSTER_BUCKET = re.compile(r"pdffleet-.+-\d{12}-([a-z-]+-\d+)")
_CHUNK = 256 * 1024
_IN_PARTS_FROM = 64 * 1024 * 1024  # each part is a request that is paid for
_sessions_are_not_thread_safe = threading.Lock()
_bucket_regions: dict[str, str] = {}


def client(service: str, options: AwsOptions, *, region: str | None = None, addressing_style: str = "auto") -> Any:
    region = region or options.region or os.environ.get("AWS_REGION")  # every AWS tool reads that but boto3
    environment = frozenset((name, os.environ[name]) for name in os.environ if name.startswith("AWS_"))
    with _sessions_are_not_thread_safe:
        from botocore.exceptions import BotoCoreError

        try:
            session = _session(options.profile, environment)
            return _client(session, service, region, options.endpoint_url, addressing_style)
        except (BotoCoreError, ValueError) as error:
            raise UsageError(f"{error}. Check --profile, --region and --endpoint-url.") from None


def signed_link(address: str, seconds: int, options: AwsOptions) -> str:
    """Signs a link for the bucket's own region. boto3 would pick S3's global host, which serves no new bucket there."""
    bucket, key = split(address)
    signer = client("s3", options)
    if _AWS_HOST.search(signer.meta.endpoint_url):
        named = _CLUSTER_BUCKET.fullmatch(bucket)
        region = named[1] if named else _bucket_regions.get(bucket, signer.meta.region_name)
        style = "path" if "." in bucket else "virtual"  # no certificate covers a dotted name
        signer = client("s3", options, region=region, addressing_style=style)
    return str(signer.generate_presigned_url("get_object", {"Bucket": bucket, "Key": key}, ExpiresIn=seconds))


def note_region(bucket: str, reply: dict[str, Any]) -> None:
    """Notes a bucket's region from the reply to a HEAD request, which names it even to a caller who is refused."""
    if region := reply["ResponseMetadata"]["HTTPHeaders"].get("x-amz-bucket-region"):
        _bucket_regions[bucket] = region


def status_of(error: Any) -> int:
    """Returns the HTTP status of boto3's ClientError."""
    return int(error.response["ResponseMetadata"]["HTTPStatusCode"])


def split(address: str) -> tuple[str, str]:
    """Returns the bucket and the key."""
    bucket, _, key = address.removeprefix(SCHEME).partition("/")
    return bucket, key


def upload(s3: Any, path: str, address: str, **headers: object) -> None:
    with open(path, "rb") as file:
        s3.upload_fileobj(file, *split(address), headers, Config=_transfers())


def download(
    s3: Any, address: str, path: str, *, check: Callable[[dict[str, Any]], object] = lambda _: None, **part: str
) -> bool:
    """Returns whether there is such an object. A managed transfer would cost a second request for each file."""

    def save(reply: dict[str, Any]) -> bool:
        with contextlib.closing(reply["Body"]) as body, open(path, "wb") as file:
            check(reply)
            file.writelines(body.iter_chunks(_CHUNK))
        return True

    return bool(get(s3, address, save, **part))


def get(s3: Any, address: str, read: Callable[[dict[str, Any]], Read], **part: str) -> Read | None:
    """Reads an object, or returns None if there is none. boto3 retries a request, but not a body that breaks off."""
    from botocore.exceptions import IncompleteReadError, ReadTimeoutError, ResponseStreamingError
    from tenacity import Retrying, retry_if_exception_type, stop_after_attempt

    bucket, key = split(address)
    broke_off = retry_if_exception_type((IncompleteReadError, ReadTimeoutError, ResponseStreamingError))
    retrying = Retrying(retry=broke_off, stop=stop_after_attempt(5), reraise=True)
    try:
        return retrying(lambda: read(s3.get_object(Bucket=bucket, Key=key, **part)))
    except s3.exceptions.NoSuchKey:
        return None


def copy(s3: Any, source: str, address: str, **headers: object) -> None:
    bucket, key = split(source)
    without_tags = {"TaggingDirective": "REPLACE"}  # copying them takes two more rights
    s3.copy({"Bucket": bucket, "Key": key}, *split(address), headers | without_tags, Config=_transfers())


@functools.cache
def _transfers() -> Any:
    from boto3.s3.transfer import TransferConfig

    sizes = {"multipart_threshold": _IN_PARTS_FROM, "multipart_chunksize": _IN_PARTS_FROM}
    return TransferConfig(**sizes, use_threads=False, preferred_transfer_client="classic")  # callers have threads


@functools.cache
def _session(profile: str | None, environment: frozenset[tuple[str, str]]) -> Any:
    """The environment is part of the cache's key, as a program may change its account or endpoint between jobs."""
    import boto3  # slow to import, and most jobs never need it

    return boto3.Session(profile_name=profile)


@functools.cache
def _client(session: Any, service: str, region: str | None, endpoint: str | None, style: str) -> Any:
    from botocore.config import Config

    config = Config(
        retries={"mode": "standard", "max_attempts": 6},
        connect_timeout=5,
        read_timeout=30,
        max_pool_connections=64,
        signature_version="s3v4" if service == "s3" else None,
        s3=None if style == "auto" else {"addressing_style": style},
    )
    region = region or session.region_name or "us-east-1"
    return session.client(service, region_name=region, endpoint_url=endpoint, config=config)
