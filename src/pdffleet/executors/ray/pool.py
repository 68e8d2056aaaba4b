"""Starts, replaces and releases the actors of one executor."""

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
from pdffleet.executors.ray.worker import TASKS_PER_ACTOR, URGENT_TASKS_PER_ACTOR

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
    ping: Any = None  # set once the actor is lost: a call that fails if its node is gone too


class ActorPool:
    def __init__(self, listener: Listener, spare_converters: int) -> None:
        self.up: list[PooledActor] = []
        self.starting: dict[Any, PooledActor] = {}  # by their pending `start` call
        self._spare_converters = spare_converters
        self._listener = listener
        self._actor_class: Any = ray.remote(Actor)
        self._ping: Any = ray.remote(ping)
        self._runtime_env: dict[str, Any] = {}
        self._grow_at = 0.0
        self._seconds_empty = 0.0
        self._last_death = ""

    def grow(self, tasks: int) -> None:
        """Starts an actor per CPU and a quarter more, which Ray places on new nodes or asks its autoscaler for."""
        if time.monotonic() < self._grow_at:
            return
        self._grow_at = time.monotonic() + _GROW_SECONDS
        self._seconds_empty = self._seconds_empty + _GROW_SECONDS if tasks and not self.up else 0
        self._report()
        cpus = int(ray.cluster_resources().get("CPU", 0))
        for _ in range(min(tasks, cpus + max(1, cpus // 4)) - len(self.up) - len(self.starting)):
            placing = {
                "num_cpus": 1,
                "max_concurrency": TASKS_PER_ACTOR + URGENT_TASKS_PER_ACTOR + 1,
                "runtime_env": self._runtime_env,
            }
            handle = self._actor_class.options(**placing, enable_task_events=False).remote()  # events cost CPU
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
        if replies.is_loss(reply):  # a node may die at any time, even while it installs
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
        """Removes a lost actor from the pool. `grow` replaces it."""
        if actor in self.up:
            self.up.remove(actor)
            ray.kill(actor.handle)  # it may only be unreachable, and still hold a CPU

    def ping_node_of(self, actor: PooledActor) -> Any:
        """Returns a call that fails if the actor's node is dead. The lost call's own error comes too early to tell."""
        if actor.ping is None:
            there = NodeAffinitySchedulingStrategy(actor.node, soft=False)
            actor.ping = self._ping.options(num_cpus=0, scheduling_strategy=there).remote()
        return actor.ping

    def close(self) -> None:
        """Releases all actors. A later `grow` starts new ones."""
        if self.up:
            ray.wait([actor.handle.close.remote() for actor in self.up], num_returns=len(self.up), timeout=1)
        for actor in (*self.up, *self.starting.values()):
            ray.kill(actor.handle)
        self.up, self.starting = [], {}

    def _install_packages(self, cause: ImportError) -> None:
        """Makes Ray install our dependencies for new actors. That is slow, so it waits until a node lacks them."""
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
    """Returns our dependencies, pinned to the driver's versions, so that every node produces the same bytes."""
    names = [re.split(r"[^\w-]", line)[0] for line in importlib.metadata.requires("pdffleet") or () if ";" not in line]
    return [f"{name}=={importlib.metadata.version(name)}" for name in names]
