"""The engine for one machine: a thread for each task in flight, and a converter process for each core."""

import contextlib
import queue
import time
from concurrent.futures import ThreadPoolExecutor

from pdffleet.engines.contract import Assignment, Outcomes, require_ocr
from pdffleet.engines.dispatch import Dispatcher
from pdffleet.engines.mailbox import arrived
from pdffleet.model import Outcome, Task
from pdffleet.pipeline import Job, Pipeline
from pdffleet.sandbox import usable_cores

MOST_IN_FLIGHT = 128
_REPORT_SECONDS = 0.1

preflight = require_ocr


def run(assignment: Assignment) -> Outcomes:
    settings = assignment.settings
    dispatcher = Dispatcher(assignment.backlog, settings)
    if dispatcher.done:
        return
    cores = settings.cores or usable_cores()
    job = Job(settings, assignment.store)
    capacity = max(MOST_IN_FLIGHT, 4 * cores)
    converting: set[int] = set()
    events: queue.SimpleQueue[int | Outcome | BaseException] = queue.SimpleQueue()

    def attempt(task: Task) -> None:
        try:
            events.put(pipeline.run(task, job, lambda: events.put(task.id)))
        except BaseException as error:
            events.put(error)

    with contextlib.ExitStack() as stack:
        threads = ThreadPoolExecutor(capacity, "task")
        stack.callback(threads.shutdown, wait=False)
        pipeline = stack.enter_context(contextlib.closing(Pipeline(assignment.scratch, cores)))
        report_at = 0.0
        while not dispatcher.done:
            now = time.monotonic()
            # Downloads wait while the cores are behind, which bounds the files on disk.
            while (has_room := dispatcher.running < capacity and len(converting) < 8 * cores) and (
                task := dispatcher.take(now, capacity)
            ):
                threads.submit(attempt, task)
                if not task.host:
                    converting.add(task.id)
            pause = min(_REPORT_SECONDS, dispatcher.idle_for(now)) if has_room else _REPORT_SECONDS
            for event in arrived(events, pause):
                if isinstance(event, BaseException):
                    yield dispatcher.settled()
                    raise event
                if isinstance(event, Outcome):
                    converting.discard(event.task)
                    dispatcher.finish(event, time.monotonic())
                else:
                    converting.add(event)
                    dispatcher.downloaded(event)
            if now >= report_at or not dispatcher.running:
                report_at = now + _REPORT_SECONDS
                yield dispatcher.settled()
