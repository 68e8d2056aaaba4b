"""A PDF on the client's disk."""

import contextlib
import os
import re
import stat

from pdffleet.errors import Failure
from pdffleet.fetch import diagnose, sniff
from pdffleet.fetch.sources.source import FileChanged, NotModified, Reach, Source
from pdffleet.model.conversion import PdfFile
from pdffleet.model.outcome import Outcome
from pdffleet.options.parts import AwsOptions, FetchOptions


def status_of(address: str) -> os.stat_result:
    """Returns `os.stat` of a file. Raises a `Failure` unless it is a readable regular file."""
    try:
        status = os.stat(address)
    except UnicodeError:
        raise Failure("not_found", "This machine's locale cannot encode the path; set PYTHONUTF8=1.") from None
    except OSError as error:
        if re.search(r"[/\\]www\.[\w.-]+[/\\]", address):
            raise Failure("not_found", "There is no such file; if this is a link, start it with https://.") from None
        raise Failure("not_found", f"{error.strerror}; a path is taken relative to the list's folder.") from None
    if not stat.S_ISREG(status.st_mode):  # reading a pipe or a device might never end
        message = "This is a folder or a device, not a file; a folder of PDFs can be given as INPUT."
        raise Failure("not_found", message)
    if not os.access(address, os.R_OK):
        raise Failure("not_found", "The file may not be read; check its permissions.")
    return status


def validator_of(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns}"


def change_stamp(address: str) -> object:
    """Returns a value that differs after any change to the file, even one that restores its size and its time."""
    with contextlib.suppress(OSError, ValueError):
        status = os.stat(address)
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None


class LocalFile(Source):
    reach = Reach.CLIENT

    @staticmethod
    def locate(given: str, base: str) -> tuple[str, str]:
        path = os.path.normpath(os.path.join(base, os.path.expanduser(given)))
        if not path.isascii() and re.search("[\ud800-\udfff]", path):
            raise Failure("bad_line", "The name of a folder above this file is not UTF-8; rename it.")
        return path, ""

    @staticmethod
    def inspect(address: str, options: FetchOptions, aws: AwsOptions) -> str:
        status = status_of(address)
        if status.st_size > options.max_size:
            raise diagnose.too_large(options.max_size)
        return validator_of(status)

    def fetch(self) -> PdfFile:
        self._stamp = change_stamp(self.task.source)
        self.validator = self.inspect(self.task.source, self.place.options, self.place.aws)
        if self.validator == self.task.unwanted_validator:
            raise NotModified
        try:
            return sniff.as_pdf(self.task.source)
        except OSError as error:
            raise diagnose.unreadable(error) from None

    def check_unchanged(self) -> None:
        if change_stamp(self.task.source) != self._stamp:
            raise FileChanged


class StagedCopy(Source):
    """A file that the client has copied to the intermediate store. A list can never name a file on a worker's disk."""

    def fetch(self) -> PdfFile:
        if not (path := self.place.intermediates.get(self.task.staged_input, self.path)):
            raise Failure("not_found", "The job's copy of this file is gone; retry the line.", retryable=True)
        self.validator = self.task.staged_validator
        return sniff.as_pdf(path)

    def describe(self, outcome: Outcome) -> None:
        outcome.final_url = self.task.member.target if self.task.member else None
