"""Checks which of a job's files and S3 objects still exist."""

import functools
import os
import re
from http import HTTPStatus
from pathlib import Path

from pdffleet import s3
from pdffleet.options.parts import AwsOptions
from pdffleet.store.sinks.contract import is_remote

GONE = -1  # the size reported for a missing file
_PAGE_FOLDER = re.compile(r"/\d+-[0-9a-f]{8}-\d+$")  # a folder of page images, which is listed with its parent


class Inventory:
    """Looks up file sizes. S3 is listed a folder at a time, so ask for names in sorted order."""

    def __init__(self, root: Path, aws: AwsOptions) -> None:
        self._root = os.fspath(root)
        self._aws = aws
        self._unlistable_buckets: set[str] = set()
        self._listing = functools.lru_cache(maxsize=16)(self._list)
        self._local_size = functools.lru_cache(maxsize=16)(self._stat)  # a shard is looked up once for each member

    def size_of(self, name: str) -> int | None:
        """Returns a file's size, GONE if it is missing, or None if its bucket cannot be listed."""
        if not is_remote(name):
            return self._local_size(name)
        bucket, key = s3.split(name)
        folder = _PAGE_FOLDER.sub("", key.rpartition("/")[0])
        if bucket in self._unlistable_buckets or (sizes := self._listing(bucket, folder)) is None:
            return None
        return sizes.get(key, GONE)

    def _stat(self, name: str) -> int:
        try:
            return os.stat(os.path.join(self._root, name)).st_size
        except OSError:
            return GONE

    def _list(self, bucket: str, folder: str) -> dict[str, int] | None:
        from botocore.exceptions import BotoCoreError, ClientError

        paginator = s3.client("s3", self._aws).get_paginator("list_objects_v2")
        try:
            pages = paginator.paginate(Bucket=bucket, Prefix=f"{folder}/")
            return {entry["Key"]: entry["Size"] for page in pages for entry in page.get("Contents", ())}
        except (BotoCoreError, ClientError) as error:
            if isinstance(error, ClientError) and s3.status_of(error) == HTTPStatus.NOT_FOUND:
                return {}
            self._unlistable_buckets.add(bucket)  # listing is denied, or S3 is unreachable
            return None
