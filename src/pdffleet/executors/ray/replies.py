"""Collects the replies to many calls with few requests, since over ray:// each is a round trip."""

import time
from collections.abc import Iterator
from typing import Any

import ray
from ray.exceptions import NodeDiedError, ObjectLostError, OutOfMemoryError, RayActorError, RayError, RayTaskError

from pdffleet.errors import PdffleetError, RunError

_REPLIES_IN_A_GET = 32


def arrived(calls: list[Any], seconds: float) -> Iterator[tuple[Any, Any]]:
    """Waits up to `seconds` for a call, and yields each finished call with its value or its RayError."""
    if not calls:
        time.sleep(seconds)
    if not calls or not ray.wait(calls, timeout=seconds)[0]:
        return
    ready = ray.wait(calls, num_returns=len(calls), timeout=0)[0]
    for start in range(0, len(ready), _REPLIES_IN_A_GET):
        batch = ready[start : start + _REPLIES_IN_A_GET]
        try:
            values = ray.get(batch)
        except RayError:  # the error does not say which call failed
            values = [_value_of(call) for call in batch]
        yield from zip(batch, values, strict=True)


def is_loss(reply: object) -> bool:
    lost = RayActorError | ObjectLostError | OutOfMemoryError | NodeDiedError
    return isinstance(reply, lost) and not isinstance(reply, RayTaskError)


def fatal(error: RayError) -> PdffleetError:
    """Returns the exception that ends the job, for an error that sending the task again would not fix."""
    cause = error.cause if isinstance(error, RayTaskError) else error
    return cause if isinstance(cause, PdffleetError) else RunError(f"A Ray node failed: {cause}")


def _value_of(call: Any) -> Any:
    try:
        return ray.get(call)
    except RayError as error:
        return error
