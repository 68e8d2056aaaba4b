"""Sources that are not on the web: files on this disk, and objects in S3."""

import contextlib
import os
import re
import stat
from collections.abc import Iterator

from pdffleet import s3
from pdffleet.errors import Failure
from pdffleet.fetch import failures
from pdffleet.settings import Settings


def bring(source: str, scratch: str, settings: Settings) -> str:
    """The path of `source` on this disk: its own, or `scratch` for what had to be copied."""
    if not source.startswith("s3://"):
        check_file(source, settings.max_size)
        return source
    bucket, key = s3.split(source)
    with s3_failures():
        reply = s3.client("s3", settings).get_object(Bucket=bucket, Key=key)
        with contextlib.closing(reply["Body"]) as body, open(scratch, "wb") as file:
            if reply["ContentLength"] > settings.max_size:
                raise failures.too_large(settings.max_size)
            file.writelines(body.iter_chunks(256 * 1024))
    return scratch


def check_file(path: str, max_size: int) -> None:
    try:
        status = os.stat(path)
    except UnicodeError:
        raise Failure("not_found", "This machine's locale cannot spell the path; set PYTHONUTF8=1.") from None
    except OSError as error:
        if re.search(r"[/\\]www\.[\w.-]+[/\\]", path):
            raise Failure("not_found", "There is no such file; if this is a link, start it with https://.") from None
        raise Failure("not_found", f"{error.strerror}; a path is taken relative to the list's folder.") from None
    if not stat.S_ISREG(status.st_mode):  # reading a pipe or a device might never end
        raise Failure("not_found", "This is a folder or a device, not a file; a folder of PDFs can be given as INPUT.")
    if not os.access(path, os.R_OK):
        raise Failure("not_found", "The file may not be read; check its permissions.")
    if status.st_size > max_size:
        raise failures.too_large(max_size)


@contextlib.contextmanager
def s3_failures() -> Iterator[None]:
    """What S3 says about a source costs that line, not the job."""
    from botocore import exceptions

    try:
        yield
    except exceptions.ClientError as error:
        status, code = error.response["ResponseMetadata"]["HTTPStatusCode"], error.response["Error"].get("Code")
        if status == 404:
            raise Failure("not_found", "S3 has no such bucket or key.") from None
        message = f"S3 answered {status} ({code}); check that your AWS credentials may read this object."
        raise Failure("http_error", message, may_pass=status >= 500) from None
    except exceptions.ParamValidationError:
        raise Failure("bad_line", "An S3 source reads s3://bucket/key.") from None
    except exceptions.NoCredentialsError:
        raise Failure("connection", "An s3:// source needs AWS credentials; run `aws configure`, then retry.") from None
    except exceptions.BotoCoreError as error:
        raise Failure("connection", f"S3 could not be read ({error}); retry later.", True, "silent") from None
