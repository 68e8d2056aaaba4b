"""Waits for events that several threads put in one queue."""

import contextlib
import queue
from typing import TypeVar

Event = TypeVar("Event")


def arrived(events: "queue.SimpleQueue[Event] | queue.Queue[Event]", seconds: float) -> list[Event]:
    """Waits up to `seconds` for an event, and returns all events that are in the queue by then."""
    taken = []
    with contextlib.suppress(queue.Empty):
        taken.append(events.get(timeout=seconds))
        taken += [events.get_nowait() for _ in range(events.qsize())]
    return taken
