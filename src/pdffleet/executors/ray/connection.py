"""Joins a Ray cluster, or starts a private one on loopback."""

import contextlib
import importlib.util
import json
import logging
import os
import re
import secrets
import signal
import socket
import warnings
from collections.abc import Iterator
from pathlib import Path

from tenacity import RetryError, Retrying, retry_if_exception_type, stop_after_attempt

import pdffleet
from pdffleet import children
from pdffleet.errors import RunError, UsageError

_PRIVATE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or Ray listens on the LAN, and probes an outside address to find ours
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),  # keeps this machine's other users out
}
_GRPC_UNIMPLEMENTED = 12


@contextlib.contextmanager
def connected(address: str | None, cores: int) -> Iterator[None]:
    import ray

    address = address or os.environ.get("RAY_ADDRESS") or "local"
    with contextlib.ExitStack() as stack:
        if not ray.is_initialized():  # a program that is on a cluster already stays on it
            on_termination = signal.getsignal(signal.SIGTERM)
            if address == "local":
                _start_local(cores, stack)
            else:
                stack.callback(ray.shutdown)
                _join(address)
            with contextlib.suppress(ValueError, TypeError):  # in another thread, or if the handler was not Python's
                signal.signal(signal.SIGTERM, on_termination)  # Ray's own prints a stack, and exits with 1
        warnings.filterwarnings("ignore", "More than 10MB of messages")  # advice from Ray's client, for programmers
        yield


def _start_local(cores: int, stack: contextlib.ExitStack) -> None:
    from ray._private import ray_constants

    # Ray reads this setting from the environment at its import. With it on, it would look for the head on the LAN.
    stack.callback(setattr, ray_constants, "ENABLE_RAY_CLUSTER", ray_constants.ENABLE_RAY_CLUSTER)
    ray_constants.ENABLE_RAY_CLUSTER = False
    try:
        # On a busy machine, Ray now and then gives up waiting for one of its own processes.
        for attempt in Retrying(stop=stop_after_attempt(3)):
            with attempt:
                stack.enter_context(_private_ray(cores))
    except RetryError as error:
        raise RunError(f"Ray did not start on this machine: {error.last_attempt.exception()}") from None


@contextlib.contextmanager
def _private_ray(cores: int) -> Iterator[None]:
    """Starts a Ray under a keeper process, and joins it. Leaving closes the keeper's input, and waits for its end."""
    import ray

    for_actors = dict.fromkeys(("HOME", "USERPROFILE"), str(Path.home()))
    with children.start_child("pdffleet.executors.ray.keeper", PDFFLEET_CORES=str(cores), **_PRIVATE) as keeper:
        assert keeper.stdout
        reply = json.loads(keeper.stdout.readline() or "{}")
        if "address" not in reply:
            raise RunError(reply.get("error", "it ended at once. Check that the temporary folder can be written."))
        try:
            with _environment(_PRIVATE):
                ray.init(
                    reply["address"],
                    runtime_env={"env_vars": for_actors},
                    logging_level=logging.ERROR,
                    log_to_driver=False,
                )
            yield
        finally:
            ray.shutdown()


def _join(address: str) -> None:
    import ray

    is_client = address.startswith("ray://")
    if is_client and not importlib.util.find_spec("grpc"):
        raise UsageError(f'A ray:// address needs Ray\'s client: pip install "ray[client]=={ray.__version__}"')
    code = {"py_modules": [str(Path(pdffleet.__file__).parent)], "excludes": ["__pycache__"]}
    try:
        if place := re.fullmatch(r"(?:ray://)?(\[?(.+?)\]?):(\d{1,5})", address):  # Ray itself would try for minutes
            socket.create_connection((place[2], int(place[3])), timeout=15).close()
            if not is_client:
                _require_node(address, host=place[1])
        # The process that a head forks for each client now and then dies at once (ray-project/ray#63202).
        aborted = retry_if_exception_type(ConnectionAbortedError)
        for attempt in Retrying(
            retry=aborted, stop=stop_after_attempt(3), after=lambda _: ray.shutdown(), reraise=True
        ):
            with attempt:
                ray.init(address, runtime_env=dict(code), logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, OverflowError, ValueError, RuntimeError, ImportError) as error:
        cause = str(error).strip().rpartition("\n")[2] if isinstance(error, ConnectionAbortedError) else str(error)
        remedy = "" if is_client else " From a machine that is not one of its nodes, use ray://HEAD:10001."
        raise RunError(
            f"The Ray cluster at {address} cannot be joined: {cause.rstrip('.')}. Check --ray-address.{remedy}"
        ) from None


def _require_node(address: str, host: str) -> None:
    """A driver talks to its node through a socket file. Ray would look for one for a minute, and not say why."""
    from ray.exceptions import RpcError

    try:
        from ray._raylet import GcsClient  # type: ignore[attr-defined]

        nodes = GcsClient(address=address).get_all_node_info(timeout=15).values()
        is_node = any(os.path.exists(node.raylet_socket_name) for node in nodes)
    except Exception as error:  # the interface is private, so ray.init has the last word
        if isinstance(error, RpcError) and error.rpc_code == _GRPC_UNIMPLEMENTED:
            raise RunError(
                f"{address} is not a Ray head's own port. If it is for clients, use ray://{address}."
            ) from None
        return
    if not is_node:
        raise RunError(
            f"This machine is not a node of the Ray cluster at {address}, and such an address works only on a node. "
            f"From here, use --ray-address ray://{host}:10001, or run the command on the head."
        )


def is_lost_connection(error: Exception) -> bool:
    """Ray's client has no one error for a connection that is gone for good."""
    import ray

    is_from_grpc = type(error).__module__.startswith("grpc") or "RPC on closed channel" in str(error)
    return isinstance(error, ConnectionError) or is_from_grpc or not ray.is_initialized()


@contextlib.contextmanager
def losing_the_cluster() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # our own output
        raise
    except Exception as error:
        if is_lost_connection(error):
            raise RunError(
                "The connection to the Ray cluster was lost. Finished work is kept, and the same command resumes it."
            ) from None
        raise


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
