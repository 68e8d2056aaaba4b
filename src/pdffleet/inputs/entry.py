"""Makes entries from a list's lines. An entry is one operation on one source, or a bad line."""

import functools
import itertools
import os
import re
from collections.abc import Callable, Sequence

from pdffleet import quoting, s3
from pdffleet.errors import Failure, UsageError
from pdffleet.fetch import urls
from pdffleet.fetch.archives import kinds
from pdffleet.fetch.sources.kinds import locate
from pdffleet.fetch.sources.local_file import LocalFile
from pdffleet.fetch.sources.permission import may_read
from pdffleet.fetch.sources.web import WebLink
from pdffleet.inputs.archives import MemberFinder
from pdffleet.inputs.lists import spelling
from pdffleet.inputs.lists.cells import trim
from pdffleet.inputs.lists.text import LONGEST_LINE
from pdffleet.model.entry import Entry
from pdffleet.model.formats import ANY_OPERATION, FORMATS, Operation, operation_meant
from pdffleet.model.member import address_of
from pdffleet.options.parts import AwsOptions, ListOptions
from pdffleet.redaction import redact_listed

_SHOWN_LENGTH = 300
_MOST_ENDINGS = 100  # occurrences of ".zip#" and the like that are tried in a path; each costs a disk access
_PLAIN_LINK = re.compile(r"https?://[!-+\--:<-{]*")  # ASCII with no space, comma, semicolon or bar
_UNPRINTABLE = re.compile("[\0-\x1f\x7f\ud800-\udfff]")
_OTHER_NAMES = {
    "topng": "ToImage",
    "tojpg": "ToImage",
    "tojpeg": "ToImage",
    "thumbnail": "ToImage",
    "tomd": "ToMarkdown",
}

OnSkip = Callable[[int, str, str], None]  # called for each line that gets no row, with its number, reason and text


class EntryMaker:
    """Makes entries with the settings that all lines share: the options, and the folder `base` for relative paths."""

    def __init__(
        self, options: ListOptions, base: str, skip: OnSkip, aws: AwsOptions | None, notice: Callable[[str], None]
    ) -> None:
        self.options, self.base, self.skip, self.notice = options, base, skip, notice
        self.aws = aws or AwsOptions()
        if unknown := [name for name in options.op if not operation_meant(name)]:
            raise UsageError(f"--op {unknown_operation(unknown[0])}")
        self.defaults = tuple(dict.fromkeys(filter(None, map(operation_meant, options.op))))

    def require_operation(self, what: str) -> None:
        if not self.defaults:
            raise UsageError(f"{what}, not a list. Say what to do with it, as in --op ToImage.")

    def is_file(self, given: str) -> bool:
        if _UNPRINTABLE.search(given):
            return False
        path = os.path.join(self.base, os.path.expanduser(given))
        return may_read(path, self.options.readable) and os.path.isfile(path)

    def entries(self, line: int, operations: Sequence[Operation], cell: str, kept: str | None = None) -> list[Entry]:
        if not self.options.split:
            return self.entries_of_one(line, operations, cell, kept)
        parts = [trim(part) for part in cell.replace(self.options.split, "\n").split("\n")]
        links = list(filter(None, parts)) or [""]
        return [entry for link in links for entry in self.entries_of_one(line, operations, link, kept)]

    def entries_of_one(
        self, line: int, operations: Sequence[Operation], given: str, kept: str | None = None
    ) -> list[Entry]:
        try:
            if "#" in given and (inside := self._archive_and_name(given)):
                archive, host = locate(inside[0], self.base)
                source, member = address_of(archive, inside[1]), self._finder.find(archive, inside[1])
                return [
                    Entry(line, name, redact_listed(given), source, host, None, kept, member, unsettled=True)
                    for name in operations
                ]
            source, host = self._locate(given)
        except Failure as failure:
            return [bad(line, given, failure.message, operation, kept) for operation in operations]
        return [Entry(line, operation, redact_listed(given), source, host, None, kept) for operation in operations]

    @functools.cached_property
    def _finder(self) -> MemberFinder:
        return MemberFinder(self.aws)

    def _archive_and_name(self, given: str) -> tuple[str, str] | None:
        """Splits ARCHIVE#MEMBER, or returns None for any other source. In a web link, # starts a fragment."""
        in_s3 = given.lower().startswith("s3://")
        if _UNPRINTABLE.search(given) or (not in_s3 and (spelling.is_link(given) or self.is_file(given))):
            return None
        for ending in itertools.islice(kinds.ENDING.finditer(given), _MOST_ENDINGS):
            archive, name = given[: ending.end()], given[ending.end() + 1 :]
            if name and (may_read(s3.SCHEME, self.options.readable) if in_s3 else self.is_file(archive)):
                return archive, name
        return None

    def _locate(self, given: str) -> tuple[str, str]:
        if _PLAIN_LINK.fullmatch(given):  # the usual case, which needs none of the tests below
            return WebLink.locate(given, self.base)
        if not given:
            raise Failure("bad_line", "There is no link; add one, or remove the line.")
        if (separator := spelling.separator_in(given)) and not self.is_file(given):
            remedy = f"add --split {quoting.in_quotes(separator)}"
            raise Failure("bad_line", f"There are several links; to give each a row, {remedy}.")
        if not given.isprintable() and _UNPRINTABLE.search(given):
            raise Failure("bad_line", "The source holds a control character, or bytes that are not text; retype it.")
        if link := spelling.full_link(given):
            return LocalFile.locate(given, self.base) if self.is_file(given) else locate(link, self.base)
        return locate(given, self.base)


def printable(text: str) -> str:
    """Returns a list's text as a row or a message shows it: short, on one line, and with no user info."""
    text = _UNPRINTABLE.sub(
        lambda found: " " if found[0] in "\t\n" else "\ufffd", redact_listed(text[: urls.LONGEST_LINK])
    )
    return text if len(text) <= _SHOWN_LENGTH else text[:_SHOWN_LENGTH] + "…"


def bad(line: int, text: str, problem: str, operation: Operation | None = None, kept: str | None = None) -> Entry:
    return Entry(line, operation, printable(text), problem=f"Line {line}: {_UNPRINTABLE.sub(' ', problem)}", kept=kept)


def too_long(line: int, text: str) -> Entry:
    problem = f"The line is longer than the limit of {LONGEST_LINE:,} characters; are line breaks missing?"
    return bad(line, text, problem)


def unknown_operation(word: str) -> str:
    import difflib  # imported late: only a list with a mistake needs it

    names = {operation.lower(): operation for operation in FORMATS} | _OTHER_NAMES
    near = difflib.get_close_matches(word.lower()[:40], names, 1, 0.5)
    hint = f"did you mean {names[near[0]]}?" if near else f"use {ANY_OPERATION}."
    return f"{redact_listed(word)[:40]!r} is not an operation; {hint}"
