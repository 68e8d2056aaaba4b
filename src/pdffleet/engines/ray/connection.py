"""Joins a Ray cluster, or starts a private one on loopback."""

import contextlib
import logging
import os
import re
import secrets
import socket
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pdffleet
from pdffleet.errors import RunError
from pdffleet.settings import Settings

_TOKEN = secrets.token_hex(32)  # keeps this machine's other users out of a private Ray


@contextlib.contextmanager
def connected(settings: Settings) -> Iterator[None]:
    address = settings.ray_address or os.environ.get("RAY_ADDRESS") or "local"
    with contextlib.ExitStack() as stack:
        # Read when Ray is imported. Without it Ray listens on the LAN, and probes an outside address to find ours.
        with _environment({"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"} if address == "local" else {}):
            import ray

            if not ray.is_initialized():  # a program that is on a cluster already stays on it
                stack.callback(ray.shutdown)
                if address == "local":
                    _start_local(settings, Path(stack.enter_context(tempfile.TemporaryDirectory())))
                else:
                    _join(address)
        yield


def _start_local(settings: Settings, home: Path) -> None:
    import ray

    # Even with reporting off, Ray asks three clouds' metadata addresses unless it finds this file in its home.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    for_actors = dict.fromkeys(("HOME", "USERPROFILE"), str(Path.home()))
    private = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_TOKEN": _TOKEN}
    with _environment(dict.fromkeys(for_actors, str(home)) | private):
        ray.init(
            "local",
            num_cpus=settings.cores or None,
            include_dashboard=False,
            runtime_env={"env_vars": for_actors},
            logging_level=logging.ERROR,
            log_to_driver=False,
        )


def _join(address: str) -> None:
    import ray

    code = {"py_modules": [str(Path(pdffleet.__file__).parent)], "excludes": ["__pycache__"]}
    try:
        if place := re.fullmatch(r"(?:ray://)?\[?(.+?)\]?:(\d{1,5})", address):  # Ray itself would try for minutes
            socket.create_connection((place[1], int(place[2])), timeout=15).close()
        ray.init(address, runtime_env=code, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, OverflowError, ValueError, RuntimeError, ImportError) as error:
        raise RunError(f"The Ray cluster at {address} cannot be joined: {error}. Check --ray-address.") from None


@contextlib.contextmanager
def _environment(values: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)
