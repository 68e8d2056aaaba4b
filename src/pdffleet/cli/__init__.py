"""The `pdffleet` command."""

import io
import os
import signal
import sys
from typing import NoReturn

from pdffleet.errors import PdffleetError

INTERRUPTED = 130


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace", line_buffering=True)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        from pdffleet.cli import arguments

        command, values = arguments.parse(sys.argv[1:])
        from pdffleet.cli import commands  # only now, which keeps --help quick

        sys.exit(commands.COMMANDS[command](**values))
    except PdffleetError as error:
        _leave(error.exit_code, f"pdffleet: {error}")
    except KeyboardInterrupt:
        _leave(INTERRUPTED, "Interrupted. Finished work is kept, and the same command resumes it.")
    except BrokenPipeError:
        os._exit(1)


def _leave(status: int, message: str) -> NoReturn:
    """Without waiting for the threads whose downloads are still in flight."""
    try:
        print(message, file=sys.stderr)
    finally:
        os._exit(status)
