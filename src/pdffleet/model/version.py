"""One state of a source: which bytes it had, and what they say of themselves."""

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
    validator: str | None = None  # by which its kind of source can tell, without the bytes, that they are the same
    metadata: Metadata = Metadata()

    def is_same(self, other: "Version") -> bool | None:
        """Tells whether both have the same bytes. Returns None where there is no telling."""
        if self.size != other.size:
            return False
        if self.sha256 and other.sha256:
            return self.sha256 == other.sha256
        return True if self.validator and self.validator == other.validator else None
