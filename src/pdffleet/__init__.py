"""Converts PDFs into images, text, HTML, Markdown or JSON.

`convert_pdf` converts one PDF, `run` converts a list, and `stream` yields a list's rows as they finish. Submodules are
private.
"""

from typing import TYPE_CHECKING

from pdffleet.errors import ConversionError, PdffleetError, RunError, UsageError

__version__ = "0.2.0"
__all__ = [
    "Conversion",
    "ConversionError",
    "PdffleetError",
    "Report",
    "Row",
    "RunError",
    "Stream",
    "UsageError",
    "__version__",
    "convert_pdf",
    "run",
    "stream",
]

if TYPE_CHECKING:  # a type checker that saw `__getattr__` would accept any misspelt name
    from pdffleet.api import Conversion, Report, Row, Stream, convert_pdf, run, stream
else:

    def __getattr__(name: str) -> object:
        # Lazy, because every converter process imports this package.
        if name in __all__:
            from pdffleet import api

            return getattr(api, name)
        raise AttributeError(f"module 'pdffleet' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
