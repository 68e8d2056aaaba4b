"""The actors of one job, and the calls in flight to them."""

import importlib.metadata
import re
from collections import Counter, deque
from pathlib import Path
from typing import Any, cast

import ray
from msgspec.structs import replace
from ray.exceptions import ObjectLostError, RayActorError, RayTaskError, RuntimeEnvSetupError

from pdffleet.engines.contract import Assignment
from pdffleet.engines.ray.actor import Converter
from pdffleet.errors import Failure, PdffleetError, RunError
from pdffleet.fetch import files
from pdffleet.model import Outcome, Output, Task

TASKS_AN_ACTOR = 32
FILES_AN_ACTOR = 3  # local ones, which wait in memory
MOST_LOSSES = 4

_LOST = (RayActorError, ObjectLostError, RuntimeEnvSetupError, ray.exceptions.OutOfMemoryError)


class Crew:
    def __init__(self, assignment: Assignment) -> None:
        self.load: dict[Any, int] = {}  # tasks in flight, for each actor that is up
        self.unsent: deque[Task] = deque()
        self._assignment = assignment
        self._starting: dict[Any, tuple[Any, bool]] = {}
        self._calls: dict[Any, tuple[Any, Task]] = {}
        self._losses: Counter[int] = Counter()
        self._runtime_env: dict[str, Any] = {}

    @property
    def capacity(self) -> int:
        return len(self.load) * TASKS_AN_ACTOR

    def hire(self, tasks: int) -> None:
        """An actor a CPU, and some that wait: Ray places those on a node that joins, or asks its autoscaler for one."""
        cpus = int(ray.cluster_resources().get("CPU", 0))
        for _ in range(min(tasks, cpus + max(1, cpus // 4)) - len(self.load) - len(self._starting)):
            options = {"num_cpus": 1, "max_restarts": -1, "max_concurrency": TASKS_AN_ACTOR + 1}
            actors: Any = ray.remote(Converter)
            self._await(actors.options(**options, runtime_env=self._runtime_env).remote(self._assignment.settings))

    def send(self) -> list[Outcome]:
        """Hands out `unsent`. Returns the outcomes of files that cannot be read."""
        unreadable = []
        while self.unsent and self.load:
            actor, is_file = min(self.load, key=self.load.__getitem__), not self.unsent[0].host
            if self.load[actor] >= (FILES_AN_ACTOR if is_file else TASKS_AN_ACTOR):
                break
            task = self.unsent.popleft()
            try:
                if is_file:
                    files.check_file(task.source, self._assignment.settings.max_size)
            except Failure as failure:
                unreadable.append(Outcome.failed(task, failure))
                continue
            self._calls[actor.run.remote(task, Path(task.source).read_bytes() if is_file else None)] = (actor, task)
            self.load[actor] += 1
        return unreadable

    def collect(self, seconds: float) -> list[Outcome]:
        calls = [*self._calls, *self._starting]
        if ready := ray.wait(calls, timeout=seconds)[0]:
            ready = ray.wait(calls, num_returns=len(calls), timeout=0)[0]
        try:
            return list(
                filter(
                    None, [self._started(call) if call in self._starting else self._finished(call) for call in ready]
                )
            )
        except RayTaskError as error:
            cause = error.cause
            raise cause if isinstance(cause, PdffleetError) else RunError(f"A Ray node failed: {cause}") from None

    def dismiss(self) -> None:
        if self.load:
            ray.wait([actor.close.remote() for actor in self.load], num_returns=len(self.load), timeout=1)

    def _await(self, actor: Any) -> None:
        self._starting[actor.ready.options(max_task_retries=-1).remote()] = (actor, bool(self._runtime_env))

    def _started(self, call: Any) -> Outcome | None:
        actor, had_packages = self._starting.pop(call)
        try:
            ray.get(call)
            self.load[actor] = 0
        except _LOST as error:
            if had_packages:
                raise RunError(f"A Ray node cannot start pdffleet; install it there. {str(error)[-1500:]}") from None
            self._runtime_env = {"pip": _requirements()}  # slow, so only once a node turns out to lack them
        return None

    def _finished(self, call: Any) -> Outcome | None:
        actor, task = self._calls.pop(call)
        if actor in self.load:
            self.load[actor] = max(0, self.load[actor] - 1)
        try:
            outcome, parcel = cast(tuple[Outcome, dict[str, Any]], ray.get(call))
            for result in outcome.results if parcel else ():
                result.outputs = [self._keep(output, parcel[output.name]) for output in result.outputs]
        except _LOST:
            # Ray restarts the actor, but maybe not before a CPU is free, so its tasks go to the others.
            if self.load.pop(actor, None) is not None:
                self._await(actor)
            self._losses[task.id] += 1
            if self._losses[task.id] < MOST_LOSSES:
                self.unsent.append(task)
                return None
            return Outcome.failed(task, Failure("convert_crash", f"{MOST_LOSSES} Ray workers died on this PDF.", True))
        return outcome

    def _keep(self, output: Output, data: Any) -> Output:
        path = self._assignment.scratch / "arrived"
        path.write_bytes(data if isinstance(data, bytes) else ray.get(data))
        return replace(output, name=self._assignment.store.put(str(path), output.name))


def _requirements() -> list[str]:
    """At the driver's versions, so that every node makes the same bytes."""
    names = [re.split(r"[^\w-]", line)[0] for line in importlib.metadata.requires("pdffleet") or () if ";" not in line]
    return [f"{name}=={importlib.metadata.version(name)}" for name in names]
