"""The name that a server gives a file, in its Content-Disposition header."""

import re
from email.message import Message
from email.utils import collapse_rfc2231_value
from urllib.parse import unquote

from pdffleet.fetch.http.session import Response

_LONGEST = 255  # characters, as on most file systems


def of(response: Response) -> str | None:
    """Returns the name without any folders, or None if the server gives none."""
    if not (header := response.headers.get("content-disposition")):
        return None
    message = Message()
    message["content-disposition"] = header.decode(errors="replace")
    names = [value for key, value in message.get_params([], "content-disposition") if key == "filename"]
    if not names:
        return None
    # The library lists filename* last, and that form outranks the plain one, which browsers take to be escaped.
    name = unquote(names[-1]) if isinstance(names[-1], str) else collapse_rfc2231_value(names[-1])
    return "".join(filter(str.isprintable, re.split(r"[/\\]", name)[-1])).strip()[:_LONGEST] or None
