"""The name that a server gives a file in its Content-Disposition header, read as leniently as browsers read it."""

import contextlib
import re
from email.errors import MessageError
from email.header import decode_header, make_header
from urllib.parse import unquote_to_bytes

from pdffleet.fetch.http.exchange import Response

_LONGEST = 255  # characters, as on most file systems
_LONGEST_HEADER = 8192  # bytes that are read
# The standard library's parser is for mail: it corrupts Latin-1, and fails on some values of filename*.
_PARAMETER = re.compile(rb'(?:^|;)\s*([\w*-]+)\s*=\s*(?:"((?:\\.|[^"\\])*)"|([^;]*))')
_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")  # with the bidirectional controls


def of(response: Response) -> str | None:
    """Returns the name without any folders, or None if the server gives none. filename* wins over filename."""
    found = _PARAMETER.findall(response.headers.get("content-disposition", b"")[:_LONGEST_HEADER])
    values = {key.lower(): re.sub(rb'\\([\\"])', rb"\1", quoted) or bare.strip(b'" ') for key, quoted, bare in found}
    return _bare(_extended(values.get(b"filename*", b""))) or _bare(_plain(values.get(b"filename", b"")))


def _extended(value: bytes) -> str:
    """Reads CHARSET'LANGUAGE'NAME (RFC 8187). Some servers give the name alone."""
    parts = value.split(b"'", 2)
    charset, _, name = parts if len(parts) == 3 else (b"", b"", value)
    try:
        return unquote_to_bytes(name).decode(charset.decode() or "utf-8")
    except (LookupError, ValueError):
        return ""


def _plain(value: bytes) -> str:
    """Reads a name in UTF-8 or Latin-1, which may be percent-encoded, or encoded as in mail (RFC 2047)."""
    try:
        name = value.decode()
    except UnicodeDecodeError:
        return value.decode("cp1252", "replace")
    with contextlib.suppress(LookupError, ValueError, MessageError):
        return str(make_header(decode_header(name))) if name.startswith("=?") else unquote_to_bytes(name).decode()
    return name


def _bare(name: str) -> str | None:
    name = _CONTROLS.sub("", re.split(r"[/\\]", name)[-1]).strip()[:_LONGEST]
    return name if name.strip(".") else None
