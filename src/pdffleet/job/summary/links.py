"""What may become a link in the summary: the web, and our own files."""

import re
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from pdffleet import s3
from pdffleet.settings import WEEK, Settings

_WEB = re.compile(r"(?i)(https?|ftp)://")


class Links:
    def __init__(self, settings: Settings) -> None:
        self.expiry: datetime | None = None  # of the signed links, once there is one
        self._settings = settings

    @staticmethod
    def to_source(url: str) -> str | None:
        if not _WEB.match(url):
            return None
        return re.sub(r"(?<=//)[^/]*:\*\*\*@", "", url) if "*" in url else url

    def to_output(self, path: str, up: str) -> str:
        if not path.startswith("s3://"):
            return up + quote(path)
        from pdffleet.engines.aws.services.problems import explained  # brings boto3, which is slow to import

        self.expiry = self.expiry or datetime.now(UTC) + timedelta(seconds=WEEK)
        bucket, key = s3.split(path)
        client = s3.client("s3", self._settings)
        with explained():
            return str(client.generate_presigned_url("get_object", {"Bucket": bucket, "Key": key}, ExpiresIn=WEEK))
