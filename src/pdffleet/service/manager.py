"""Assembles the parts of a running service: its people, policy, hub and jobs."""

import contextlib
import functools
import logging
from collections.abc import Iterator
from typing import cast

from pdffleet import filesystem
from pdffleet.errors import RunError
from pdffleet.executors import engine_named
from pdffleet.executors.contract import Listener, SharedEngine
from pdffleet.executors.hub import Hub
from pdffleet.options.parts import Options
from pdffleet.service.accounts import Account
from pdffleet.service.home import Home
from pdffleet.service.jobs import Jobs
from pdffleet.service.people import People
from pdffleet.service.policy import Policy
from pdffleet.store import lock


class _Log(Listener):
    def notice(self, text: str) -> None:
        logging.getLogger("pdffleet").warning("%s", text)


class Manager:
    def __init__(self, home: Home, options: Options, scripts_token: str | None) -> None:
        engine = cast(SharedEngine, engine_named(options.job.on))
        self.home = home
        self.limits = options.service
        self.rules = Policy(options, home.root)
        self.people = People(home.tokens, scripts_token)
        self.account_of = functools.cache(lambda person: Account(person, options.service))
        engine.preflight(options)
        self.hub = Hub(lambda: engine.shared_executor(options, home.scratch, _Log()))
        self.jobs = Jobs(home.jobs, self.hub, self.rules, self.account_of)


@contextlib.contextmanager
def running(home: Home, options: Options, scripts_token: str | None) -> Iterator[Manager]:
    """Locks the service's folder, starts the workers, resumes the jobs that were running, and yields the manager."""
    if not (held := lock.take(home.lock, seconds=0.5)):
        raise RunError(f"Another pdffleet is already serving {home.root}. Stop it, or choose another FOLDER.")
    with contextlib.closing(held):
        filesystem.discard_folder(home.scratch)
        home.scratch.mkdir(mode=0o700, exist_ok=True)
        manager = Manager(home, options, scripts_token)
        manager.hub.start()
        with contextlib.closing(manager.hub):
            manager.jobs.resume_running()
            yield manager
