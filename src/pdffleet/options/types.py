"""The types of options, and parsers for their short forms, such as `2m`, `50MB`, `yes` and `a,b`."""

import functools
import os
import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlsplit

from pdffleet.errors import UsageError

LAST_PAGE = 2**31 - 1

_SECONDS_PER_UNIT = {"": 1, "ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600}
_BYTES_PER_UNIT = (
    {"": 1, "b": 1}
    | {prefix + end: 1000**power for power, prefix in enumerate("kmg", 1) for end in ("", "b")}
    | {prefix + "ib": 1024**power for power, prefix in enumerate("kmg", 1)}
)


class Notation(NamedTuple):
    """The parser and formatter of an option's value. `read` parses a short form, and returns other values as is."""

    read: Callable[[Any], object] = lambda value: value
    show: Callable[[Any], str] = str


def _quantity(units: Mapping[str, float], whole: bool, value: object) -> object:
    found = isinstance(value, str) and re.fullmatch(r"(\d*\.?\d+)\s*([a-z]*)", value.strip().lower())
    if not found:
        return value
    if found[2] not in units:
        raise ValueError(f"The units are {', '.join(filter(None, units))}")
    amount = float(found[1]) * units[found[2]]
    return int(amount) if whole else amount


def _path(value: object) -> object:
    return os.path.abspath(os.path.expanduser(value)) if isinstance(value, str) else value


def _switch(value: object) -> object:
    words = {"yes": True, "on": True, "no": False, "off": False}
    return words.get(value.lower(), value) if isinstance(value, str) else value


def _choice(value: object) -> object:
    return value.lower().replace("jpg", "jpeg") if isinstance(value, str) else value


def _lines(value: object) -> object:
    if isinstance(value, Mapping):
        return [f"{name}: {text}" for name, text in value.items()]
    return [value] if isinstance(value, str) else value


def _names(value: object) -> object:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple):
        return value
    return [name.strip() for item in items for name in str(item).split(",")]


def _hosts(value: object) -> object:
    names = _names(value)
    return [_host(name) for name in names] if isinstance(names, list) else value


def _host(text: str) -> str:
    """Returns a host, or a link's host, as a request spells it: in lower-case ASCII, with its port if it has one."""
    import idna  # few jobs need it

    url = urlsplit(text if "://" in text else f"//{text}")
    name, port = (url.hostname or "").rstrip("."), url.port or (443 if url.scheme == "https" else None)
    name = name if name.isascii() else idna.encode(name, uts46=True).decode()
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)*|[0-9a-f.]*:[0-9a-f:.]+", name):
        raise ValueError("Name each host in full, as in example.org, example.org:8443 or [::1]")
    return (f"[{name}]" if ":" in name else name) + (f":{port}" if port else "")


def _pages(value: object) -> object:
    return ",".join(map(str, value)) if isinstance(value, list | tuple | range) else str(value)


def _paths(value: object) -> object:
    return [_path(each) for each in lines] if isinstance(lines := _lines(value), list | tuple) else value


def shown_size(size: int) -> str:
    unit = next((unit for unit in ("gb", "mb", "kb") if size >= _BYTES_PER_UNIT[unit]), "b")
    return f"{size / _BYTES_PER_UNIT[unit]:g}{unit.upper()}"


SWITCH = Notation(_switch)
CHOICE = Notation(_choice)

Seconds = Annotated[float, Notation(functools.partial(_quantity, _SECONDS_PER_UNIT, False), "{:g}".format)]
Size = Annotated[int, Notation(functools.partial(_quantity, _BYTES_PER_UNIT, True), shown_size)]
LocalPath = Annotated[str | None, Notation(_path)]
LocalPaths = Annotated[tuple[str, ...], Notation(_paths)]
Names = Annotated[tuple[str, ...], Notation(_names)]
Headers = Annotated[tuple[str, ...], Notation(_lines)]
Hosts = Annotated[tuple[str, ...], Notation(_hosts)]
Pages = Annotated[str | None, Notation(_pages)]


@functools.lru_cache(maxsize=64)
def page_ranges(pages: str) -> tuple[tuple[int, int], ...]:
    """Parses --pages into sorted, inclusive ranges that count from 1. Conversion ignores pages past the end."""
    ranges = []
    for part in pages.lower().replace(" ", "").split(","):
        found = re.fullmatch(r"([0-9]{1,9})(-([0-9]{0,9}))?", "1-" if part == "all" else part)
        first = int(found[1]) if found else 0
        last = int(found[3] or LAST_PAGE) if found and found[2] else first
        if not 1 <= first <= last:
            raise UsageError(f"--pages {pages!r} is not valid. Pages count from 1: write 1, 2-5, 1,3 or all.")
        ranges.append((first, last))
    return tuple(sorted(set(ranges)))
