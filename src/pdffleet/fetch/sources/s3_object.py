"""A PDF in S3."""

import contextlib
import re
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

from pdffleet import s3
from pdffleet.errors import Failure
from pdffleet.fetch import decoding, diagnose, sniff
from pdffleet.fetch.http.body import WRITE_BUFFER, Body, UnwantedBody
from pdffleet.fetch.sources.source import NotModified, Reach, Source
from pdffleet.model.conversion import PdfFile
from pdffleet.options.parts import AwsOptions, FetchOptions

_NO_SUCH_KEY = "S3 has no such bucket or key; a prefix can be given as INPUT, and ends in a slash."
_FORM = "An S3 source must have the form s3://bucket/key."
_NO_CREDENTIALS = (
    "No AWS credentials were found. For a public bucket, add --no-sign-request; "
    "for another, run `aws login` or `aws configure`, and try again."
)
_ARCHIVED = (
    "The object is archived in Glacier, or in an archive tier of Intelligent-Tiering; "
    "restore it (`aws s3api restore-object`), and when that is done, retry with --only http_error."
)


class S3Object(Source):
    reach = Reach.WITH_CREDENTIALS

    @staticmethod
    def locate(given: str, base: str) -> tuple[str, str]:
        if not (found := re.fullmatch(r"...//([\w.-]+)/(.+)", given)):
            raise Failure("bad_line", _FORM)
        return f"{s3.SCHEME}{found[1]}/{found[2]}", s3.SCHEME + found[1]

    @staticmethod
    def inspect(address: str, options: FetchOptions, aws: AwsOptions) -> str:
        return _checked(head(address, aws), options)

    def fetch(self) -> PdfFile:
        address, options, aws = self.task.source, self.place.options, self.place.aws
        self.contact.sign = "answered"  # overridden by the sign of any failure to reach S3
        if (unwanted := self.task.unwanted_validator) and self.inspect(address, options, aws) == unwanted:
            raise NotModified
        pdf, self.validator = download(address, self.path, options, aws)
        return pdf


def head(address: str, aws: AwsOptions) -> dict[str, Any]:
    """Returns an object's headers. A refused HEAD request gives no reason, so a GET is then sent to learn it."""
    client, (bucket, key) = s3.source_client(aws), s3.split(address)
    with as_failure(address, aws):
        try:
            return dict(client.head_object(Bucket=bucket, Key=key))
        except client.exceptions.ClientError as error:
            if s3.status_of(error) not in (HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN):
                raise
        (reply := client.get_object(Bucket=bucket, Key=key))["Body"].close()
        return dict(reply)


def download(address: str, path: str, options: FetchOptions, aws: AwsOptions) -> tuple[PdfFile, str]:
    """Writes the object's PDF to `path`, and returns it with the object's validator."""

    def save(reply: dict[str, Any]) -> tuple[Body, str]:
        body = Body(path, options.max_size)  # S3 sends an object as stored, so Body has to decompress it
        body.decoder.hint = decoding.hint_in(reply.get("ContentEncoding", "").encode())
        with contextlib.closing(reply["Body"]) as stream:
            validator = _checked(reply, options)
            with contextlib.suppress(UnwantedBody), contextlib.closing(body):
                for chunk in stream.iter_chunks(WRITE_BUFFER):
                    body.write(chunk)
        return body, validator

    with as_failure(address, aws):
        if not (saved := s3.get(s3.source_client(aws), address, save)):
            raise Failure("not_found", _NO_SUCH_KEY)
    body, validator = saved
    if (start := sniff.pdf_start(body.head)) is None and (body.head or not body.cut_short):
        raise sniff.not_a_pdf(body.head)
    if start is None or body.cut_short:
        raise Failure("truncated", "The object holds only a part of this file: its compressed data ends early.")
    return PdfFile(path, body.size, start), validator


def _checked(reply: dict[str, Any], options: FetchOptions) -> str:
    """Checks the object's size, and returns its validator."""
    size = reply.get("ContentLength", 0)  # absent if the store decompresses the object while sending it
    if size > options.max_size:
        raise diagnose.too_large(options.max_size)
    return validator_of(size, reply)


def validator_of(size: int, reply: dict[str, Any]) -> str:
    """Returns an object's validator. It includes the ETag, because the time is only precise to the second."""
    return f"{size} {reply.get('LastModified')} {reply.get('ETag')}"


@contextlib.contextmanager
def as_failure(address: str, aws: AwsOptions, action: str = "read this object") -> Iterator[None]:
    """Converts S3 errors into a `Failure` of the line. Expired or invalid credentials stop the whole job instead."""
    from botocore import exceptions

    try:
        yield
    except exceptions.ParamValidationError:
        raise Failure("bad_line", _FORM) from None
    except exceptions.NoCredentialsError:
        raise Failure("connection", _NO_CREDENTIALS, retryable=True) from None
    except exceptions.ClientError as error:
        s3.check_credentials(error, address, s3.source_client(aws))
        raise _refusal(s3.status_of(error), error.response["Error"].get("Code"), aws, action) from None
    except exceptions.BotoCoreError as error:
        s3.check_credentials(error, address)
        raise Failure("connection", f"S3 could not be read ({error}); retry later.", True, "unreachable") from None


def _refusal(status: int, code: str | None, aws: AwsOptions, action: str) -> Failure:
    if status == HTTPStatus.NOT_FOUND:
        return Failure("not_found", _NO_SUCH_KEY)
    if code == "InvalidObjectState":
        return Failure("http_error", _ARCHIVED)
    answer = f"S3 answered {status} ({code})"
    if status >= 500 or status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS):
        return Failure("http_error", f"{answer}; retry later.", retryable=True)
    if aws.no_sign_request:
        return Failure("http_error", f"{answer} to a request without credentials; to use yours, add --sign-request.")
    others = "" if aws.requester_pays else " An open bucket may need --requester-pays or --no-sign-request."
    return Failure("http_error", f"{answer}; check that your AWS credentials may {action}.{others}")
