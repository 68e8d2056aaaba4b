"""Imports optional dependencies, and says how to install one that is missing."""

from typing import Any

from pdffleet.errors import UsageError


def parquet() -> Any:
    """Returns the pyarrow package, with its Parquet module loaded."""
    try:
        import pyarrow.parquet
    except ImportError:
        raise UsageError("Parquet needs the extra pdffleet[parquet]. Add it with: pip install pyarrow") from None
    return pyarrow
