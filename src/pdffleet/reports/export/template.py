"""The --name template, such as "{Year}/{Record ID}", which is filled in from each row."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote

from pdffleet.errors import UsageError
from pdffleet.model.formats import MEDIA_TYPES
from pdffleet.reports.export import file_names

SOURCE_NAME = "source_name"
DEFAULT = f"{{{SOURCE_NAME}}}"

_FIELD = re.compile(r"\{([^{}]*)\}")
_PDF_ENDING = re.compile(r"(?i)\.pdf$")
_ARCHIVE = re.compile(r"(?i)^(?!https?://).*?\.(zip|tar|tgz|warc)(\.gz)?#")  # before a member's name
_SLASH_OUTSIDE_A_FIELD = re.compile(r"[/\\](?![^{}]*\})")


class Name(NamedTuple):
    wanted: list[str]  # the folders and the file, as the row spells them
    stem: str  # the safe path, with no number or ending

    @property
    def is_exact(self) -> bool:
        return self.wanted == self.stem.split("/")


class Template:
    def __init__(self, text: str, fields: Sequence[str]) -> None:
        stem, ending = os.path.splitext(text)
        # Any extension in the template is dropped, since each output adds its own.
        self._parts = _SLASH_OUTSIDE_A_FIELD.split(stem if ending.lower() in MEDIA_TYPES else text)
        self.depth = len(self._parts) - 1  # of folders
        known = list(dict.fromkeys([*fields, SOURCE_NAME]))
        self._fields = {name: _field_named(name, known) for name in _FIELD.findall(text)}
        if not self._fields or re.search("[{}]", _FIELD.sub("", text)):
            raise UsageError(f'--name needs fields in braces, as in "{{line}}". The fields are: {", ".join(known)}.')
        if any(part.strip() in ("", ".", "..") for part in self._parts) or re.match(r"[A-Za-z]:[/\\]", text):
            raise UsageError(f"--name {text} must be a path within the folder, with no empty part, no . and no ..")

    def name_of(self, record: Mapping[str, Any], file_name: str | None) -> Name:
        def value(found: re.Match[str]) -> str:
            field = self._fields[found[1]]
            return _text(record[field]) if field in record else _source_name(record["url"], file_name)

        wanted = [_FIELD.sub(value, part) for part in self._parts]
        return Name(wanted, "/".join(map(file_names.safe, wanted)))


def _field_named(name: str, fields: list[str]) -> str:
    """Returns the field that a name means. Without an exact match, a user's column takes priority over our fields."""
    by_lower_case = {field.strip().casefold(): field for field in fields}
    loose = name.strip().casefold()
    if field := name if name in fields else by_lower_case.get(f"input_{loose}") or by_lower_case.get(loose):
        return field
    raise UsageError(
        f"--name: there is no field {name!r}. The fields are: {', '.join(fields)}. For another column of the list, "
        "run the job's command again with --keep and its name; nothing is fetched again."
    )


def _text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if isinstance(value, float) and value.is_integer():  # a column of IDs with a gap in it, from a data frame
        return str(int(value))
    return "" if value is None else str(value)


def _source_name(source: str, file_name: str | None) -> str:
    """Returns the last part of a link or path, without .pdf.

    If that has no .pdf, the server's file name is preferred.
    """
    source = _ARCHIVE.sub("", source)
    is_link = "://" in source
    if source.lower().startswith(("http", "ftp")) and is_link:
        source = re.split("[?#]", source)[0]
    last = re.split(r"[/\\]", source.rstrip("/"))[-1]
    own = unquote(last) if is_link else last
    return _PDF_ENDING.sub("", own if _PDF_ENDING.search(own) else file_name or own)
