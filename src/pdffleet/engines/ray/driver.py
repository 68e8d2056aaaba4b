"""The engine as a job sees it: the dispatcher's tasks go to the actors, and their outcomes come back."""

import functools
import importlib.util
import time

from pdffleet.engines.contract import Assignment, Outcomes
from pdffleet.engines.dispatch import Dispatcher
from pdffleet.engines.ray.connection import connected
from pdffleet.errors import RunError, UsageError
from pdffleet.settings import Settings

_REPORT_SECONDS = 0.1
_HIRE_SECONDS = 1.0
_PATIENCE_SECONDS = 30
_GIVE_UP_SECONDS = 30 * 60


def preflight(settings: Settings) -> None:
    if not importlib.util.find_spec("ray"):
        raise UsageError(
            '--on ray needs the extra pdffleet[ray]. In a clone: pip install ".[ray]"; or: pip install ray'
        )


def run(assignment: Assignment) -> Outcomes:
    dispatcher = Dispatcher(assignment.backlog, assignment.settings)
    if dispatcher.done:
        return
    with connected(assignment.settings):
        from pdffleet.engines.ray.crew import Crew

        crew, tasks = Crew(assignment), len(assignment.backlog)
        hire_at, report_at, staffed_at = 0.0, 0.0, time.monotonic()
        notice_once = functools.cache(assignment.listener.notice)
        try:
            while not dispatcher.done:
                now = time.monotonic()
                if now >= hire_at:
                    hire_at = now + _HIRE_SECONDS
                    crew.hire(tasks)
                staffed_at = now if crew.load else staffed_at
                if now - staffed_at > _GIVE_UP_SECONDS:
                    raise RunError("Ray started no worker for 30 minutes. See `ray status`, and run the command again.")
                if now - staffed_at > _PATIENCE_SECONDS:
                    notice_once("Waiting for Ray to find a free CPU, or to install pdffleet on a node.")
                outcomes = crew.send()
                while (
                    not crew.unsent
                    and dispatcher.running < crew.capacity
                    and (task := dispatcher.take(now, crew.capacity))
                ):
                    crew.unsent.append(task)
                    outcomes += crew.send()
                for outcome in outcomes or crew.collect(min(_REPORT_SECONDS, max(0.005, dispatcher.idle_for(now)))):
                    dispatcher.finish(outcome, time.monotonic())
                if now >= report_at or not dispatcher.running:
                    report_at = now + _REPORT_SECONDS
                    if crew.load:
                        assignment.listener.workers(len(crew.load))
                    yield dispatcher.settled()
        finally:
            crew.dismiss()
