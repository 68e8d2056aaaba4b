"""Starts the emulators, runs the command, and stops everything."""

import contextlib
import ctypes
import logging
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from emulator.gateway import Gateway
from emulator.request import ACCOUNT

_SERVICES = ("S3", "SQS", "EC2", "IAM", "SSM", "STS")
_PR_SET_PDEATHSIG = 1


def main(command):
    # Remove the user's own AWS settings, so that nothing can reach a real account.
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(
        AWS_ACCESS_KEY_ID="emulated",
        AWS_SECRET_ACCESS_KEY="not-a-real-secret",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    )
    for name in ("no_proxy", "NO_PROXY"):
        if any(other.lower().endswith("_proxy") for other in os.environ):
            os.environ[name] = ",".join(filter(None, [os.environ.get(name), "127.0.0.1"]))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with contextlib.ExitStack() as stack:
            root = Path(
                stack.enter_context(tempfile.TemporaryDirectory(prefix="emulate-aws-", ignore_cleanup_errors=True))
            )
            ministack, ministack_port = _start_ministack(root)
            stack.callback(ministack.wait)
            stack.callback(ministack.kill)
            s3_port = int(os.environ.get("EMULATE_AWS_S3_PORT") or ministack_port)
            gateway = Gateway(root, ministack_port, _start_moto(), s3_port)
            stack.callback(gateway.instances.stop_all)
            threading.Thread(target=gateway.serve_forever, daemon=True).start()
            address = f"http://127.0.0.1:{gateway.server_port}"
            os.environ.update(
                {f"AWS_ENDPOINT_URL_{service}": address for service in _SERVICES}, AWS_ENDPOINT_URL=address
            )
            _wait_until_listening(ministack, ministack_port, root)
            status = _run(command)
    except KeyboardInterrupt:
        status = 130
    os._exit(status)  # without waiting for the servers' threads


def _run(command):
    try:
        process = subprocess.Popen(command)
    except OSError as error:
        print(f"emulate-aws: {command[0]}: {error.strerror}", file=sys.stderr)
        return 127
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: process.send_signal(number))
    status = process.wait()
    return 128 - status if status < 0 else status


def _start_ministack(root):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = {
        "GATEWAY_PORT": str(port),
        "BIND_HOST": "127.0.0.1",  # by default it listens on every address, and reaps Docker containers
        "SFTP_ENABLED": "0",
        "IOT_MTLS_ENABLED": "0",
        "DOCKER_HOST": f"unix://{root}/no-docker.sock",
        "MINISTACK_ACCOUNT_ID": ACCOUNT,
        # ministack checks signed links against its own keys.
        **{name: value for name, value in os.environ.items() if name.startswith("AWS_") and "ENDPOINT" not in name},
        "LOG_LEVEL": "ERROR",
        "TMPDIR": str(root),
        "HOME": str(root),
    }
    with open(root / "ministack.log", "w") as log:
        process = subprocess.Popen(
            [sys.executable, "-c", "from ministack.app import main; main()"],
            env=environment,
            cwd=root,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            preexec_fn=lambda: ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL),
        )
    return process, port


def _start_moto():
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.CRITICAL)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    return server.get_host_and_port()[1]


def _wait_until_listening(process, port, root):
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.05)
    sys.exit(f"emulate-aws: ministack did not start:\n{(root / 'ministack.log').read_text()}")
