"""The static type of a result row."""

from typing import Literal, TypedDict

from pdffleet.errors import ErrorCode
from pdffleet.model.warnings import WarningCode


class Row(TypedDict):
    """A line of results.jsonl. It also has the `keep` columns, which a type checker lets you read with `get`."""

    line: int
    operation: str | None
    url: str
    status: Literal["ok", "error"]
    outputs: list[str]  # paths relative to the summary's folder, or s3:// addresses
    error: ErrorCode | None
    message: str | None
    warnings: list[WarningCode]
    http_status: int | None
    final_url: str | None
    attempts: int | None
    page_count: int | None
    pdf_size: int | None
    pdf_sha256: str | None
    pdf_title: str | None
    pdf_author: str | None
    pdf_language: str | None
    pdf_created: str | None
    converted_at: str | None
    failed_pages: list[int] | None
    file_name: str | None
    pdf_version: str | None
    pdf_producer: str | None
    pdf_tagged: bool | None
    pdf_encrypted: bool | None
    pdf_standard: str | None
    text_language: str | None
    scanned_pages: list[int] | None
    warning_pages: dict[WarningCode, list[int]] | None
