"""HTML in which text stays text: whatever is put into markup is escaped, unless it is markup itself."""

from collections.abc import Iterable
from typing import TypeVar

import msgspec

Data = TypeVar("Data")

# The ampersand comes first, since the rest add one.
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "'": "&#39;", '"': "&#34;"}


class Markup(str):
    """Any operation of `str` on it gives plain text, so a slip shows as tags on the page, and never the reverse."""

    __slots__ = ()


NOTHING = Markup()


def fill(template: str, *values: object, **named: object) -> Markup:
    """As `str.format`. The template is one of our own, and never holds a user's or a PDF's text."""
    return Markup(template.format(*map(_safe, values), **{name: _safe(value) for name, value in named.items()}))


def joined(parts: Iterable[str]) -> Markup:
    return Markup("".join([part if isinstance(part, Markup) else escape(part) for part in parts]))


def escape(text: str) -> str:
    for character, entity in _ENTITIES.items():
        if character in text:
            text = text.replace(character, entity)
    return text


def escape_all(data: Data, kind: type[Data]) -> Data:
    """A copy in which every string is escaped. Done to their JSON, it takes a fraction of the time."""
    json = msgspec.json.encode(data).replace(rb"\\", rb"\u005c")  # so that \" can only be a quote in a string
    for character, entity in _ENTITIES.items():
        json = json.replace(character.replace('"', r"\"").encode(), entity.encode())
    return msgspec.json.decode(json, type=kind)


def _safe(value: object) -> object:
    return value if isinstance(value, Markup | int) else escape(str(value))
