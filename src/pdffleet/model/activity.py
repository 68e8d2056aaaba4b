"""A running job's current activity, beyond its count of lines."""

from msgspec import Struct


class Activity(Struct, frozen=True, omit_defaults=True):
    """A snapshot of what a job is waiting for and working on, for progress displays."""

    waiting_for: str | None = None
    seconds_left: int = 0  # the longest that the wait can still take
    pages_done: int = 0  # pages finished, of the long documents in progress
    pages: int = 0
    notice: str | None = None  # the latest thing that the user should be told
