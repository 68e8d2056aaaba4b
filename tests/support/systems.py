"""Differences on Windows, and the reasons why some tests cannot run there."""

import re
import sys

import pycurl
import pytest

ON_WINDOWS = sys.platform == "win32"
QUOTE = '"' if ON_WINDOWS else "'"  # around a value in a message
USES_SCHANNEL = bool(re.search(r"(?<!\()Schannel", pycurl.version))  # a library that is not in use is in brackets


def not_on_windows(reason):
    return pytest.mark.skipif(ON_WINDOWS, reason=reason)


sends_signals = not_on_windows("sends POSIX signals")
opens_a_job_from_linux = not_on_windows("the released job names its PDFs by Linux paths")
