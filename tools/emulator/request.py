"""AWS requests and replies, parsed into the fields that fault rules and policies match on."""

import functools
import json
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlencode
from xml.sax.saxutils import escape

import boto3
from botocore.exceptions import UnknownRegionError

ACCOUNT = "123456789012"

_BUCKET_SETTINGS = {
    "tagging": "BucketTagging",
    "publicAccessBlock": "BucketPublicAccessBlock",
    "encryption": "EncryptionConfiguration",
    "lifecycle": "LifecycleConfiguration",
}


@dataclass
class Reply:
    status: int
    body: bytes
    headers: dict = field(default_factory=dict)


class Request:
    def __init__(self, method, path, headers, body):
        self.method, self.path, self.headers, self.body = method, path, headers, body
        scope = re.search(r"Credential=([^/]+)/\d+/([^/]+)/([^/]+)", headers.get("authorization") or unquote(path))
        self.key, self.region, self.service = scope.groups() if scope else ("", "us-east-1", "s3")
        self.is_json = "x-amz-target" in headers
        if self.is_json:
            self.operation, self.values = headers["x-amz-target"].rpartition(".")[2], json.loads(body or "{}")
        elif self.service == "s3":
            self.operation, self.values = self._s3_operation(), {}
        else:
            self.values = dict(parse_qsl(body.decode()))
            self.operation = self.values.get("Action", "")

    def changed(self, **values):
        merged = self.values | values
        return Request(
            self.method, self.path, self.headers, (json.dumps if self.is_json else urlencode)(merged).encode()
        )

    def arn(self, rest):
        return f"arn:{_partition(self.region)}:{rest}"

    def listed(self, pattern):
        return [value for name, value in self.values.items() if re.fullmatch(pattern, name)]

    def tags(self):
        return dict(zip(self.listed(r"TagSpec.*\.Key"), self.listed(r"TagSpec.*\.Value"), strict=True))

    def error(self, status, code, message=""):
        if self.is_json:
            return Reply(status, json.dumps({"__type": code, "message": message}).encode())
        error = f"<Error><Code>{code}</Code><Message>{escape(message)}</Message></Error>"
        wrapper = {"s3": "{}", "ec2": "<Response><Errors>{}</Errors></Response>"}
        return Reply(status, wrapper.get(self.service, "<ErrorResponse>{}</ErrorResponse>").format(error).encode())

    def _s3_operation(self):
        """Returns the name that IAM uses for this S3 operation."""
        path, _, query = self.path.partition("?")
        verb = {"HEAD": "Get", "POST": "Delete"}.get(self.method, self.method.title())
        if parts := dict(parse_qsl(query, keep_blank_values=True)).keys() & {"uploads", "uploadId"}:
            listing = "ListBucketMultipartUploads" if "uploads" in parts else "ListMultipartUploadParts"
            return {"DELETE": "AbortMultipartUpload", "GET": listing}.get(self.method, "PutObject")
        if path.strip("/").count("/") or query.startswith("delete"):
            return f"{verb}Object"
        if setting := _BUCKET_SETTINGS.get(query.partition("=")[0]):
            return verb + setting
        return {"Get": "ListBucket", "Put": "CreateBucket"}.get(verb, "DeleteBucket")


@functools.cache
def _partition(region):
    try:
        return boto3.Session().get_partition_for_region(region)
    except UnknownRegionError:
        return "aws"
