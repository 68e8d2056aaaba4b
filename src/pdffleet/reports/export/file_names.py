"""File names that are safe on Linux, macOS and Windows, and how they are numbered."""

import hashlib
import re
import unicodedata

from pdffleet.model.attachments import part_in
from pdffleet.store.sinks.contract import page_digits

UNNAMED = "unnamed"

_LONGEST = 200  # bytes. File systems take 255, and numbers and an ending are still to come
_FORBIDDEN = re.compile(r'[<>:"/\\|?*]|^\.')  # a leading dot would hide the file
_JOINERS = "\u200c\u200d"  # invisible, but part of Persian and Indic spelling
_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)")
_OUR_NUMBER = re.compile(r"(?i)~(?=(p|table-)?[0-9]+$|figure-[0-9]+-[0-9a-f]{8}$)")


def safe(text: str) -> str:
    """Returns the text as a portable folder name or file stem, which never looks like one of our numbered names."""
    name = " ".join(unicodedata.normalize("NFC", text).split()).rstrip(". ")
    if not name.isprintable():
        name = "".join(each if each.isprintable() or each in _JOINERS else "_" for each in name)
    name = _OUR_NUMBER.sub("_", _FORBIDDEN.sub("_", name)) or UNNAMED
    name = _shortened(name)
    return f"_{name}" if _DEVICE.match(name) else name


def folded(path: str) -> str:
    """Returns a key that is equal for all paths that some file system treats as the same."""
    if path.isascii():
        return path.lower()
    plain = path.encode(errors="replace").decode().translate(dict.fromkeys(map(ord, _JOINERS)))
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", plain).casefold().upper().casefold())


def numbered(stem: str, number: int, output: str) -> str:
    """Returns the path for an output whose row is the `number`th with this stem, such as 0042~2~p0001.png."""
    clash = f"~{number}" if number > 1 else ""
    part = f"p{digits}" if (digits := page_digits(output)) else part_in(output)
    return f"{stem}{clash}{f'~{part}' if part else ''}.{output.rpartition('.')[2]}"


def _shortened(name: str) -> str:
    """Returns the name cut to the length limit, with a digest that keeps names with the same start distinct."""
    if _fits(name, _LONGEST):
        return name
    digest = "-" + hashlib.blake2s(name.encode(), digest_size=4).hexdigest()
    start = name.encode()[: _LONGEST - len(digest)].decode(errors="ignore")
    while not _fits(start, _LONGEST - len(digest)):
        start = start[:-1]
    return start + digest


def _fits(name: str, limit: int) -> bool:
    """Returns whether the name is within the limit, both in bytes and in decomposed characters, as older Macs count."""
    return len(name.encode()) <= limit and len(unicodedata.normalize("NFD", name)) <= limit
