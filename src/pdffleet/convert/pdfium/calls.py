"""Helpers for calling PDFium's C interface."""

import ctypes
import itertools
from collections.abc import Iterable
from typing import Any


class Handle(ctypes.c_void_p):
    """As a result type, it stays a pointer that can be passed straight on; c_void_p would become an int."""


def quick(function: Any, returns: Any = ctypes.c_int) -> Any:
    """The same function at a third of the cost, for calls made once a word or object.

    It checks no argument and keeps the GIL, so pass pointers as ctypes objects, and use it only for getters.
    """
    bare = ctypes.PYFUNCTYPE(returns)(ctypes.cast(function, ctypes.c_void_p).value or 0)
    bare.argtypes = None  # type: ignore[assignment]
    return bare


def for_each(function: Any, handle: ctypes.c_void_p, *arguments: Iterable[Any]) -> list[Any]:
    """Many calls on one handle, with no Python between them."""
    return list(map(function, itertools.repeat(handle), *arguments))


def string(function: Any, *arguments: Any, encoding: str = "utf-16-le") -> str:
    """Call a function that fills a buffer and returns the length that it needs."""
    buffer = ctypes.create_string_buffer(128)
    length = function(*arguments, buffer, len(buffer))
    if length > len(buffer):
        buffer = ctypes.create_string_buffer(length)
        function(*arguments, buffer, length)
    return buffer.raw[:length].decode(encoding, "ignore").rstrip("\0")
