"""The process that supervises a private Ray. When its input closes, it kills Ray's processes and removes their files.

The input closes however the command ends. Ray's own clean-up would leave its agents and busy workers running.
"""

import contextlib
import os
import signal
import sys
import tempfile
import threading
import time
from pathlib import Path

from pdffleet import children, filesystem

_LONGEST_PARENT = 30  # bytes; Ray adds up to 77 to make a socket's path, which is limited to 107
_REMOVALS = 20


def main() -> None:
    incoming, outgoing = children.pipes_to_parent()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.ExitStack() as stack:
        home, session = tempfile.mkdtemp(prefix="pdffleet-"), tempfile.mkdtemp(prefix="ray", dir=_session_parent())
        stack.callback(_remove, home, session)
        # Even with reporting off, Ray asks three clouds' metadata addresses unless it finds this file in its home.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        head = children.start_child(
            "pdffleet.executors.ray.head",
            **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR"), home),
            RAY_TMPDIR=session,
            RAY_process_group_cleanup_enabled="0",  # or each worker leaves the head's process group
        )
        stack.callback(head.wait)
        stack.callback(children.kill_group, head.pid)

        def pass_on_the_reply() -> None:
            assert head.stdout
            with outgoing:
                outgoing.write(head.stdout.readline())

        threading.Thread(target=pass_on_the_reply, daemon=True).start()
        incoming.read()


def _session_parent() -> str:
    usual = tempfile.gettempdir()
    fits = sys.platform == "win32" or len(os.fsencode(usual)) <= _LONGEST_PARENT
    parent = os.environ.get("RAY_TMPDIR") or (usual if fits else "/tmp")
    os.makedirs(parent, exist_ok=True)
    return os.path.abspath(parent)


def _remove(*folders: str) -> None:
    """Removes folders, with retries, since a dying process may still add a file."""
    for _ in range(_REMOVALS):
        for folder in folders:
            filesystem.discard_folder(folder)
        if not any(map(os.path.exists, folders)):
            return
        time.sleep(0.1)


if __name__ == "__main__":
    main()
