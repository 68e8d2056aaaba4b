"""Signs links to objects. A link works only if it is signed for the region of its bucket."""

import re
from http import HTTPStatus

from pdffleet.options.parts import AwsOptions
from pdffleet.s3.clients import client, is_aws
from pdffleet.s3.objects import split, status_of

_CLUSTER_BUCKET = re.compile(r"pdffleet-.+-\d{12}-([a-z-]+-\d+)")
_regions: dict[tuple[str, str], str | None] = {}  # by endpoint and bucket


def signed_link(address: str, seconds: int, options: AwsOptions) -> str:
    (bucket, key), usual = split(address), client("s3", options)
    # On AWS, boto3 would pick the global host, which does not serve new buckets. A bucket name with a dot needs the
    # path style, since no certificate covers it.
    style = ("path" if "." in bucket else "virtual") if is_aws(usual) else "auto"
    region = _region_of(usual.meta.endpoint_url, bucket, options)
    signer = client("s3", options, region=region, addressing_style=style)
    return str(signer.generate_presigned_url("get_object", {"Bucket": bucket, "Key": key}, ExpiresIn=seconds))


def look_up_region(bucket: str, options: AwsOptions) -> bool:
    """Returns whether the bucket exists, and caches its region, which S3 names even to a caller that it refuses."""
    s3, exists = client("s3", options), True
    try:
        reply = s3.head_bucket(Bucket=bucket)
    except s3.exceptions.ClientError as error:
        if status_of(error) not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
            raise
        reply, exists = error.response, status_of(error) == HTTPStatus.FORBIDDEN
    _regions[s3.meta.endpoint_url, bucket] = reply["ResponseMetadata"]["HTTPHeaders"].get("x-amz-bucket-region")
    return exists


def _region_of(endpoint: str, bucket: str, options: AwsOptions) -> str | None:
    """Returns the bucket's region, or None if S3 cannot be reached, which means the options' own region."""
    from botocore.exceptions import ConnectionError, HTTPClientError

    if named := _CLUSTER_BUCKET.fullmatch(bucket):
        return named[1]
    place = endpoint, bucket
    if place not in _regions:
        try:
            look_up_region(bucket, options)
        except (ConnectionError, HTTPClientError):
            _regions[place] = None
    return _regions[place]
