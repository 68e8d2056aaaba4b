"""A wrapper for SQS's batch calls. A batch call can answer 200 and still have failed for some of its entries.

Messages are JSON, compressed, in base64. One that is too large for SQS is stored among its job's objects, and only its
key is sent.
"""

import base64
import secrets
import time
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from pdffleet.errors import RunError
from pdffleet.executors.aws.protocol import JOBS, JobKeys
from pdffleet.executors.aws.services.bucket import Bucket
from pdffleet.executors.aws.services.remedies import ignoring

BATCH = 10
_MOST_BYTES = 1_000_000  # for one message, and for all messages of a batch call; SQS's limit is 1 MiB
_LONGEST_POLL_SECONDS = 20
_TRIES = 8
_NO_QUEUE = ("QueueDoesNotExist", "AWS.SimpleQueueService.NonExistentQueue")


class Delivery(NamedTuple):
    receipt: str
    times: int  # how often the message has been received, including this time
    message: Any  # None if it cannot be decoded


class Queue:
    def __init__(self, client: Any, url: str, bucket: Bucket) -> None:
        self._client = client
        self._bucket = bucket
        self.url = url

    def send(self, messages: Sequence[object]) -> None:
        entries = [{"MessageBody": self._pack(message)} for message in messages]
        if failed := self._in_batches(self._client.send_message_batch, entries):
            raise RunError(f"SQS did not take a message ({failed[0]['Code']}).")

    def receive(self, kind: Any, most: int, visibility: float) -> list[Delivery]:
        reply = self._client.receive_message(
            QueueUrl=self.url,
            MaxNumberOfMessages=min(most, BATCH),
            VisibilityTimeout=round(visibility),
            WaitTimeSeconds=_LONGEST_POLL_SECONDS,
            MessageSystemAttributeNames=["ApproximateReceiveCount"],
        )
        return [
            Delivery(
                entry["ReceiptHandle"],
                int(entry["Attributes"]["ApproximateReceiveCount"]),
                self._unpack(entry["Body"], kind),
            )
            for entry in reply.get("Messages", ())
        ]

    def delete(self, receipts: Sequence[str]) -> None:
        """Deletes messages. Failures are ignored, since a message that comes again is a harmless duplicate."""
        self._in_batches(self._client.delete_message_batch, [{"ReceiptHandle": receipt} for receipt in receipts])

    def keep_hidden(self, receipts: Sequence[str], seconds: float) -> None:
        entries = [{"ReceiptHandle": receipt, "VisibilityTimeout": round(seconds)} for receipt in receipts]
        self._in_batches(self._client.change_message_visibility_batch, entries)

    def _pack(self, message: Any) -> str:
        """Returns a message's body. It is compressed as each 64 KiB is billed, and ASCII as SQS refuses some bytes."""
        body = base64.b64encode(zlib.compress(msgspec.json.encode(message), 1))
        if len(body) <= _MOST_BYTES:
            return body.decode()
        self._bucket.write(key := JobKeys(message.job).message(secrets.token_hex(8)), body)
        return key

    def _unpack(self, body: str, kind: Any) -> Any:
        packed = self._bucket.read(body) if body.startswith(JOBS) else body  # None once the job has been removed
        try:
            return msgspec.json.decode(zlib.decompress(base64.b64decode(packed or "")), type=kind)
        except (ValueError, zlib.error):
            return None

    def _in_batches(self, call: Any, entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Makes a batch call for the entries, with retries, and returns the failures that remain."""
        given_up = []
        for batch in _batches(entries):
            pending = {str(number): entry for number, entry in enumerate(batch)}
            for attempt in range(_TRIES):
                reply = call(QueueUrl=self.url, Entries=[{"Id": id, **entry} for id, entry in pending.items()])
                failed = reply.get("Failed", [])
                given_up += [failure for failure in failed if failure["SenderFault"] or attempt == _TRIES - 1]
                pending = {failure["Id"]: pending[failure["Id"]] for failure in failed if not failure["SenderFault"]}
                if not pending:
                    break
                time.sleep(0.01 * 2**attempt)
        return given_up


def find(client: Any, name: str) -> str | None:
    with ignoring(*_NO_QUEUE):
        return str(client.get_queue_url(QueueName=name)["QueueUrl"])
    return None


def create(client: Any, name: str, tags: dict[str, str]) -> str:
    return str(client.create_queue(QueueName=name, Attributes={"SqsManagedSseEnabled": "true"}, tags=tags)["QueueUrl"])


def remove(client: Any, name: str, tags: dict[str, str]) -> bool:
    """Deletes the queue if it has our tags, and returns whether it did."""
    url = find(client, name)
    if ours := bool(url and tags.items() <= client.list_queue_tags(QueueUrl=url).get("Tags", {}).items()):
        client.delete_queue(QueueUrl=url)
    return ours


def _batches(entries: list[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    batch: list[dict[str, Any]] = []
    size = 0
    for entry in entries:
        length = len(entry.get("MessageBody", ""))
        if batch and (len(batch) == BATCH or size + length > _MOST_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(entry)
        size += length
    if batch:
        yield batch
