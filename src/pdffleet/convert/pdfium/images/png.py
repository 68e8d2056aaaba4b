"""A quick PNG encoder."""

import struct

from isal import isal_zlib

from pdffleet.convert.pdfium.document import Pixels

_BAND_ROWS = 64  # a band stays in the processor's cache while it is packed


def encode(pixels: Pixels) -> bytes:
    """Lossless, and as 8-bit grey where the page has no colour, which halves its size."""
    stride = pixels.width * 3
    rows = _grey_rows(pixels)
    colour_type = 0 if rows else 2
    if not rows:
        view = memoryview(pixels.rgb)
        rows = [view[start : start + stride] for start in range(0, len(view), stride)]
    header = struct.pack(">IIBBBBB", pixels.width, pixels.height, 8, colour_type, 0, 0, 0)
    chunks = (_chunk(b"IHDR", header), _chunk(b"IDAT", _deflate(rows)), _chunk(b"IEND", b""))
    return b"".join([b"\x89PNG\r\n\x1a\n", *chunks])


def _deflate(rows: list[bytearray | memoryview]) -> bytes:
    """Each row opens with its filter type, 0. On pages, the other filters cost time and save nothing.

    Started cold, isal gives different bytes for about one image in a thousand, depending on memory addresses.
    So the first byte is written as a stored block, and isal carries on from it.
    """
    packer = isal_zlib.compressobj(2, wbits=-15, zdict=b"\0")
    parts, checksum = [b"\x78\x01", b"\x00\x01\x00\xfe\xff\x00"], 1
    for at in range(0, len(rows), _BAND_ROWS):
        band = b"\0".join([b"", *rows[at : at + _BAND_ROWS]])
        checksum = isal_zlib.adler32(band, checksum)
        parts.append(packer.compress(band if at else band[1:]))
    return b"".join([*parts, packer.flush(), checksum.to_bytes(4)])


def _grey_rows(pixels: Pixels) -> list[bytearray | memoryview]:
    """Empty as soon as one pixel has colour."""
    rgb, stride = pixels.rgb, pixels.width * 3
    rows: list[bytearray | memoryview] = []
    row, grey = bytearray(b"\xff" * stride), bytearray(b"\xff" * pixels.width)
    for start in range(0, len(rgb), stride):
        if not rgb.startswith(row, start):  # half of a page's rows repeat the one above
            row = rgb[start : start + stride]
            grey = row[::3]
            if grey != row[1::3] or grey != row[2::3]:
                return []
        rows.append(grey)
    return rows


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I4s", len(data), kind) + data + struct.pack(">I", isal_zlib.crc32(data, isal_zlib.crc32(kind)))
