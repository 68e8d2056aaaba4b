"""The instance that a manager or a worker runs on: its scratch folder, its log and its shutdown timer."""

import shutil
import subprocess
import time
from pathlib import Path

from pdffleet.executors.aws import protocol
from pdffleet.executors.aws.cluster import Cluster
from pdffleet.executors.aws.protocol import Role

_SHUTDOWN_MINUTES = 15
_PUSH_BACK_SECONDS = 120
_LOG_SECONDS = 5
_LOG_BYTES_UPLOADED = 1_000_000  # only the end of the log is uploaded


class ThisInstance:
    def __init__(self, cluster: Cluster, role: Role, epoch: int) -> None:
        home = Path.cwd()  # created by the user-data script, under a random name
        self.id = home.name.rpartition("-")[2]
        self.epoch = epoch
        self.scratch = home / "scratch"  # /tmp is held in memory on Amazon Linux 2023
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir()
        self._cluster = cluster
        self._log = home / "log"
        self._log_key = f"{protocol.log_prefix(epoch, role)}{self.id}.log"
        self._log_size = 0
        self._pushed_at = time.monotonic()
        self._logged_at = float("-inf")

    def still_healthy(self) -> None:
        """Postpones the shutdown timer and uploads the log. Call it from the main loop, so a hung instance stops."""
        now = time.monotonic()
        if now - self._pushed_at > _PUSH_BACK_SECONDS:
            self._pushed_at = now
            subprocess.run(["shutdown", "-h", f"+{_SHUTDOWN_MINUTES}"], check=True, capture_output=True, timeout=60)
        if now - self._logged_at > _LOG_SECONDS and (size := self._log.stat().st_size) != self._log_size:
            self._logged_at, self._log_size = now, size
            self._cluster.bucket.write(self._log_key, self._log.read_bytes()[-_LOG_BYTES_UPLOADED:])
