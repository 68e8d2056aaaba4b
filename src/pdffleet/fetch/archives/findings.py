"""The results and exceptions that the zip, tar and WARC readers share."""

from dataclasses import dataclass
from typing import NamedTuple

from pdffleet.model.member import Member


class Found(NamedTuple):
    name: str  # with bytes that are not UTF-8 as surrogates
    member: Member | None  # None for a file that is no PDF
    is_damage: bool = False  # its `problem` is that the archive is truncated or damaged


@dataclass
class CannotContinue(Exception):
    """The rest of the archive cannot be read."""

    is_cut: bool  # True if it is truncated, False if it is damaged
    within: Found | None = None  # the member in which reading stopped


class LostDirectory(Exception):
    """A zip file's directory is unusable, but all its members were found by their local headers."""


def is_named_pdf(path: str) -> bool:
    name = path.replace("\\", "/").rpartition("/")[2]
    return name.lower().endswith(".pdf") and not name.startswith("._")  # "._" files hold macOS metadata
