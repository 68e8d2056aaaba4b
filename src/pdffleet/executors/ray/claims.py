"""Detects duplicate PDFs across a Ray cluster, so that only one actor converts bytes that several have fetched."""

from collections.abc import Sequence

from ray.experimental import internal_kv

from pdffleet.model.formats import Operation
from pdffleet.store.claims import Claims


class ClusterClaims(Claims):
    """The claims of one run, which are kept in the head's key-value store."""

    def __init__(self, run: str) -> None:
        self._namespace = f"pdffleet-{run}".encode()

    def left_to_others(self, task: int, sha256: str, operations: Sequence[Operation]) -> list[Operation]:
        claimant = str(task).encode()

        def is_taken(key: bytes) -> bool:
            existed = internal_kv._internal_kv_put(key, claimant, overwrite=False, namespace=self._namespace)
            return existed and internal_kv._internal_kv_get(key, namespace=self._namespace) not in (claimant, None)

        return [name for name in operations if is_taken(f"claim {sha256} {name}".encode())]

    def close(self) -> None:
        """Forgets every claim so far."""
        internal_kv._internal_kv_del(b"claim", del_by_prefix=True, namespace=self._namespace)
