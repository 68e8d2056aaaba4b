"""What an instance runs: `python -m pdffleet.engines.aws ROLE EPOCH SITE`. When it ends, the instance shuts down."""

import logging
import os
import sys

import msgspec

from pdffleet.engines.aws.cluster import Cluster
from pdffleet.engines.aws.handover import Superseded
from pdffleet.engines.aws.machine import Machine
from pdffleet.engines.aws.protocol import Site


def main(role: str, epoch: str, site: str) -> int:
    logging.basicConfig(format="%(asctime)s %(message)s")
    log = logging.getLogger("pdffleet")
    log.setLevel(logging.INFO)
    try:
        cluster = Cluster(msgspec.json.decode(site, type=Site))
        if role == "manager":
            from pdffleet.engines.aws.manager import Manager

            Manager(cluster, Machine(cluster, "manager", int(epoch))).serve()
        else:
            from pdffleet.engines.aws.worker import Worker

            Worker(cluster, Machine(cluster, "worker", int(epoch))).serve()
    except Superseded:
        log.info("Another manager is in charge, or the cluster was stopped.")
    except Exception:
        log.exception("The %s failed.", role)
        return 1
    return 0


if __name__ == "__main__":
    os._exit(main(*sys.argv[1:]))  # without waiting for long polls and downloads
