"""Notices when outputs that --keep-in-s3 left in a cluster's bucket have expired, or gone with the bucket."""

import functools
import re
import time
from collections import Counter

from pdffleet import s3
from pdffleet.options.parts import AwsOptions

_KEPT = re.compile(r"(s3://.+/jobs/\d{8}-\d{6}-\w+/out/)files/\d+/\d+/")  # a cloud job's prefix, and a folder in it
_FOLDERS_TO_TRUST = 100  # a job whose first folders are whole and young is not listed to its end
_YOUNG_SECONDS = 25 * 24 * 3600


class KeptOutputs:
    """One listing answers for the outputs of 500 sources."""

    def __init__(self, aws: AwsOptions) -> None:
        self.any_gone = False
        self._aws = aws
        self._young_folders: Counter[str] = Counter()
        self._listing = functools.lru_cache(maxsize=16)(self._list)

    def is_gone(self, name: str) -> bool:
        if not (found := _KEPT.match(name)):
            return False
        listing = self._listing(found[1], found[0])
        is_gone = listing is not None and s3.split(name)[1] not in listing
        self.any_gone |= is_gone
        return is_gone

    def _list(self, job: str, folder: str) -> set[str] | None:
        """None where it is taken on trust."""
        from botocore.exceptions import BotoCoreError, ClientError

        if not self.any_gone and self._young_folders[job] >= _FOLDERS_TO_TRUST:
            return None
        bucket, prefix = s3.split(folder)
        pages = s3.client("s3", self._aws).get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
        try:
            objects = [entry for page in pages for entry in page.get("Contents", ())]
        except ClientError as error:
            return set() if error.response["Error"]["Code"] == "NoSuchBucket" else None
        except BotoCoreError:
            self._young_folders[job] = _FOLDERS_TO_TRUST  # S3 is out of reach, and asking on would take long
            return None
        if all(time.time() - entry["LastModified"].timestamp() < _YOUNG_SECONDS for entry in objects):
            self._young_folders[job] += 1
        return {entry["Key"] for entry in objects}
