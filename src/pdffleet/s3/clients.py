"""Creates and caches boto3 clients."""

import functools
import os
import re
import threading
from typing import Any, Literal

from pdffleet.errors import CredentialsError, UsageError
from pdffleet.options.parts import AwsOptions
from pdffleet.s3.credentials import problem_with_credentials

_Access = Literal["signed", "unsigned", "requester_pays"]

_AWS_HOST = re.compile(r"\.amazonaws\.(com|com\.cn|eu)/?$")
_sessions_are_not_thread_safe = threading.Lock()


def client(
    service: str,
    options: AwsOptions,
    *,
    region: str | None = None,
    addressing_style: str = "auto",
    access: _Access = "signed",
) -> Any:
    region = region or options.region or os.environ.get("AWS_REGION")  # boto3 itself ignores AWS_REGION
    environment = frozenset((name, os.environ[name]) for name in os.environ if name.startswith("AWS_"))
    with _sessions_are_not_thread_safe:
        from botocore.exceptions import BotoCoreError

        try:
            session = _session(options.profile, environment)
            return _client(session, service, region, options.endpoint_url, addressing_style, access)
        except (BotoCoreError, ValueError) as error:
            check_credentials(error, "AWS")
            raise UsageError(f"{error}. Check --profile, --region and --endpoint-url.") from None


def source_client(options: AwsOptions) -> Any:
    """Returns the client that reads a list's sources. Only this one uses --no-sign-request and --requester-pays."""
    if options.no_sign_request:
        return client("s3", options, access="unsigned")
    return client("s3", options, access="requester_pays" if options.requester_pays else "signed")


def is_aws(s3: Any) -> bool:
    """Returns whether the client talks to AWS itself, and not to an S3-compatible store."""
    return bool(_AWS_HOST.search(s3.meta.endpoint_url))


def check_credentials(error: Exception, address: str, s3: Any = None) -> None:
    """Raises `CredentialsError` if the credentials caused the error of a request for `address`."""
    if problem := problem_with_credentials(error, s3):
        forget_credentials()
        raise CredentialsError(f"{address} cannot be reached. {problem} Finished work is kept.") from None


def forget_credentials() -> None:
    """Clears the cached clients, so that a long-running program picks up renewed credentials."""
    _session.cache_clear()
    _client.cache_clear()


@functools.cache
def _session(profile: str | None, environment: frozenset[tuple[str, str]]) -> Any:
    """Returns a cached session. `environment` is only a cache key: a program may change accounts between jobs."""
    import boto3  # slow to import, and most jobs never need it

    return boto3.Session(profile_name=profile)


@functools.cache
def _client(session: Any, service: str, region: str | None, endpoint: str | None, style: str, access: _Access) -> Any:
    from botocore import UNSIGNED
    from botocore.config import Config

    make = functools.partial(session.client, service, region or session.region_name or "us-east-1")
    config = Config(
        retries={"mode": "standard", "max_attempts": 6},
        connect_timeout=5,
        read_timeout=30,
        max_pool_connections=64,
        signature_version=UNSIGNED if access == "unsigned" else "s3v4" if service == "s3" else None,
        s3=None if style == "auto" else {"addressing_style": style},
    )
    made = make(endpoint_url=endpoint, config=config)
    if service == "s3" and made.meta.endpoint_url.lower().startswith("https:") and not is_aws(made):
        # Over HTTPS boto3 sends checksums as trailers, which some stores refuse and others save with the data.
        plain = Config(request_checksum_calculation="when_required", response_checksum_validation="when_required")
        made = make(endpoint_url=endpoint, config=config.merge(plain))
    if access != "unsigned" and (credentials := session.get_credentials()):
        made.meta.events.register("before-sign", functools.partial(_refresh, credentials))
    if access == "requester_pays":
        for operation in ("GetObject", "HeadObject", "ListObjectsV2"):
            made.meta.events.register(f"before-parameter-build.s3.{operation}", _agree_to_pay)
    return made


def _refresh(credentials: Any, **_: object) -> None:
    """Refreshes credentials before botocore does, since its errors would look like a bug or a refusal by S3."""
    from botocore.exceptions import ClientError, CredentialRetrievalError

    try:
        credentials.get_frozen_credentials()
    except (RuntimeError, ClientError) as error:  # the new credentials have expired too, or STS or SSO gives none
        raise CredentialRetrievalError(provider=credentials.method, error_msg=error) from None


def _agree_to_pay(params: dict[str, object], **_: object) -> None:
    params["RequestPayer"] = "requester"
