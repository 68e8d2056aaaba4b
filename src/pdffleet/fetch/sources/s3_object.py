"""A PDF in S3."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from pdffleet import s3
from pdffleet.errors import Failure
from pdffleet.fetch import diagnose, sniff
from pdffleet.fetch.sources.source import NotModified, Reach, Source
from pdffleet.model.conversion import PdfFile
from pdffleet.options.parts import AwsOptions, FetchOptions

_NO_SUCH_KEY = "S3 has no such bucket or key; a prefix can be given as INPUT, and ends in a slash."
_FORM = "An S3 source reads s3://bucket/key."


class S3Object(Source):
    reach = Reach.WITH_CREDENTIALS

    @staticmethod
    def locate(given: str, base: str) -> tuple[str, str]:
        if not (found := re.fullmatch(r"...//([\w.-]+)/(.+)", given)):
            raise Failure("bad_line", _FORM)
        return f"{s3.SCHEME}{found[1]}/{found[2]}", s3.SCHEME + found[1]

    @staticmethod
    def inspect(address: str, options: FetchOptions, aws: AwsOptions) -> str:
        bucket, key = s3.split(address)
        with as_failure():
            return _checked(s3.client("s3", aws).head_object(Bucket=bucket, Key=key), options)

    def fetch(self) -> PdfFile:
        options, unwanted = self.place.options, self.task.unwanted_validator
        if unwanted and self.inspect(self.task.source, options, self.place.aws) == unwanted:
            self.contact.sign = "answered"
            raise NotModified

        def check(reply: dict[str, Any]) -> None:
            self.validator = _checked(reply, options)

        with as_failure():
            found = s3.download(s3.client("s3", self.place.aws), self.task.source, self.path, check=check)
        self.contact.sign = "answered"
        if not found:
            raise Failure("not_found", _NO_SUCH_KEY)
        return sniff.as_pdf(self.path)


def _checked(reply: dict[str, Any], options: FetchOptions) -> str:
    """Checks the object's size, and returns its validator."""
    if reply["ContentLength"] > options.max_size:
        raise diagnose.too_large(options.max_size)
    return validator_of(reply["ContentLength"], reply)


def validator_of(size: int, reply: dict[str, Any]) -> str:
    """An object's time is only to the second, so the ETag goes with it."""
    return f"{size} {reply.get('LastModified')} {reply.get('ETag')}"


@contextlib.contextmanager
def as_failure(deed: str = "read this object") -> Iterator[None]:
    """What S3 says about a source costs that line, not the job."""
    from botocore import exceptions

    try:
        yield
    except exceptions.ClientError as error:
        status, code = s3.status_of(error), error.response["Error"].get("Code")
        if status == 404:
            raise Failure("not_found", _NO_SUCH_KEY) from None
        message = f"S3 answered {status} ({code}); check that your AWS credentials may {deed}."
        raise Failure("http_error", message, retryable=status >= 500) from None
    except exceptions.ParamValidationError:
        raise Failure("bad_line", _FORM) from None
    except exceptions.NoCredentialsError:
        raise Failure("connection", "An s3:// source needs AWS credentials; run `aws configure`, then retry.") from None
    except exceptions.BotoCoreError as error:
        raise Failure("connection", f"S3 could not be read ({error}); retry later.", True, "unreachable") from None
