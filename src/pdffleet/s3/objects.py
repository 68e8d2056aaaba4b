"""Reads s3:// addresses, and moves files to and from them.

boto3's managed uploads and copies lift the 5 GB limit. Downloads are plain GETs, since a managed one costs two
requests.
"""

import contextlib
import functools
from collections.abc import Callable
from typing import Any, TypeVar

SCHEME = "s3://"

Read = TypeVar("Read")

_CHUNK = 256 * 1024
# One request can upload this many bytes. Multipart uploads are avoided below it, since the parts of an interrupted one
# are billed until somebody aborts it.
_IN_PARTS_FROM = 5 * 10**9
_PART_SIZE = 64 * 1024 * 1024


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


def download(s3: Any, address: str, path: str, **part: str) -> bool:
    """Downloads an object, and returns whether it exists. A managed transfer would cost a second request."""

    def save(reply: dict[str, Any]) -> bool:
        with contextlib.closing(reply["Body"]) as body, open(path, "wb") as file:
            file.writelines(body.iter_chunks(_CHUNK))
        return True

    return bool(get(s3, address, save, **part))


def get(s3: Any, address: str, read: Callable[[dict[str, Any]], Read], **part: str) -> Read | None:
    """Returns `read` of the response, or None if there is no such object. Unlike boto3, it retries a broken body."""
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
    """Copies an object without its tags and annotations, each of which would need two more permissions."""
    from s3transfer.manager import TransferManager

    bucket, key = split(source)
    headers["TaggingDirective"] = "REPLACE"
    if "AnnotationDirective" in TransferManager.ALLOWED_COPY_ARGS:  # older releases of boto3 refuse it
        headers["AnnotationDirective"] = "EXCLUDE"
    s3.copy({"Bucket": bucket, "Key": key}, *split(address), headers, Config=_transfers())


@functools.cache
def _transfers() -> Any:
    from boto3.s3.transfer import TransferConfig

    sizes = {"multipart_threshold": _IN_PARTS_FROM, "multipart_chunksize": _PART_SIZE}
    return TransferConfig(**sizes, use_threads=False, preferred_transfer_client="classic")  # callers use threads
