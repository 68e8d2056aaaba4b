"""Rebuilds a PDF's index (its cross-reference table), after checking that nothing else is missing.

PDFium and qpdf can each rebuild an index, but neither looks into object streams for it, and both treat a lost object as
empty, so that half a file would give blank pages.
"""

import itertools
import re
import struct

import pikepdf

from pdffleet.convert.pdfium.opening import failures, qpdf
from pdffleet.convert.pdfium.opening.scan import Found, Scan, scan

_REFERENCE = re.compile(rb"(?<![\w.#+-])(\d{1,7})\s+\d{1,5}\s+R\b")
_STRING = re.compile(rb"(?<!\\)\((?:[^\\()]|\\.)*+\)", re.DOTALL)
_CATALOGUE = re.compile(rb"/Type\s*/Catalog\b")
_OBJECT_STREAM = re.compile(rb"/Type\s*/ObjStm\b")
_INFO = re.compile(rb"/(?:Producer|Creator|CreationDate|Title)\b")
_ENCRYPTION = re.compile(rb"/Filter\s*/Standard\b|/SubFilter\s*/adbe\.pkcs7\.s\d")
_ENCRYPT_ENTRY = re.compile(rb"/Encrypt\s*(?:\d+\s+\d+\s+R|<<)")
_FILE_ID = re.compile(rb"/ID\s*\[\s*(<[\da-fA-F\s]*>|\((?:[^\\)]|\\.)*+\))", re.DOTALL)
_TEXT_BYTES = bytes(range(32, 127)) + b"\t\r\n"
_SAMPLE_BYTES = 256
_LEAST_TEXT_SHARE = 0.7  # of a page's first bytes: drawing commands are ASCII text, but only 38% of encrypted bytes are


def repaired(data: bytes, password: str | None) -> bytes:
    """Returns the same bytes followed by a new index, or raises a `Failure` if the file cannot be repaired."""
    found = scan(data)
    lock = _encryption_entries(found)
    try:
        objects = _with_packed_objects(data, found.objects, lock, password)
        root = _root(found, objects)
        used = _reachable(root, objects)
        if _is_truncated(found, objects, used):
            raise failures.incomplete()
        trailer = b"/Root %b %b %b" % (_ref(root, objects), _info(found, objects, used), lock)
        whole = data + _index(len(data), objects, trailer)
        with qpdf.read(whole, password) as pdf:
            if not all(_is_legible(stream) for page in pdf.pages for stream in _contents(page.obj)[:1]):
                raise failures.key_lost()
    except pikepdf.PasswordError:
        needs_lost_id = b"/ID" not in lock and not any(
            re.search(rb"/AESV3\b", body) for body in _encryption_dicts(found).values()
        )
        raise failures.key_lost() if needs_lost_id else failures.locked(password) from None
    except (pikepdf.PdfError, ValueError):
        raise failures.damaged() from None
    return whole


def _encryption_dicts(found: Scan) -> dict[int, bytes]:
    return {number: each.body for number, each in found.objects.items() if _ENCRYPTION.search(each.body)}


def _encryption_entries(found: Scan) -> bytes:
    """Returns the /Encrypt and /ID entries for the new trailer, as far as they survive."""
    entries = b""
    if locks := _encryption_dicts(found):
        entries = b"/Encrypt " + _ref(max(locks, key=lambda number: found.objects[number].offset), found.objects)
    elif any(_ENCRYPT_ENTRY.search(trailer) for trailer in found.trailers):
        raise failures.key_lost()
    if file_id := next(filter(None, map(_FILE_ID.search, reversed(found.trailers))), None):
        entries += b" /ID [%b %b]" % (file_id[1], file_id[1])
    return entries


def _with_packed_objects(data: bytes, plain: dict[int, Found], lock: bytes, password: str | None) -> dict[int, Found]:
    packs = {number: each for number, each in plain.items() if each.is_stream and _OBJECT_STREAM.search(each.body)}
    objects = dict(plain)
    if not packs:
        return objects
    # qpdf decrypts and unpacks object streams only in a file with a catalogue, and the real one may be inside them.
    root = max(plain) + 1
    catalogue = b"\n%d 0 obj <</Type/Catalog/Pages<</Type/Pages/Kids[]/Count 0>>>> endobj" % root
    index = _index(len(data + catalogue), plain | {root: Found(len(data) + 1, 0, b"")}, b"/Root %d 0 R " % root + lock)
    room = qpdf.MOST_UNPACKED_BYTES
    with qpdf.read(data + catalogue + index, password) as pdf:
        for number, pack in packs.items():
            stream = pdf.get_object(number, pack.generation)
            content = qpdf.unpacked(stream) if isinstance(stream, pikepdf.Stream) else None
            if content is None or (room := room - len(content)) < 0:
                raise failures.damaged()
            for place, (member, body) in enumerate(_members(content, int(stream.get("/First", 0)))):
                if member not in objects or objects[member].offset < pack.offset:
                    objects[member] = Found(pack.offset, 0, body, packed_in=(number, place))
    return objects


