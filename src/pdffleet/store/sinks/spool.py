"""Where outputs wait to be packed."""

import os
from pathlib import Path

from pdffleet.model.attachments import DOCUMENT
from pdffleet.store.sinks.folder import IntermediateFolder

_FOLDER = ".pdffleet-stash/spool/"  # in the intermediate store, since a long PDF's images wait there across a kill


class Spool:
    """A sink whose names are paths from the job's folder, like a `FolderSink`'s."""

    def __init__(self, root: Path) -> None:
        self._intermediates = IntermediateFolder(root)

    def add(self, path: str, name: str) -> str:
        _, _, _, *own = name.split("/")
        self._intermediates.put(path, name := _FOLDER + "_".join(own))
        return name

    def commit(self) -> None:
        """Nothing is synced, as in a `FolderSink`."""


def is_spooled(name: str) -> bool:
    return name.startswith(_FOLDER)


def member_name(task: int, spooled: str) -> str:
    """Names a shard's member so that webdataset, which groups by the text before the first dot, finds its sample."""
    name = os.path.basename(spooled)
    part = name.partition("_")[2].removeprefix(f"{DOCUMENT}.")
    return f"{task:06}.{part or name.partition('.')[2]}"
