"""The Ray actor, which is the only pdffleet code that Ray itself loads.

Over ray:// the head unpickles every class, argument and reply that passes it, and it may lack our dependencies. So this
module is sent by value and imports nothing of ours at the top, and our types are passed as bytes.
"""

import pickle
import sys
from typing import Any

import ray
from ray import cloudpickle


class Actor:
    def start(self, spare_converters: int) -> tuple[int, str]:
        """Starts the worker, and returns its task limit and node id. Raises ImportError if a dependency is missing."""
        from pdffleet.executors.ray.worker import Worker

        self._worker = Worker(spare_converters)
        return self._worker.slots, ray.get_runtime_context().get_node_id()

    def run(self, task_and_job: bytes, intermediate_files: dict[str, Any], flag: str | None) -> tuple[bytes, Any, Any]:
        task, job = pickle.loads(task_and_job)
        report, outputs, intermediates = self._worker.run(task, job, intermediate_files, flag)
        return pickle.dumps(report), outputs, intermediates

    def close(self) -> None:
        self._worker.close()


def ping() -> bool:
    return True


cloudpickle.register_pickle_by_value(sys.modules[__name__])  # type: ignore[no-untyped-call]
