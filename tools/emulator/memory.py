"""Limits an instance's processes to its type's memory, if this user may create a control group."""

import contextlib
import re
from pathlib import Path

_GROUPS = Path("/sys/fs/cgroup")
_FOR_THE_SYSTEM = 200 * 2**20  # about what the kernel, systemd and the SSM agent take


class MemoryLimit:
    def __init__(self, name, mebibytes):
        self.bytes = mebibytes * 2**20 - _FOR_THE_SYSTEM
        self._kills = 0
        if own := re.search(r"(?m)^\d+:memory:/(.*)", Path("/proc/self/cgroup").read_text()):
            self._group, limit, self._events = _GROUPS / "memory" / own[1], "limit_in_bytes", "oom_control"
        else:
            self._group, limit, self._events = _GROUPS, "max", "events"
        self._group /= f"emulate-aws-{name}"
        try:
            self._group.mkdir()
            with open(self._group / f"memory.{limit}", "r+") as setting:
                setting.write(str(self.bytes))
        except OSError:
            self.bytes = None

    @property
    def entering(self):
        """A shell command prefix that moves the shell into the control group."""
        return f"echo $$ >{self._group}/cgroup.procs; " if self.bytes else ""

    def kills(self):
        """Returns how many processes were killed for lack of memory."""
        with contextlib.suppress(OSError):
            self._kills = int(re.search(r"oom_kill (\d+)", (self._group / f"memory.{self._events}").read_text())[1])
        return self._kills

    def remove(self):
        """Removes the control group. Returns False if a process is still in it."""
        self.kills()
        with contextlib.suppress(OSError):
            self._group.rmdir()
        return not self._group.exists()
