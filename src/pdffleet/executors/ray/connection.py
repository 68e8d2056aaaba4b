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
        if not ray.is_initialized():  # a program that is already connected keeps its connection
            on_termination = signal.getsignal(signal.SIGTERM)
            if address == "local":
                _start_local(cores, stack)
            else:
                stack.callback(ray.shutdown)
                _join(address)
            with contextlib.suppress(ValueError, TypeError):  # not the main thread, or not a Python handler
                signal.signal(signal.SIGTERM, on_termination)  # Ray's handler prints a stack, and exits with 1
        warnings.filterwarnings("ignore", "More than 10MB of messages")  # Ray's advice to programmers, not to users
        yield


def _start_local(cores: int, stack: contextlib.ExitStack) -> None:
    from ray._private import ray_constants

    # Ray reads this setting from the environment at its import. With it on, it would look for the head on the LAN.
    stack.callback(setattr, ray_constants, "ENABLE_RAY_CLUSTER", ray_constants.ENABLE_RAY_CLUSTER)
    ray_constants.ENABLE_RAY_CLUSTER = False
    try:
        # On a busy machine, Ray sometimes gives up waiting for one of its own processes.
        for attempt in Retrying(stop=stop_after_attempt(3)):
            with attempt:
                stack.enter_context(_private_ray(cores))
    except RetryError as error:
        raise RunError(f"Ray did not start on this machine: {error.last_attempt.exception()}") from None


@contextlib.contextmanager
def _private_ray(cores: int) -> Iterator[None]:
    """Starts a private Ray under a supervisor process, and joins it. On exit, waits for the supervisor to end it."""
    import ray

    for_actors = dict.fromkeys(("HOME", "USERPROFILE"), str(Path.home()))
    with children.start_child("pdffleet.executors.ray.supervisor", PDFFLEET_CORES=str(cores), **_PRIVATE) as supervisor:
        assert supervisor.stdout
        reply = json.loads(supervisor.stdout.readline() or "{}")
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
        if place := re.fullmatch(r"(?:ray://)?(\[?(.+?)\]?):(\d{1,5})", address):  # Ray alone retries for minutes
            socket.create_connection((place[2], int(place[3])), timeout=15).close()
            if not is_client:
                _require_node(address, host=place[1])
        # The process that a head forks for each client sometimes dies at once (ray-project/ray#63202).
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
    """Raises unless this machine is a node of the cluster. Ray would wait a minute for the node's socket file."""
    from ray.exceptions import RpcError

    try:
        from ray._raylet import GcsClient  # type: ignore[attr-defined]

        nodes = GcsClient(address=address).get_all_node_info(timeout=15).values()
        is_node = any(os.path.exists(node.raylet_socket_name) for node in nodes)
    except Exception as error:  # the interface is private, so leave the decision to ray.init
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
    """Returns whether the connection to Ray is lost for good. Ray's client has no single error for that."""
    import ray

    is_from_grpc = type(error).__module__.startswith("grpc") or "RPC on closed channel" in str(error)
    return isinstance(error, ConnectionError) or is_from_grpc or not ray.is_initialized()


@contextlib.contextmanager
def losing_the_cluster() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # our own stdout was closed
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
