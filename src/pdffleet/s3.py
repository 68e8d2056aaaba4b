"""How every part of pdffleet gets a boto3 client, and reads an s3:// address."""

import functools
import threading
from typing import Any

from pdffleet.errors import UsageError
from pdffleet.settings import Settings

_sessions_are_not_thread_safe = threading.Lock()


def client(service: str, settings: Settings) -> Any:
    with _sessions_are_not_thread_safe:
        return _client(service, settings.profile, settings.region, settings.endpoint_url)


def split(address: str) -> tuple[str, str]:
    """The bucket and the key."""
    bucket, _, key = address.removeprefix("s3://").partition("/")
    return bucket, key


@functools.cache
def _session(profile: str | None) -> Any:
    import boto3  # slow to import, and most jobs never need it

    return boto3.Session(profile_name=profile)


@functools.cache
def _client(service: str, profile: str | None, region: str | None, endpoint: str | None) -> Any:
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError

    config = Config(
        retries={"mode": "standard", "max_attempts": 6},
        connect_timeout=5,
        read_timeout=30,
        max_pool_connections=64,
        signature_version="s3v4" if service == "s3" else None,
    )
    try:
        session = _session(profile)
        region = region or session.region_name or "us-east-1"
        return session.client(service, region_name=region, endpoint_url=endpoint, config=config)
    except (BotoCoreError, ValueError) as error:
        raise UsageError(f"{error}. Check --profile, --region and --endpoint-url.") from None
