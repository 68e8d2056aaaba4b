"""Finds a PDF's objects without its index, by reading it from start to end.

A file that is cut exactly between two revisions shows no damage, and converts as the earlier revision.
"""

import re
from collections import defaultdict
from typing import NamedTuple

from msgspec import Struct

OBJECT_START = re.compile(rb"(?<!\d)(\d{1,7})\s{1,9}(\d{1,5})\s{1,9}obj")
_BODY_END = re.compile(rb"(?P<stream>>>\s*(?:%[^\r\n]{0,200}\s+)?stream[ \t]*(?:\r\n|\n|\r))|endobj|[\r\n]\d+ \d+ obj")
_STREAM_END = re.compile(rb"\s{0,9}endstream")
_LENGTH = re.compile(rb"/Length\s+(\d{1,12})(\s+\d+\s+R)?")
_NUMBER_OBJECT = re.compile(rb"obj\s*(\d{1,12})\s*endobj")
_INDEX_STREAM = re.compile(rb"/Type\s*/XRef\b")
_TRAILER_ENTRY = re.compile(rb"/Root\b|/(?:ID|Index)\s*\[")  # a dictionary may be truncated before its /Type
_INDEX_TABLE = re.compile(rb"\b(?:xref|trailer|startxref)\b")
_REVISION_END = re.compile(rb"startxref\s+0*[1-9]")  # a linearized file's opening section says 0
_NUMBER_BEFORE = re.compile(rb"(\d{1,7})\s+\d+\s+\Z")
_LONGEST_HEADER = 30  # bytes before the "obj" of "12 0 obj"


class Found(NamedTuple):
    offset: int  # of the object, or of the object stream that holds it
    generation: int
    body: bytes  # for a stream, only its dictionary
    is_stream: bool = False
    packed_in: tuple[int, int] | None = None  # the object stream's number, and the position in it


class Scan(Struct):
    objects: dict[int, Found] = {}  # the latest version of each object, by number
    trailers: list[bytes] = []
    ends_in_index: bool = False  # even if that index is truncated, no object is missing from the end
    ends_in_object: bool = False
    last_update: int | None = None  # the offset at which the last incremental update starts


def scan(data: bytes) -> Scan:
    found, position, lengths = Scan(), 0, _lengths(data)
    while True:
        header = OBJECT_START.search(data, position)
        between = data[position : header.start() if header else len(data)]
        if _INDEX_TABLE.search(between):
            found.ends_in_index = True
            found.trailers += between.split(b"trailer")[1:]
            if header and _REVISION_END.search(between):
                found.last_update = header.start()
        if not header:
            return found
        end = _BODY_END.search(data, header.end())
        body = data[header.end() : end.start() if end else len(data)]
        position = -1 if not end else _end_of_stream(data, end.end(), body, lengths) if end["stream"] else end.start()
        found.ends_in_index = bool(_INDEX_STREAM.search(body) or (not end and _TRAILER_ENTRY.search(body)))
        if found.ends_in_index:
            found.trailers.append(body)
        elif end and position >= 0:
            found.objects[int(header[1])] = Found(header.start(), int(header[2]), body, bool(end["stream"]))
        if position < 0:
            found.ends_in_object = not found.ends_in_index
            return found


def _end_of_stream(data: bytes, start: int, dictionary: bytes, lengths: dict[int, int]) -> int:
    """Returns where a stream ends, or -1 if it is truncated. /Length is tried first: a stream may hold another PDF."""
    if stated := _LENGTH.search(dictionary):
        length = lengths.get(int(stated[1]), 0) if stated[2] else int(stated[1])
        if end := _STREAM_END.match(data, start + length):
            return end.end()
    return data.find(b"endstream", start)


def _lengths(data: bytes) -> dict[int, int]:
    """Returns the objects that are a single integer, by number. Of duplicates, the largest cannot be an inner PDF's."""
    lengths: defaultdict[int, int] = defaultdict(int)
    for value in _NUMBER_OBJECT.finditer(data):
        if header := _NUMBER_BEFORE.search(data, max(0, value.start() - _LONGEST_HEADER), value.start()):
            lengths[int(header[1])] = max(lengths[int(header[1])], int(value[1]))
    return lengths