def _members(content: bytes, first: int) -> list[tuple[int, bytes]]:
    table = [int(word) for word in re.findall(rb"\d{1,9}", re.sub(rb"%[^\r\n]*", b"", content[:first]))]
    starts = [first + offset for offset in table[1::2]]
    if starts != sorted(starts):
        raise failures.damaged()
    bodies = [content[start:end] for start, end in itertools.pairwise([*starts, len(content)])]
    return list(zip(table[::2], bodies, strict=True))


def _root(found: Scan, objects: dict[int, Found]) -> int:
    stated = _stated(b"Root", found, objects)
    catalogues = [number for number, each in objects.items() if _CATALOGUE.search(each.body)]
    if stated is not None and (_is_in_last_trailer(b"Root", found) or not catalogues):
        return stated
    if not catalogues:
        raise failures.damaged()
    return max(catalogues, key=lambda number: objects[number].offset)


def _info(found: Scan, objects: dict[int, Found], used: set[int]) -> bytes:
    """Returns the trailer's /Info entry. If the trailer is lost, a likely unreferenced dictionary is used."""
    number = _stated(b"Info", found, objects)
    if number is None or not _is_in_last_trailer(b"Info", found):
        unused = [number for number in objects.keys() - used if not objects[number].is_stream]
        alike = [number for number in unused if _INFO.search(objects[number].body)]
        number = max(alike, key=lambda number: objects[number].offset, default=number)
    return b"" if number is None else b"/Info " + _ref(number, objects)


def _stated(key: bytes, found: Scan, objects: dict[int, Found]) -> int | None:
    numbers = re.findall(rb"/%b\s+(\d{1,7})\s+\d+\s+R" % key, b" ".join(found.trailers))
    return next((int(number) for number in reversed(numbers) if int(number) in objects), None)


def _is_in_last_trailer(key: bytes, found: Scan) -> bool:
    """Returns whether the final trailer has this key. An earlier one may name an object that an update has replaced."""
    return found.ends_in_index and any(b"/" + key in trailer for trailer in found.trailers[-1:])


def _reachable(root: int, objects: dict[int, Found]) -> set[int]:
    """Returns the numbers of the objects reachable from the root, including any that are referred to but missing."""
    seen, waiting = {root}, [root]
    while waiting:
        if each := objects.get(waiting.pop()):
            new = {int(number) for number in _REFERENCE.findall(_STRING.sub(b" ", each.body))} - seen
            seen |= new
            waiting += new
    return seen - {0}


def _is_truncated(found: Scan, objects: dict[int, Found], used: set[int]) -> bool:
    """Returns whether objects are missing. A cut between two revisions, or within an update, may leave no sign."""
    if found.ends_in_object or not used <= objects.keys():
        return True
    if found.last_update is None or found.ends_in_index:
        return False
    # If an update is truncated, older objects replace the lost ones. The only sign is a stream that nothing uses.
    added = {number: each for number, each in objects.items() if each.offset >= found.last_update and each.is_stream}
    return any(number not in used and not _OBJECT_STREAM.search(each.body) for number, each in added.items())


def _contents(page: pikepdf.Object) -> list[pikepdf.Object]:
    contents = page.get("/Contents")
    return list(contents) if isinstance(contents, pikepdf.Array) else [contents] if contents is not None else []


def _is_legible(stream: pikepdf.Object) -> bool:
    """Returns whether a content stream is readable. Nothing else reveals a file whose /Encrypt entry was lost."""
    content = qpdf.unpacked(stream) if isinstance(stream, pikepdf.Stream) else b""
    if content is None:
        return False
    sample = content[:_SAMPLE_BYTES]
    is_text = len(sample.translate(None, _TEXT_BYTES)) <= (1 - _LEAST_TEXT_SHARE) * len(sample)
    return is_text or bool(re.search(rb"\sT[fj]\s|\bBI\s*/", sample))  # strings and inline images may be binary


def _ref(number: int, objects: dict[int, Found]) -> bytes:
    return b"%d %d R" % (number, objects[number].generation)


def _index(offset: int, objects: dict[int, Found], trailer: bytes) -> bytes:
    """Returns a cross-reference stream for the objects. A plain table could not point into object streams."""
    own = max(objects) + 1
    objects = objects | {own: Found(offset + 1, 0, b"")}
    numbers = sorted(objects)
    rows = b"".join(
        struct.pack(">BII", 2, *each.packed_in) if each.packed_in else struct.pack(">BII", 1, *each[:2])
        for each in map(objects.__getitem__, numbers)
    )
    runs = [list(run) for _, run in itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    sections = b" ".join(b"%d %d" % (run[0][1], len(run)) for run in runs)
    entries = b"/Type/XRef/W[1 4 4]/Size %d/Index[%b]/Length %d %b" % (own + 1, sections, len(rows), trailer)
    index = b"\n%d 0 obj\n<<%b>>\nstream\n%b\nendstream\nendobj\n" % (own, entries, rows)
    return index + b"startxref\n%d\n%%%%EOF\n" % (offset + 1)
