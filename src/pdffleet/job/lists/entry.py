"""One operation on one source, or a line that could not be made into that."""

import difflib
import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pdffleet.errors import Failure, UsageError
from pdffleet.fetch import urls
from pdffleet.model import OPERATIONS, Operation, operation_named

_SHOWN_LENGTH = 300
_SCHEME = re.compile(r"([a-zA-Z][\w+.-]+):")
_UNPRINTABLE = re.compile("[\0-\x1f\x7f\ud800-\udfff]")
_OTHER_NAMES = {"topng": "ToImage", "tojpg": "ToImage", "tojpeg": "ToImage", "thumbnail": "ToImage"}


class Entry(NamedTuple):
    line: int
    operation: Operation | None
    url: str  # as given, less any password
    source: str | None = None  # as it is requested; None where there is a problem
    host: str = ""
    problem: str | None = None
    kept: str | None = None  # the --keep columns, as a JSON array


def entries(
    line: int, operations: Sequence[Operation], given: str, base: str, kept: str | None = None
) -> Iterator[Entry]:
    try:
        source, host = _locate(given, base)
    except Failure as failure:
        for operation in operations:
            yield bad(line, given, failure.message, operation, kept)
    else:
        for operation in operations:
            yield Entry(line, operation, urls.redact(given), source, host, None, kept)


def bad(line: int, text: str, problem: str, operation: Operation | None = None, kept: str | None = None) -> Entry:
    shown = _UNPRINTABLE.sub(
        lambda found: " " if found[0] == "\t" else "\ufffd", urls.redact(text[: urls.LONGEST_LINK])
    )
    shown = shown if len(shown) <= _SHOWN_LENGTH else shown[:_SHOWN_LENGTH] + "…"
    return Entry(line, operation, shown, problem=f"Line {line}: {problem}", kept=kept)


def unknown_operation(word: str) -> str:
    names = {operation.lower(): operation for operation in OPERATIONS} | _OTHER_NAMES
    near = difflib.get_close_matches(word.lower()[:40], names, 1, 0.5)
    hint = f"did you mean {names[near[0]]}?" if near else "use ToImage, ToText or ToHTML."
    return f"{urls.redact(word)[:40]!r} is not an operation; {hint}"


def default_operations(names: Sequence[str]) -> tuple[Operation, ...]:
    """Those of --op."""
    operations = []
    for name in names:
        if not (operation := operation_named(name)):
            raise UsageError(f"--op {unknown_operation(name)}")
        operations.append(operation)
    return tuple(dict.fromkeys(operations))


def _locate(given: str, base: str) -> tuple[str, str]:
    if not given:
        raise Failure("bad_line", "There is no link; write an operation, a tab and a link.")
    if not given.isprintable() and _UNPRINTABLE.search(given):
        raise Failure("bad_line", "The source holds a control character, or bytes that are not text; retype it.")
    scheme = _SCHEME.match(given)
    name = scheme[1].lower() if scheme else ""
    if name == "s3" and (found := re.fullmatch(r"...//([\w.-]+)/(.+)", given)):
        return f"s3://{found[1]}/{found[2]}", f"s3://{found[1]}"
    if name in urls.DEFAULT_PORTS:
        return urls.prepare(given)
    if scheme and (given.startswith("/", scheme.end()) or name in ("javascript", "data", "mailto", "doi", "file")):
        raise Failure("bad_line", f"{name[:20]}: links are not read; give an http, https, ftp or s3 link, or a path.")
    return os.path.normpath(os.path.join(base, os.path.expanduser(given))), ""
