"""A real Ray cluster on loopback, with its probes and reports turned off. It lives in a process of its own."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

QUIET = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_MODE": "token"}
QUIET["RAY_USAGE_STATS_REPORT_URL"] = "http://127.0.0.1:1/"  # a head reports even that reporting is off
QUIET["RAY_AUTH_TOKEN"] = os.urandom(16).hex()


class RayCluster:
    def __init__(self):
        self._home = Path(tempfile.mkdtemp(prefix="ray"))  # short, since sockets live in it
        (self._home / "ray_bootstrap_config.yaml").write_text("{}")  # or Ray asks the clouds' metadata addresses
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__],
            env=os.environ | QUIET | {"HOME": str(self._home), "RAY_TMPDIR": str(self._home)},
            cwd=self._home,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.address = self._ask("address")

    def add_node(self):
        return self._ask("add")

    def kill(self, node):
        self._ask(f"kill {node}")

    def close(self):
        self._process.communicate()
        shutil.rmtree(self._home, ignore_errors=True)

    def _ask(self, command):
        print(command, file=self._process.stdin, flush=True)
        return next(line for line in self._process.stdout if line.startswith("answer ")).split()[1]


def serve():
    from ray.cluster_utils import Cluster

    small = {"object_store_memory": 200_000_000, "node_ip_address": "127.0.0.1"}
    cluster, nodes = Cluster(True, head_node_args={"num_cpus": 0, "include_dashboard": False, **small}), []
    try:
        for command, *arguments in map(str.split, sys.stdin):
            if command == "add":
                nodes.append(cluster.add_node(num_cpus=1, **small))
            elif command == "kill":
                cluster.remove_node(nodes[int(arguments[0])], allow_graceful=False)
            print("answer", cluster.address if command == "address" else len(nodes) - 1, flush=True)
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    serve()
