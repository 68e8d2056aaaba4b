"""The process that starts a private Ray in a process group of its own, and writes Ray's address to its parent."""

import json
import logging
import os
import threading
from typing import BinaryIO

from pdffleet import children


def main() -> None:
    incoming, outgoing = children.pipes_to_parent()
    threading.Thread(target=_end_with_the_supervisor, args=(incoming,)).start()
    with outgoing:
        try:
            reply = {"address": _start()}
        except Exception as error:
            reply = {"error": str(error)}
        outgoing.write(json.dumps(reply).encode() + b"\n")
    threading.Event().wait()  # Linux kills Ray's processes when the thread that started them ends


def _start() -> str:
    import ray

    ray.init(
        "local",
        num_cpus=int(os.environ["PDFFLEET_CORES"]) or None,
        include_dashboard=False,
        logging_level=logging.ERROR,
        log_to_driver=False,
        _temp_dir=os.environ["RAY_TMPDIR"],
    )
    return str(ray.get_runtime_context().gcs_address)


def _end_with_the_supervisor(incoming: BinaryIO) -> None:
    incoming.read()
    children.kill_group(os.getpid())


if __name__ == "__main__":
    main()
