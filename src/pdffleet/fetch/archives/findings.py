"""What the reader of each kind of archive reports."""

from dataclasses import dataclass
from typing import NamedTuple

from pdffleet.model.member import Member


class Found(NamedTuple):
    name: str  # with bytes that are not UTF-8 as surrogates
    member: Member | None  # None for a file that is no PDF
    is_damage: bool = False  # its problem is that the archive is not whole


@dataclass
class BrokenOff(Exception):
    """Nothing more can be read of the archive."""

    is_cut: bool  # or else damaged
    within: Found | None = None  # the file in which it ends


class LostDirectory(Exception):
    """Every member of a zip has been found, but not by its directory."""


def is_named_pdf(path: str) -> bool:
    name = path.replace("\\", "/").rpartition("/")[2]
    return name.lower().endswith(".pdf") and not name.startswith("._")  # macOS leaves ._ files on other disks
