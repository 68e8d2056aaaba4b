"""The spool, in which outputs wait to be packed into shards."""

import os
from pathlib import Path

from pdffleet.model.attachments import DOCUMENT
from pdffleet.store.sinks.folder import IntermediateFolder

_FOLDER = ".pdffleet-stash/spool/"  # in the intermediate store, so a long PDF's images survive a kill


class Spool:
    """A sink whose names are paths from the job's folder, like a `FolderSink`'s."""

    def __init__(self, root: Path) -> None:
        self._intermediates = IntermediateFolder(root)

    def add(self, path: str, name: str) -> str:
        _, _, _, *own = name.split("/")
        self._intermediates.put(path, name := _FOLDER + "_".join(own))
        return name

    def commit(self) -> None:
        """Does nothing: files are not synced, as in a `FolderSink`."""


def is_spooled(name: str) -> bool:
    return name.startswith(_FOLDER)


def member_name(task: int, spooled: str) -> str:
    """Returns an output's name in a shard. webdataset groups members by the text before the first dot."""
    name = os.path.basename(spooled)
    part = name.partition("_")[2].removeprefix(f"{DOCUMENT}.")
    return f"{task:06}.{part or name.partition('.')[2]}"
