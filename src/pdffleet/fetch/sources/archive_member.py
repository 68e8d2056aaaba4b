"""A PDF inside an archive, on the client's disk or in S3."""

from pdffleet.errors import Failure
from pdffleet.fetch import sniff
from pdffleet.fetch.archives import byte_ranges
from pdffleet.fetch.sources.local_file import StagedCopy
from pdffleet.fetch.sources.source import NotModified, Reach
from pdffleet.model import member
from pdffleet.model.conversion import PdfFile
from pdffleet.model.task import Task
from pdffleet.options.parts import AwsOptions, FetchOptions


def copy_out(task: Task, path: str, options: FetchOptions, aws: AwsOptions) -> str:
    """Copies a member to `path` and returns its validator, or raises `NotModified`."""
    from pdffleet.fetch.archives import extraction  # imported late: most jobs need no archive reader

    if not (place := task.place):
        raise Failure("not_found", "The name holds a control character; rename the file.")
    extraction.check(place, options.max_size)
    archive = byte_ranges.open_file(member.split(task.address)[0], aws)

    def validator() -> str:
        return f"{archive.validator} {place.offset}"

    if task.unwanted_validator and task.unwanted_validator == validator():
        raise NotModified
    extraction.extract(archive, place, path, options.max_size)
    return validator()


class LocalMember(StagedCopy):
    reach = Reach.CLIENT

    def fetch(self) -> PdfFile:
        self.validator = copy_out(self.task, self.path, self.place.options, self.place.aws)
        return sniff.as_pdf(self.path)


class S3Member(LocalMember):
    reach = Reach.WITH_CREDENTIALS

    def fetch(self) -> PdfFile:
        pdf = super().fetch()
        self.contact.sign = "answered"
        return pdf
