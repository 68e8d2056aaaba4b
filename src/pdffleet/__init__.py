"""Turn a list of PDF links into images, text or HTML. `run` is the way in; every submodule is private."""

from typing import TYPE_CHECKING

from pdffleet.errors import PdffleetError, RunError, UsageError

if TYPE_CHECKING:
    from pdffleet.api import Report, run

__version__ = "0.1.0"
__all__ = ["PdffleetError", "Report", "RunError", "UsageError", "__version__", "run"]


def __getattr__(name: str) -> object:
    # Lazy, because every converter process imports this package.
    if name in ("Report", "run"):
        from pdffleet import api

        return getattr(api, name)
    raise AttributeError(f"module 'pdffleet' has no attribute {name!r}")
