"""A wrapper for the cluster's S3 bucket. Keys are relative to the cluster's prefix."""

import itertools
import time
from collections.abc import Iterable, Iterator
from email.utils import parsedate_to_datetime
from typing import Any

from pdffleet import s3
from pdffleet.errors import RunError
from pdffleet.executors.aws.services.remedies import has_code, ignoring, retrying

KEPT_DAYS = 30
_TRIES = 5
_EXPIRY_RULES = [
    {"ID": name, "Filter": {"Prefix": f"{name}/"}, "Status": "Enabled", "Expiration": {"Days": KEPT_DAYS}}
    for name in ("jobs", "logs", "code")
]
_ABORT_RULE = {
    "ID": "unfinished-uploads",
    "Filter": {"Prefix": ""},
    "Status": "Enabled",
    "AbortIncompleteMultipartUpload": {"DaysAfterInitiation": 1},
}
_ABORT_RULE_TAG = {"pdffleet:unfinished-uploads": "expire"}  # every job reads the tags, so this saves a request


class Bucket:
    def __init__(self, client: Any, name: str, prefix: str = "") -> None:
        self.client = client
        self.name = name
        self._prefix = prefix
        self._clock_error = 0.0

    def now(self) -> float:
        """Returns the time by S3's clock, since a laptop's clock may be wrong by minutes."""
        return time.time() + self._clock_error

    def address(self, key: str) -> str:
        return f"s3://{self.name}/{self._prefix}{key}"

    def read(self, key: str) -> bytes | None:
        return self.read_versioned(key)[0]

    def read_versioned(self, key: str) -> tuple[bytes | None, str | None]:
        """Returns the object and its ETag, or two Nones if there is no such object."""

        def read(reply: dict[str, Any]) -> tuple[bytes, str]:
            if date := reply["ResponseMetadata"]["HTTPHeaders"].get("date"):
                difference = parsedate_to_datetime(date).timestamp() - time.time()
                self._clock_error = difference if abs(difference) > 3 else 0.0
            return reply["Body"].read(), reply["ETag"]

        return s3.get(self.client, self.address(key), read) or (None, None)

    def download(self, key: str, path: str, **part: Any) -> bool:
        return s3.download(self.client, self.address(key), path, **part)

    def upload(self, path: str, key: str) -> None:
        s3.upload(self.client, path, self.address(key))

    def write(self, key: str, body: bytes) -> None:
        self.client.put_object(Body=body, **self._at(key))

    def write_if(self, key: str, body: bytes, etag: str | None) -> bool:
        """Writes the object only if its version is `etag`, or with None if there is none. Returns whether it did.

        After False, read the object again: either someone else wrote it, or we did and the reply was lost.
        """
        with ignoring("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey"):
            self.client.put_object(Body=body, **self._at(key), **({"IfMatch": etag} if etag else {"IfNoneMatch": "*"}))
            return True
        return False

    def write_first(self, key: str, body: bytes) -> bool:
        """Writes the object unless it exists. Returns whether it now holds these bytes, as after a lost reply too."""
        while not self.write_if(key, body, None):
            if (there := self.read(key)) is not None:
                return there == body
        return True

    def keys(self, prefix: str = "") -> Iterator[str]:
        return (key.removeprefix(self._prefix) for key in self._listed("Contents[].Key", prefix))

    def folders(self, prefix: str) -> Iterator[str]:
        return (folder.split("/")[-2] for folder in self._listed("CommonPrefixes[].Prefix", prefix, Delimiter="/"))

    def delete(self, keys: Iterable[str]) -> None:
        stream = iter(keys)
        while batch := [{"Key": self._prefix + key} for key in itertools.islice(stream, 1000)]:
            for _ in range(_TRIES):
                reply = self.client.delete_objects(Bucket=self.name, Delete={"Objects": batch, "Quiet": True})
                if not (errors := reply.get("Errors")):
                    break
                batch = [{"Key": error["Key"]} for error in errors]
            else:
                key, code = errors[0]["Key"], errors[0]["Code"]
                raise RunError(f"S3 did not delete {key} ({code}). See `pdffleet aws policy`.")

    def abort_uploads(self, prefix: str) -> bool:
        """Aborts unfinished multipart uploads, which are billed but not listed. Returns whether S3 allowed it."""
        with ignoring("AccessDenied", "NotImplemented"):
            for upload in self._listed("Uploads", prefix, "list_multipart_uploads"):
                with ignoring("NoSuchUpload"):
                    self.client.abort_multipart_upload(Bucket=self.name, Key=upload["Key"], UploadId=upload["UploadId"])
            return True
        return False

    def exists(self, owner: str | None = None) -> bool:
        with ignoring("404", "NoSuchBucket"):
            self.client.head_bucket(Bucket=self.name, **({"ExpectedBucketOwner": owner} if owner else {}))
            return True
        return False

    def tags(self) -> dict[str, str]:
        with ignoring("NoSuchTagSet", "NoSuchBucket"):
            return {tag["Key"]: tag["Value"] for tag in self.client.get_bucket_tagging(Bucket=self.name)["TagSet"]}
        return {}

    def create(self, tags: dict[str, str]) -> None:
        """Creates a private, encrypted bucket with expiry rules. The tags come last, to show that it is complete."""
        client, region = self.client, self.client.meta.region_name
        place = {} if region == "us-east-1" else {"CreateBucketConfiguration": {"LocationConstraint": region}}
        blocks = ("BlockPublicAcls", "IgnorePublicAcls", "BlockPublicPolicy", "RestrictPublicBuckets")
        encryption = {"Rules": [{"ApplyServerSideEncryptionByDefault": {"SSEAlgorithm": "AES256"}}]}
        with ignoring("BucketAlreadyOwnedByYou"):
            self._set(client.create_bucket, **place)
        self._set(client.put_public_access_block, PublicAccessBlockConfiguration=dict.fromkeys(blocks, True))
        self._set(client.put_bucket_encryption, ServerSideEncryptionConfiguration=encryption)
        self._set_rules_and_tags(_EXPIRY_RULES, tags)

    def ensure_abort_rule(self, tags: dict[str, str]) -> None:
        """Adds the rule that aborts unfinished uploads to a bucket that an earlier release created.

        S3 can only replace all rules at once, and the owner may have changed them. So this raises if they cannot be
        read.
        """
        if _ABORT_RULE_TAG.items() <= tags.items():
            return
        rules = []
        with ignoring("NoSuchLifecycleConfiguration"):
            rules = self.client.get_bucket_lifecycle_configuration(Bucket=self.name)["Rules"]
        self._set_rules_and_tags([rule for rule in rules if rule.get("ID") != _ABORT_RULE["ID"]], tags)

    def remove(self) -> None:
        self.client.delete_bucket(Bucket=self.name)

    def _set_rules_and_tags(self, other_rules: Iterable[object], tags: dict[str, str]) -> None:
        rules = {"Rules": [*other_rules, _ABORT_RULE]}
        self._set(self.client.put_bucket_lifecycle_configuration, LifecycleConfiguration=rules)
        tagging = [{"Key": key, "Value": value} for key, value in (tags | _ABORT_RULE_TAG).items()]
        self._set(self.client.put_bucket_tagging, Tagging={"TagSet": tagging})

    def _set(self, call: Any, **arguments: object) -> None:
        """Makes a call on the bucket, retrying while the bucket is new or another client is changing it."""
        retrying(has_code("OperationAborted", "NoSuchBucket"), 15)(call, Bucket=self.name, **arguments)

    def _listed(self, query: str, prefix: str, call: str = "list_objects_v2", **more: str) -> Iterator[Any]:
        listing = self.client.get_paginator(call)
        return filter(None, listing.paginate(Bucket=self.name, Prefix=self._prefix + prefix, **more).search(query))

    def _at(self, key: str) -> dict[str, str]:
        return {"Bucket": self.name, "Key": self._prefix + key}
