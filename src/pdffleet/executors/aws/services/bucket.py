"""S3. Keys are relative to the cluster's prefix."""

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


class Bucket:
    def __init__(self, client: Any, name: str, prefix: str = "") -> None:
        self.client = client
        self.name = name
        self._prefix = prefix
        self._clock_error = 0.0

    def now(self) -> float:
        """S3's time, since a laptop's clock may be minutes out."""
        return time.time() + self._clock_error

    def address(self, key: str) -> str:
        return f"s3://{self.name}/{self._prefix}{key}"

    def read(self, key: str) -> bytes | None:
        return self.read_versioned(key)[0]

    def read_versioned(self, key: str) -> tuple[bytes | None, str | None]:
        """The object and its ETag."""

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
        """Only over the version `etag`, or with None only where there is no object.

        False means read again: someone else wrote, or we did and the reply was lost.
        """
        with ignoring("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey"):
            self.client.put_object(Body=body, **self._at(key), **({"IfMatch": etag} if etag else {"IfNoneMatch": "*"}))
            return True
        return False

    def write_first(self, key: str, body: bytes) -> bool:
        """Returns whether the object is ours: there was none, or it has these very bytes."""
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
        """Private, encrypted and self-cleaning. The tags come last, and so say that all of that is in place."""
        client, region = self.client, self.client.meta.region_name
        place = {} if region == "us-east-1" else {"CreateBucketConfiguration": {"LocationConstraint": region}}
        blocks = ("BlockPublicAcls", "IgnorePublicAcls", "BlockPublicPolicy", "RestrictPublicBuckets")
        encryption = {"Rules": [{"ApplyServerSideEncryptionByDefault": {"SSEAlgorithm": "AES256"}}]}
        expiry = {"Status": "Enabled", "Expiration": {"Days": KEPT_DAYS}}
        rules = [{"ID": name, "Filter": {"Prefix": f"{name}/"}, **expiry} for name in ("jobs", "logs", "code")]
        for call, arguments in (
            (client.create_bucket, place),
            (client.put_public_access_block, {"PublicAccessBlockConfiguration": dict.fromkeys(blocks, True)}),
            (client.put_bucket_encryption, {"ServerSideEncryptionConfiguration": encryption}),
            (client.put_bucket_lifecycle_configuration, {"LifecycleConfiguration": {"Rules": rules}}),
            (client.put_bucket_tagging, {"Tagging": {"TagSet": [{"Key": k, "Value": v} for k, v in tags.items()]}}),
        ):
            with ignoring("BucketAlreadyOwnedByYou"):  # another client may be at the same step
                retrying(has_code("OperationAborted", "NoSuchBucket"), 15)(call, Bucket=self.name, **arguments)

    def remove(self) -> None:
        self.client.delete_bucket(Bucket=self.name)

    def _listed(self, query: str, prefix: str, **more: str) -> Iterator[str]:
        listing = self.client.get_paginator("list_objects_v2")
        return filter(None, listing.paginate(Bucket=self.name, Prefix=self._prefix + prefix, **more).search(query))

    def _at(self, key: str) -> dict[str, str]:
        return {"Bucket": self.name, "Key": self._prefix + key}
