"""Helpers for calling PDFium's C interface."""

import collections
import ctypes
import itertools
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

Pointer = Any  # an address in the form that ctypes passes on without converting it
pointer: Callable[[int | None], Pointer] = ctypes.c_void_p.from_param

_RECORDS_AT_ONCE = 256
_small_buffer = ctypes.create_string_buffer(256)


class Handle(ctypes.c_void_p):
    """A result type that stays a pointer and can be passed straight on, whereas c_void_p would become an int."""


def quick(function: Any, returns: Any = ctypes.c_int) -> Any:
    """Returns the same function at a third of the cost, for calls made once a word or object.

    It checks no argument and keeps the GIL, so pass addresses through `pointer`, and use it only for getters.
    """
    bare = ctypes.PYFUNCTYPE(returns)(ctypes.cast(function, ctypes.c_void_p).value or 0)
    bare.argtypes = None  # type: ignore[assignment]
    return bare


def pointer_to(handle: Any) -> Pointer:
    """Converts one of pypdfium2's typed handles into a pointer that a `quick` function accepts."""
    return pointer(ctypes.cast(handle, ctypes.c_void_p).value)


def for_each(function: Any, handle: Pointer, arguments: Iterable[Any]) -> list[Any]:
    """Returns `function(handle, argument)` for each argument, with no Python code run between the calls."""
    return list(map(function, itertools.repeat(handle), arguments))


class Records:
    """Calls PDFium getters that have output parameters for many items at C speed, filling one record per item."""

    def __init__(self, layout: str, *getters: tuple[Any, Sequence[int]]) -> None:
        """Takes a record's `struct` format, and each getter with the offsets in the record at which it writes."""
        self._layout = struct.Struct(layout)
        self._buffer = ctypes.create_string_buffer(_RECORDS_AT_ONCE * self._layout.size)
        self._getters = [(quick(getter, None), list(map(self._slots, offsets))) for getter, offsets in getters]

    def packed(self, things: Sequence[Any], *common: Pointer) -> bytes:
        """Returns the records' bytes. `common` are arguments that every call takes first."""
        parts, repeated = [], list(map(itertools.repeat, common))
        for at in range(0, len(things), _RECORDS_AT_ONCE):
            some = things[at : at + _RECORDS_AT_ONCE]
            for getter, slots in self._getters:
                collections.deque(map(getter, *repeated, some, *slots), 0)
            parts.append(self._buffer[: len(some) * self._layout.size])
        return b"".join(parts)  # type: ignore[arg-type]

    def read(self, things: Sequence[Any], *common: Pointer) -> Iterator[tuple[Any, ...]]:
        return self._layout.iter_unpack(self.packed(things, *common))

    def _slots(self, offset: int) -> list[Any]:
        return [ctypes.byref(self._buffer, at) for at in range(offset, len(self._buffer), self._layout.size)]


def string(function: Any, *arguments: Any, encoding: str = "utf-16-le") -> str:
    """Returns the string from a PDFium function that fills a buffer and returns the length that it needs."""
    filled, kind = _small_buffer, function.argtypes[-2]
    if (length := function(*arguments, ctypes.cast(filled, kind), len(filled))) > len(filled):
        function(*arguments, ctypes.cast(filled := buffer(length), kind), length)
    return ctypes.string_at(filled, length).decode(encoding, "ignore").rstrip("\0")


def data(function: Any, handle: Any) -> bytes:
    """Returns a stream's bytes from a PDFium function. Asks the length first, as PDFium aborts on a short buffer."""
    length = function(handle, None, 0)
    function(handle, filled := buffer(length), length)
    return ctypes.string_at(filled, length)


def buffer(least: int) -> "ctypes.Array[ctypes.c_char]":
    """Returns a buffer of at least this size. Sizes are rounded up, because ctypes creates a class for each size."""
    step = 1 << max(0, least.bit_length() - 3)
    return ctypes.create_string_buffer(least + -least % step)
