"""Builds HTML safely: every value that is put into markup is escaped, unless it is `Markup` itself."""

from collections.abc import Iterable
from typing import TypeVar

import msgspec

Data = TypeVar("Data")

# The ampersand comes first, since the rest add one.
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "'": "&#39;", '"': "&#34;"}


class Markup(str):
    """A string of trusted HTML. `str` operations return plain text, so a mistake over-escapes and never injects."""

    __slots__ = ()


NOTHING = Markup()


def fill(template: str, *values: object, **named: object) -> Markup:
    """Formats like `str.format`, escaping the values. The template must never hold a user's or a PDF's text."""
    return Markup(template.format(*map(_safe, values), **{name: _safe(value) for name, value in named.items()}))


def joined(parts: Iterable[str]) -> Markup:
    return Markup("".join([part if isinstance(part, Markup) else escape(part) for part in parts]))


def escape(text: str) -> str:
    for character, entity in _ENTITIES.items():
        if character in text:
            text = text.replace(character, entity)
    return text


def escape_all(data: Data, kind: type[Data]) -> Data:
    """Returns a copy in which every string is escaped. Escaping the data's JSON is much faster than each string."""
    json = msgspec.json.encode(data).replace(rb"\\", rb"\u005c")  # so that \" can only be a quote in a string
    for character, entity in _ENTITIES.items():
        json = json.replace(character.replace('"', r"\"").encode(), entity.encode())
    return msgspec.json.decode(json, type=kind)


def _safe(value: object) -> object:
    return value if isinstance(value, Markup | int) else escape(str(value))
