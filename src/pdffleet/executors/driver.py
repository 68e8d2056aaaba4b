"""Runs one job to its end, on an executor that it has to itself."""

import contextlib

from pdffleet.clock import AwakeClock
from pdffleet.executors.contract import Assignment, JobError, JobExecutor
from pdffleet.scheduling.scheduler import LONGEST_STEP, Scheduler

RECORD_SECONDS = 0.2  # how often outcomes are recorded, and so how much finished work a kill can lose
_JOB = "job"
_ACTIVITY_SECONDS = 0.5


def drive(assignment: Assignment, executor: JobExecutor) -> None:
    clock = AwakeClock(LONGEST_STEP)
    scheduler = Scheduler(executor, clock)
    scheduler.add(_JOB, assignment.backlog, assignment.options.fetch)
    record_at = activity_at = 0.0
    with contextlib.closing(executor):
        executor.open_job(_JOB, assignment.workspace())
        while not scheduler.is_complete(_JOB):
            try:
                scheduler.step(0 if scheduler.is_idle(_JOB) else RECORD_SECONDS)
            except Exception as error:
                assignment.record(scheduler.settled(_JOB))
                if isinstance(error, JobError):
                    raise error.cause from error.cause.__cause__
                raise
            if (now := clock.now()) >= activity_at:
                activity_at = now + _ACTIVITY_SECONDS
                assignment.listener.activity(scheduler.activity(_JOB))
            if now >= record_at or not scheduler.running(_JOB):
                record_at = now + RECORD_SECONDS
                assignment.record(scheduler.settled(_JOB))
