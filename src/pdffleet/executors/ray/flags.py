"""Flags that show that a task has reached its converter. The head's key-value store keeps them if a node dies."""

import secrets

from ray.experimental import internal_kv

_NAMESPACE = b"pdffleet"


def new_name() -> str:
    return secrets.token_hex(16)


def put(name: str) -> None:
    internal_kv._internal_kv_put(name.encode(), b"converting", namespace=_NAMESPACE)


def clear(name: str) -> None:
    internal_kv._internal_kv_del(name.encode(), namespace=_NAMESPACE)


def is_set(name: str) -> bool:
    return bool(internal_kv._internal_kv_exists(name.encode(), namespace=_NAMESPACE))
