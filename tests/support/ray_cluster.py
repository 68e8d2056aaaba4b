"""A real Ray cluster on loopback, with its probes and reports turned off. It lives in a process of its own."""

import contextlib
import importlib.metadata
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

QUIET = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_MODE": "token"}
QUIET["RAY_USAGE_STATS_REPORT_URL"] = "http://127.0.0.1:1/"  # a head reports even that reporting is off
QUIET["RAY_worker_niceness"] = "0"  # or its workers starve on a busy machine
QUIET["RAY_AUTH_TOKEN"] = os.urandom(16).hex()


class RayCluster:
    def __init__(self, python=sys.executable, port="0", **environment):
        self._home = Path(tempfile.mkdtemp(prefix="ray"))  # short, since sockets live in it
        (self._home / "ray_bootstrap_config.yaml").write_text("{}")  # or Ray asks the clouds' metadata addresses
        self._process = subprocess.Popen(
            [python, "-P", __file__, port],
            env=os.environ | QUIET | {"HOME": str(self._home), "RAY_TMPDIR": str(self._home)} | environment,
            cwd=self._home,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.address = self._ask("address")
        self.client_address = self._ask("client")

    def add_node(self):
        return self._ask("add")

    def kill(self, node):
        self._ask(f"kill {node}")

    def converters(self):
        """Returns the converter processes, whose parents are actors."""
        import psutil

        found = []
        for process in psutil.Process(self._process.pid).children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                found += [process] if "pdffleet.convert" in process.cmdline() else []
        return found

    def kill_client_server(self):
        self._ask("kill_client_server")

    def hide_nodes(self):
        """Leaves only the head's port reachable, and no node's socket, as from another machine."""
        (sockets,) = self._home.glob("ray/session_latest/sockets")
        sockets.rename(self._home / "hidden")

    def close(self):
        if self._process.returncode is None:
            self._process.communicate()
        shutil.rmtree(self._home, ignore_errors=True)

    def _ask(self, command):
        print(command, file=self._process.stdin, flush=True)
        return next(line for line in self._process.stdout if line.startswith("answer ")).split()[1]


def bare_python(folder):
    """Makes a virtual environment with Ray and its client, but without pdffleet and its other dependencies."""
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    (packages,) = folder.glob("lib/*/site-packages")
    for package in _needed_by("ray") + _needed_by("grpcio"):
        for name in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            if not (packages / name).exists():
                (packages / name).symlink_to(package.locate_file(name))
    (packages / "virtualenv.py").touch()  # Ray insists on it, but never uses it where it can clone an environment
    return folder / "bin/python"


def wheels_of_our_dependencies(folder):
    """Packs the installed dependencies as wheels, so that pip needs no index."""
    folder.mkdir()
    for package in _needed_by("pdffleet")[1:]:
        tag = package.read_text("WHEEL").rpartition("Tag: ")[2].split()[0]
        with zipfile.ZipFile(folder / f"{package.name.replace('-', '_')}-{package.version}-{tag}.whl", "w") as wheel:
            for file in package.files:
                if not {"..", "__pycache__"} & set(file.parts):
                    wheel.writestr(str(file), file.read_binary())
    return folder


def _needed_by(name):
    """Lists a package, and then everything that it needs."""
    from packaging.requirements import Requirement

    package = importlib.metadata.distribution(name)
    found = {package.name: package}
    for wanted in map(Requirement, package.requires or ()):
        if not wanted.marker or wanted.marker.evaluate({"extra": ""}):
            found |= {each.name: each for each in _needed_by(wanted.name)}
    return list(found.values())


def serve():
    from ray.cluster_utils import Cluster

    small = {"object_store_memory": 200_000_000, "node_ip_address": "127.0.0.1"}
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    head = {"num_cpus": 0, "include_dashboard": False, "ray_client_server_port": port}
    head["gcs_server_port"] = int(sys.argv[1])
    head["_system_config"] = {"health_check_period_ms": 500}  # so that a dead node is soon known to be
    cluster, nodes = Cluster(True, head_node_args=head | small), []
    addresses = {"address": cluster.address, "client": f"ray://127.0.0.1:{port}"}
    try:
        _wait_for(port)
        for command, *arguments in map(str.split, sys.stdin):
            if command == "add":
                nodes.append(cluster.add_node(num_cpus=1, **small))
            elif command == "kill":
                cluster.remove_node(nodes[int(arguments[0])], allow_graceful=False)
            elif command == "kill_client_server":
                cluster.head_node.all_processes["ray_client_server"][0].process.kill()
            print("answer", addresses.get(command, len(nodes) - 1), flush=True)
    finally:
        cluster.shutdown()


def _wait_for(port):
    for _ in range(1200):
        with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.1)
    raise TimeoutError("Ray's client server did not start")


if __name__ == "__main__":
    serve()
