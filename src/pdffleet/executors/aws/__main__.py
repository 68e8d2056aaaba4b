"""An instance's entry point: `python -m pdffleet.executors.aws ROLE EPOCH SITE`. Its exit shuts the instance down."""

import gc
import logging
import os
import sys

import msgspec

from pdffleet.executors.aws.cluster import Cluster
from pdffleet.executors.aws.instance import ThisInstance
from pdffleet.executors.aws.leader_lease import Superseded
from pdffleet.executors.aws.protocol import Site


def main(role: str, epoch: str, site: str) -> int:
    logging.basicConfig(format="%(asctime)s %(message)s")
    log = logging.getLogger("pdffleet")
    log.setLevel(logging.INFO)
    gc.set_threshold(50_000)  # events are thousands of small objects, with almost no reference cycles
    try:
        cluster = Cluster(msgspec.json.decode(site, type=Site))
        if role == "manager":
            from pdffleet.executors.aws.manager.loop import Manager

            Manager(cluster, ThisInstance(cluster, "manager", int(epoch))).serve()
        else:
            from pdffleet.executors.aws.worker.loop import Worker

            Worker(cluster, ThisInstance(cluster, "worker", int(epoch))).serve()
    except Superseded:
        log.info("Another manager is in charge, or the cluster was stopped.")
    except Exception:
        log.exception("The %s failed.", role)
        return 1
    return 0


if __name__ == "__main__":
    os._exit(main(*sys.argv[1:]))  # without waiting for long polls and downloads
