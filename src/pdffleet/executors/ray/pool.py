"""The actors of one executor."""

import importlib.metadata
import re
import time
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError, RuntimeEnvSetupError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from pdffleet.errors import RunError
from pdffleet.executors.contract import Listener
from pdffleet.executors.ray import replies
from pdffleet.executors.ray.actor import Actor, ping
from pdffleet.executors.ray.worker import TASKS_AN_ACTOR, URGENT_TASKS_AN_ACTOR

_GROW_SECONDS = 1.0
_NOTICE_SECONDS = 30
_GIVE_UP_SECONDS = 30 * 60


@dataclass(eq=False)
class PooledActor:
    handle: Any
    gets_packages: bool
    slots: int = 0
    node: str = ""
    load: int = 0
    reserved: bool = False  # for a task that runs alone
    ping: Any = None  # once it is lost: a call that fails if its node is gone too


class ActorPool:
    def __init__(self, listener: Listener, spare_converters: int) -> None:
        self.up: list[PooledActor] = []
        self.starting: dict[Any, PooledActor] = {}  # by the call that tells
        self._spare_converters = spare_converters
        self._listener = listener
        self._actor_class: Any = ray.remote(Actor)
        self._ping: Any = ray.remote(ping)
        self._runtime_env: dict[str, Any] = {}
        self._grow_at = 0.0
        self._seconds_empty = 0.0
        self._last_death = ""

    def grow(self, tasks: int) -> None:
        """An actor a CPU, and some that wait: Ray places those on a node that joins, or asks its autoscaler for one."""
        if time.monotonic() < self._grow_at:
            return
        self._grow_at = time.monotonic() + _GROW_SECONDS
        self._seconds_empty = self._seconds_empty + _GROW_SECONDS if tasks and not self.up else 0
        self._report()
        cpus = int(ray.cluster_resources().get("CPU", 0))
        for _ in range(min(tasks, cpus + max(1, cpus // 4)) - len(self.up) - len(self.starting)):
            placing = {
                "num_cpus": 1,
                "max_concurrency": TASKS_AN_ACTOR + URGENT_TASKS_AN_ACTOR + 1,
                "runtime_env": self._runtime_env,
            }
            handle = self._actor_class.options(**placing, enable_task_events=False).remote()  # they cost CPU
            self.starting[handle.start.remote(self._spare_converters)] = PooledActor(handle, bool(self._runtime_env))

    def started(self, call: Any, reply: Any) -> None:
        actor = self.starting.pop(call)
        if not isinstance(reply, RayError):
            actor.slots, actor.node = reply
            self.up.append(actor)
            self._last_death = ""
            return
        ray.kill(actor.handle)
        cause = reply.cause if isinstance(reply, RayTaskError) else reply
        if replies.is_loss(reply):  # nodes go at any time, also while they install
            self._last_death = f" The last one died: {str(reply)[-1500:]}"
        elif isinstance(cause, ImportError) and not actor.gets_packages:
            self._install_packages(cause)
        elif isinstance(cause, ImportError | RuntimeEnvSetupError):
            raise RunError(
                "A Ray node cannot start pdffleet. Install pdffleet there, or give the node ray[default] and a "
                f"package index, so that Ray can install its dependencies. {str(cause)[-1500:]}"
            )
        else:
            raise replies.fatal(reply)

    def lost(self, actor: PooledActor) -> None:
        """`grow` replaces it."""
        if actor in self.up:
            self.up.remove(actor)
            ray.kill(actor.handle)  # it may only be out of reach, and still hold a CPU

    def ping_node_of(self, actor: PooledActor) -> Any:
        """The error of a lost call does not tell, since Ray learns of a node's death only seconds later."""
        if actor.ping is None:
            there = NodeAffinitySchedulingStrategy(actor.node, soft=False)
            actor.ping = self._ping.options(num_cpus=0, scheduling_strategy=there).remote()
        return actor.ping

    def close(self) -> None:
        """Gives all actors back. `grow` would start new ones."""
        if self.up:
            ray.wait([actor.handle.close.remote() for actor in self.up], num_returns=len(self.up), timeout=1)
        for actor in (*self.up, *self.starting.values()):
            ray.kill(actor.handle)
        self.up, self.starting = [], {}

    def _install_packages(self, cause: ImportError) -> None:
        """It is slow, so only once a node turns out to lack them."""
        if not self._runtime_env:
            self._listener.notice(f"Ray is installing pdffleet's dependencies, since a node lacks them ({cause}).")
            self._runtime_env = {"pip": _requirements()}

    def _report(self) -> None:
        if self.up:
            self._listener.workers(len(self.up))
        elif self._seconds_empty == _NOTICE_SECONDS:
            self._listener.notice("Waiting for Ray to find a free CPU, or to install pdffleet on a node.")
        elif self._seconds_empty > _GIVE_UP_SECONDS:
            raise RunError(
                f"Ray started no worker for 30 minutes. See `ray status`, and run the command again.{self._last_death}"
            )


def _requirements() -> list[str]:
    """At the driver's versions, so that every node makes the same bytes."""
    names = [re.split(r"[^\w-]", line)[0] for line in importlib.metadata.requires("pdffleet") or () if ";" not in line]
    return [f"{name}=={importlib.metadata.version(name)}" for name in names]
