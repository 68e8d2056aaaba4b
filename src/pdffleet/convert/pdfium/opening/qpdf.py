"""Opens a file with pikepdf, which exposes the PDF objects that PDFium does not."""

import functools
import io
from typing import BinaryIO

import pikepdf

MOST_UNPACKED_BYTES = 256_000_000  # of one stream, which is held in memory
DAMAGE = (pikepdf.PdfError, pikepdf.PasswordError, RuntimeError, LookupError, AttributeError, TypeError, ValueError)

pikepdf.settings.set_qpdf_limits(flate_max_memory=MOST_UNPACKED_BYTES, run_length_max_memory=MOST_UNPACKED_BYTES)


def read(
    data: bytes | BinaryIO | str,
    password: str | None,
    inherit_page_attributes: bool = False,
    attempt_recovery: bool = True,
) -> pikepdf.Pdf:
    file = io.BytesIO(data) if isinstance(data, bytes) else data
    opened = functools.partial(
        pikepdf.open, file, inherit_page_attributes=inherit_page_attributes, attempt_recovery=attempt_recovery
    )
    try:
        return opened()
    except pikepdf.PasswordError:
        if not password:
            raise
        return opened(password=password)


def unpacked(stream: pikepdf.Object) -> bytes | None:
    """Returns the stream's decoded bytes, or None if it is damaged or too large."""
    try:
        return stream.read_bytes(pikepdf.StreamDecodeLevel.specialized)
    except (pikepdf.PdfError, pikepdf.DataDecodingError, RuntimeError):
        return None
