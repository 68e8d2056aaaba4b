"""S3 access for every part of pdffleet. boto3 is imported only when the first client is made."""

from pdffleet.s3.clients import check_credentials, client, source_client
from pdffleet.s3.links import look_up_region, signed_link
from pdffleet.s3.objects import SCHEME, copy, download, get, split, status_of, upload

__all__ = [
    "SCHEME",
    "check_credentials",
    "client",
    "copy",
    "download",
    "get",
    "look_up_region",
    "signed_link",
    "source_client",
    "split",
    "status_of",
    "upload",
]
