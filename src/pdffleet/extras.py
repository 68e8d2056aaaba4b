"""Optional dependencies."""

from typing import Any

from pdffleet.errors import UsageError


def parquet() -> Any:
    """The pyarrow package, with its Parquet module loaded."""
    try:
        import pyarrow.parquet
    except ImportError:
        raise UsageError("Parquet needs the extra pdffleet[parquet]. Add it with: pip install pyarrow") from None
    return pyarrow
