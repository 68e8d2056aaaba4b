"""The public Python API, which the `pdffleet` package re-exports."""

from pdffleet.api.conversion import Conversion, convert_pdf
from pdffleet.api.jobs import Report, run
from pdffleet.api.row import Row
from pdffleet.api.streams import Stream, stream

__all__ = ["Conversion", "Report", "Row", "Stream", "convert_pdf", "run", "stream"]
