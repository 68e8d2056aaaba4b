"""Starts child processes that run a pdffleet module and talk to their parent over two pipes."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import weakref
from typing import BinaryIO

_children: "weakref.WeakSet[subprocess.Popen[bytes]]" = weakref.WeakSet()
_starting = threading.Lock()  # held while a child starts; a fork then would inherit pipes that are not in `_children`
_ahead: "list[subprocess.Popen[bytes]]" = []  # a converter that was started early and is still unused

# A single malloc arena keeps a converter within its memory limit. The high thresholds keep a bitmap's memory for the
# next page, which avoids thousands of page faults.
_MALLOC = {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_THRESHOLD_": "32000000", "MALLOC_TRIM_THRESHOLD_": "128000000"}


def start_converter() -> "subprocess.Popen[bytes]":
    return _ahead.pop() if _ahead else start_child("pdffleet.convert", **_MALLOC)


def start_converter_ahead() -> None:
    """Starts the first converter now, so that it loads its modules while this process loads its own."""
    _ahead.append(start_converter())


def dismiss_unused_converter() -> None:
    while _ahead:
        with _ahead.pop() as unused:
            unused.kill()


def start_child(module: str, **environment: str) -> "subprocess.Popen[bytes]":
    with _starting:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), **environment},
            start_new_session=True,  # Ctrl-C does not reach it, and its Tesseract shares its process group
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        _children.add(child)
    return child


def kill_group(leader: int) -> None:
    """Kills a child and its process group. Windows has no such groups, so there it kills the child alone."""
    with contextlib.suppress(ProcessLookupError, PermissionError):  # the child has already exited
        if sys.platform == "win32":
            os.kill(leader, signal.SIGTERM)
        else:
            os.killpg(leader, signal.SIGKILL)


def pipes_to_parent() -> tuple[BinaryIO, BinaryIO]:
    """Returns a child's pipes from and to its parent, and hides them from libraries that use stdin or stdout."""
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for standard in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), standard)
    return pipes


def leave_sigterm_to_parent() -> None:
    """Ignores SIGTERM in a child. A service manager signals every process, and the death would be blamed on a PDF."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)


def _after_fork_in_child() -> None:
    """Detaches a forked process from our children, whose input pipes it would keep open after our death."""
    _starting.release()
    with open(os.devnull, "r+b") as nothing:
        for child in _children:
            child.returncode = 0  # so that the fork neither kills it nor waits for it
            for pipe in (child.stdin, child.stdout):
                if pipe and not pipe.closed:  # closing it would take a lock that another thread may have held
                    os.dup2(nothing.fileno(), pipe.fileno(), inheritable=False)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_starting.acquire, after_in_parent=_starting.release, after_in_child=_after_fork_in_child
    )
