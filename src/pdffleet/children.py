"""Child processes that run a module of ours, and talk to their parent over two pipes."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import weakref
from typing import BinaryIO

_children: "weakref.WeakSet[subprocess.Popen[bytes]]" = weakref.WeakSet()
_starting = threading.Lock()  # a fork meanwhile would take along pipes that nobody knows of yet
_ahead: "list[subprocess.Popen[bytes]]" = []  # a converter that nothing has asked for yet

# One arena fits the memory limit. A bitmap's memory is kept for the next page, which spares thousands of page faults.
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
            start_new_session=True,  # out of Ctrl-C's reach, and in one group with its Tesseract
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        _children.add(child)
    return child


def kill_group(leader: int) -> None:
    """Kills a child and its process group. Windows has no such groups, so there it kills the child alone."""
    with contextlib.suppress(ProcessLookupError, PermissionError):  # it has ended already
        if sys.platform == "win32":
            os.kill(leader, signal.SIGTERM)
        else:
            os.killpg(leader, signal.SIGKILL)


def pipes_to_parent() -> tuple[BinaryIO, BinaryIO]:
    """In a child: its input and its output, which no library can then wait on or print into."""
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for standard in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), standard)
    return pipes


def leave_sigterm_to_parent() -> None:
    """In a child: a service manager sends SIGTERM to every process, and a death by it would be blamed on a PDF."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)


def _after_fork_in_child() -> None:
    """A fork's copy of a child's input would keep that child alive after its parent's death."""
    _starting.release()
    with open(os.devnull, "r+b") as nothing:
        for child in _children:
            child.returncode = 0  # so it is neither killed nor waited for
            for pipe in (child.stdin, child.stdout):
                if pipe and not pipe.closed:  # closing it would take a lock that another thread may have held
                    os.dup2(nothing.fileno(), pipe.fileno(), inheritable=False)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_starting.acquire, after_in_parent=_starting.release, after_in_child=_after_fork_in_child
    )
