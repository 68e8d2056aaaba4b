"""Runs the command, and disturbs it at its Nth step: `python -m support.disturbed N kill|SOURCE>TARGET WORDS...`.

A step is a statement to SQLite or a change to a file. SOURCE>TARGET writes one file's bytes over another's.
"""

import itertools
import os
import sys
from pathlib import Path

from pdffleet import cli
from pdffleet.store.ledger.database import Database

moment, deed = int(sys.argv.pop(1)), sys.argv.pop(1)
steps, connect = itertools.count(1), Database.__init__


def step(*_):
    if next(steps) == moment:
        if deed == "kill":
            os._exit(9)
        source, target = map(Path, deed.split(">"))
        if target.parent.exists():
            target.write_bytes(source.read_bytes())
            print("Disturbed.")


def connect_and_watch(database, path):
    connect(database, path)
    database.set_trace_callback(step)


Database.__init__ = connect_and_watch
sys.addaudithook(lambda event, _: event in ("os.rename", "os.remove", "shutil.copyfile") and step())
cli.main()
