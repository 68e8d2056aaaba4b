"""Maps an address to its kind of source. To add a kind, put a `Source` subclass in a new module and list it here."""

import re

from pdffleet import s3
from pdffleet.errors import Failure
from pdffleet.fetch.sources.archive_member import LocalMember, S3Member
from pdffleet.fetch.sources.local_file import LocalFile
from pdffleet.fetch.sources.s3_object import S3Object
from pdffleet.fetch.sources.source import Source
from pdffleet.fetch.sources.web import WebLink
from pdffleet.model.member import is_member

_BY_SCHEME: dict[str, type[Source]] = {"http": WebLink, "https": WebLink, "ftp": WebLink, "s3": S3Object}
_SCHEME = re.compile(r"([a-zA-Z][\w+.-]+):")
_SCHEMES_WITHOUT_SLASHES = ("javascript", "data", "mailto", "doi", "file")


def locate(given: str, base: str) -> tuple[str, str]:
    """Returns a source's address and host. A relative path is resolved against the folder `base`."""
    found = _SCHEME.match(given)
    scheme = found[1].lower() if found else ""
    if kind := _BY_SCHEME.get(scheme):
        return kind.locate(given, base)
    if found and (given.startswith("/", found.end()) or scheme in _SCHEMES_WITHOUT_SLASHES):
        known = ", ".join(_BY_SCHEME)
        raise Failure("bad_line", f"{scheme[:20]}: links are not read; give a path, or a link of these kinds: {known}.")
    return LocalFile.locate(given, base)


def kind_of(address: str) -> type[Source]:
    if is_member(address):
        return S3Member if address.startswith(s3.SCHEME) else LocalMember
    return _BY_SCHEME.get(address.partition("://")[0], LocalFile)
