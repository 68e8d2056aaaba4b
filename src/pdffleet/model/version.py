"""A version of a source: its size, hash and validator, and the PDF's metadata."""

from msgspec import Struct


class Metadata(Struct, frozen=True, omit_defaults=True):
    title: str | None = None
    author: str | None = None
    language: str | None = None
    created: str | None = None  # ISO 8601, as exact as the PDF gives it
    version: str | None = None
    producer: str | None = None
    is_tagged: bool | None = None
    is_encrypted: bool | None = None
    standard: str | None = None  # as claimed, such as PDF/A-2b


class Version(Struct, frozen=True, omit_defaults=True):
    size: int
    sha256: str | None = None  # None where only a part was fetched
    validator: str | None = None  # such as an ETag: shows that the source is unchanged without reading its bytes
    metadata: Metadata = Metadata()

    def is_same(self, other: "Version") -> bool | None:
        """Returns whether both versions have the same bytes, or None if that cannot be known."""
        if self.size != other.size:
            return False
        if self.sha256 and other.sha256:
            return self.sha256 == other.sha256
        return True if self.validator and self.validator == other.validator else None
