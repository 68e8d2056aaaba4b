"""Decides which files and S3 objects a line may name, when the list comes from an untrusted user."""

import os
from pathlib import PurePath

from pdffleet import s3
from pdffleet.errors import Failure
from pdffleet.model import member
from pdffleet.model.task import HeldOriginal, Task, is_site
from pdffleet.options.parts import Readable


def may_read(address: str, readable: Readable) -> bool:
    """Returns whether an S3 address or an absolute path may be read. A path outside `readable` is never touched."""
    if readable is None:
        return True
    if address.startswith(s3.SCHEME):
        return s3.SCHEME in readable

    def is_inside(path: str) -> bool:
        return any(PurePath(path).is_relative_to(folder) for folder in readable if folder != s3.SCHEME)

    return is_inside(path := os.path.normpath(address)) and is_inside(os.path.realpath(path))


def require(task: Task, readable: Readable) -> None:
    """Raises if the task's source may not be read. The message does not reveal whether the source exists."""
    if readable is None or is_site(task.host) or isinstance(task.cached, HeldOriginal):
        return
    address = member.split(task.source)[0] if member.is_member(task.source) else task.source
    if may_read(address, readable):
        return
    if address.startswith(s3.SCHEME):
        raise Failure("address_refused", "This server does not read S3 objects. Give a web link, or the PDF itself.")
    message = "This is not a link, and the server does not read that path. Give an https:// link, or the PDF itself."
    raise Failure("address_refused", message)
