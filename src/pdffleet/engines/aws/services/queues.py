"""SQS, in batches. A batch call can answer 200 and still have failed for some of its entries."""

import base64
import json
import time
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from pdffleet.engines.aws.services.problems import ignoring
from pdffleet.errors import RunError

BATCH = 10
_BATCH_BYTES = 1_000_000
_PACK_ABOVE = 50_000  # a report on a PDF of thousands of pages
_TRIES = 8
_NO_QUEUE = ("QueueDoesNotExist", "AWS.SimpleQueueService.NonExistentQueue")


class Delivery(NamedTuple):
    receipt: str
    times: int  # that it has been received, this one included
    message: Any  # None where it cannot be read


class Queue:
    def __init__(self, client: Any, url: str) -> None:
        self._client = client
        self.url = url

    def send(self, messages: Sequence[object]) -> None:
        if failed := self._in_batches(self._client.send_message_batch, [{"MessageBody": _pack(m)} for m in messages]):
            raise RunError(f"SQS did not take a message ({failed[0]['Code']}).")

    def receive(self, kind: Any, most: int, visibility: float, wait: int) -> list[Delivery]:
        reply = self._client.receive_message(
            QueueUrl=self.url,
            MaxNumberOfMessages=min(most, BATCH),
            VisibilityTimeout=round(visibility),
            WaitTimeSeconds=wait,
            MessageSystemAttributeNames=["ApproximateReceiveCount"],
        )
        return [
            Delivery(
                entry["ReceiptHandle"],
                int(entry["Attributes"]["ApproximateReceiveCount"]),
                _unpack(entry["Body"], kind),
            )
            for entry in reply.get("Messages", ())
        ]

    def delete(self, receipts: Sequence[str]) -> None:
        """One that fails comes again as a duplicate, which is harmless."""
        self._in_batches(self._client.delete_message_batch, [{"ReceiptHandle": receipt} for receipt in receipts])

    def keep_hidden(self, receipts: Sequence[str], seconds: float) -> None:
        entries = [{"ReceiptHandle": receipt, "VisibilityTimeout": round(seconds)} for receipt in receipts]
        self._in_batches(self._client.change_message_visibility_batch, entries)

    def _in_batches(self, call: Any, entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Returns what failed for good."""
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


def create(client: Any, name: str, tags: dict[str, str]) -> str | None:
    """None while the name is still blocked, as it is for a minute after its queue was deleted."""
    with ignoring("QueueDeletedRecently", "AWS.SimpleQueueService.QueueDeletedRecently"):
        return str(
            client.create_queue(QueueName=name, Attributes={"SqsManagedSseEnabled": "true"}, tags=tags)["QueueUrl"]
        )
    return None


def remove(client: Any, name: str, tags: dict[str, str]) -> bool:
    """Only a queue that has our tags."""
    url = find(client, name)
    if ours := bool(url and tags.items() <= client.list_queue_tags(QueueUrl=url).get("Tags", {}).items()):
        client.delete_queue(QueueUrl=url)
    return ours


def _batches(entries: list[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    batch: list[dict[str, Any]] = []
    size = 0
    for entry in entries:
        length = len(entry.get("MessageBody", ""))
        if batch and (len(batch) == BATCH or size + length > _BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(entry)
        size += length
    if batch:
        yield batch


def _pack(message: object) -> str:
    text = json.dumps(msgspec.to_builtins(message), separators=(",", ":"))  # ASCII: SQS refuses some characters
    return text if len(text) <= _PACK_ABOVE else base64.b64encode(zlib.compress(text.encode())).decode()


def _unpack(body: str, kind: Any) -> Any:
    try:
        return msgspec.json.decode(body if body.startswith("{") else zlib.decompress(base64.b64decode(body)), type=kind)
    except (ValueError, zlib.error):
        return None
