"""Finds out which of a job's files and objects are still there."""

import functools
import os
import re
from http import HTTPStatus
from pathlib import Path

from pdffleet import s3
from pdffleet.options.parts import AwsOptions
from pdffleet.store.sinks.contract import is_remote

GONE = -1  # in place of a size
_PAGE_FOLDER = re.compile(r"/\d+-[0-9a-f]{8}-\d+$")  # it is listed with the folder above


class Inventory:
    """In S3, one listing answers for a whole folder, so ask in the order of the names."""

    def __init__(self, root: Path, aws: AwsOptions) -> None:
        self._root = os.fspath(root)
        self._aws = aws
        self._closed_buckets: set[str] = set()
        self._listing = functools.lru_cache(maxsize=16)(self._list)
        self._local_size = functools.lru_cache(maxsize=16)(self._stat)  # a shard is asked about for each member

    def size_of(self, name: str) -> int | None:
        """Returns a file's size, or GONE. Returns None if S3 does not tell."""
        if not is_remote(name):
            return self._local_size(name)
        bucket, key = s3.split(name)
        folder = _PAGE_FOLDER.sub("", key.rpartition("/")[0])
        if bucket in self._closed_buckets or (sizes := self._listing(bucket, folder)) is None:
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
            self._closed_buckets.add(bucket)  # it may not be listed, or is out of reach
            return None
