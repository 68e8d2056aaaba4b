"""The `pdffleet` command."""

import errno
import gc
import importlib
import io
import os
import signal
import sys
from typing import NoReturn

from pdffleet import children
from pdffleet.errors import PdffleetError

INTERRUPTED = 130
# Any other first word is a run's INPUT.
NAMED_COMMANDS = ("convert", "check", "status", "retry", "export", "serve", "token", "aws")
_MODULES = {"convert": "convert", "serve": "service", "token": "service"}


def main() -> NoReturn:
    # Windows gives a pipe or a file the legacy code page, which would turn names in other scripts into question marks.
    encoding = "utf-8" if sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING") else None
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="replace", line_buffering=True)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        if _may_convert(sys.argv[1:]):
            children.start_converter_ahead()
        from pdffleet.cli import arguments

        command, values = arguments.parse(sys.argv[1:])
        # Imported after parsing, so that --help is quick.
        commands = importlib.import_module(f"pdffleet.cli.{_MODULES.get(command, 'commands')}")
        gc.freeze()  # imported objects live until exit, so the garbage collector need not scan them
        sys.exit(getattr(commands, command)(**values))
    except PdffleetError as error:
        _exit_now(error.exit_code, f"pdffleet: {error}")
    except KeyboardInterrupt:
        resumes = " Finished work is kept, and the same command resumes it." if sys.argv[1:2] != ["convert"] else ""
        _exit_now(INTERRUPTED, f"Interrupted.{resumes}")
    except OSError as error:
        if not _is_closed_pipe(error):
            raise
        os._exit(1)


def _may_convert(words: list[str]) -> bool:
    return len(words) > 1 and (words[0] == "convert" or words[0] not in NAMED_COMMANDS)


def _is_closed_pipe(error: OSError) -> bool:
    on_windows = sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
    return isinstance(error, BrokenPipeError) or on_windows


def _exit_now(status: int, message: str) -> NoReturn:
    """Prints the message and exits, without waiting for threads that are still downloading."""
    try:
        print(message, file=sys.stderr)
    finally:
        os._exit(status)
