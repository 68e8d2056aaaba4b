"""Builds the summary's links, which may lead only to the web or to the job's own files."""

import re
from datetime import UTC, datetime, timedelta
from urllib.parse import quote, unquote, urlsplit

from pdffleet import s3
from pdffleet.options.parts import WEEK, AwsOptions
from pdffleet.store.sinks.contract import is_remote, without_member
from pdffleet.store.storage import s3_errors

_WEB = re.compile(r"(?i)(https?|ftp)://")
_NEEDS_NO_QUOTING = re.compile(r"[A-Za-z0-9_./-]*")


class Links:
    def __init__(self, aws: AwsOptions) -> None:
        self.expiry: datetime | None = None  # of the signed links, once there is one
        self.origins: set[str] = set()  # that they lead to
        self._aws = aws

    @staticmethod
    def to_source(url: str) -> str | None:
        if not _WEB.match(url):
            return None
        return re.sub(r"(?<=//)\*\*\*@", "", url) if "*" in url else url

    def to_output(self, path: str) -> str:
        """Returns the link to an output, signed if it is in S3. A packed output's link is its shard's, plus #MEMBER."""
        if _NEEDS_NO_QUOTING.fullmatch(path):
            return path
        file = without_member(path)
        return (self._signed(file) if is_remote(file) else quote(file)) + path[len(file) :]

    def _signed(self, address: str) -> str:
        self.expiry = self.expiry or datetime.now(UTC) + timedelta(seconds=WEEK)
        with s3_errors(address):
            link = s3.signed_link(address, WEEK, self._aws)
        self.origins.add("{0.scheme}://{0.netloc}".format(urlsplit(link)))
        return link


def name_of(link: str) -> str:
    """Returns the name of the output that a link leads to."""
    file, mark, member = link.partition("#")
    return unquote(file.partition("?")[0].rpartition("/")[2]) + mark + member
