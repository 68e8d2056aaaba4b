"""A quick PNG encoder.

The chunks are written directly and compressed with isal, because Pillow's encoder takes longer than rendering the page.
"""

import struct

from isal import isal_zlib

from pdffleet.convert.pdfium.document import Pixels

_BAND_ROWS = 64  # so that a band stays in the processor's cache while it is compressed


def encode(pixels: Pixels) -> bytes:
    """Returns the pixels as a PNG, in 8-bit grey if they have no colour, which halves its size."""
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
    """Returns the rows as a zlib stream, with filter type 0. On pages, the other filters cost time and save nothing.

    From an empty state, isal gives different bytes for about one image in a thousand, depending on memory addresses. To
    avoid that, the first byte is written as a stored block, and isal continues from it.
    """
    packer = isal_zlib.compressobj(2, wbits=-15, zdict=b"\0")
    parts, checksum = [b"\x78\x01", b"\x00\x01\x00\xfe\xff\x00"], 1
    for at in range(0, len(rows), _BAND_ROWS):
        band = b"\0".join([b"", *rows[at : at + _BAND_ROWS]])
        checksum = isal_zlib.adler32(band, checksum)
        parts.append(packer.compress(band if at else band[1:]))
    return b"".join([*parts, packer.flush(), checksum.to_bytes(4)])


def _grey_rows(pixels: Pixels) -> list[bytearray | memoryview]:
    """Returns the rows as 8-bit grey, or an empty list if any pixel has colour."""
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
