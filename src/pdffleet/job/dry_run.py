"""Implements --dry-run, which describes the AWS resources that a job would create, and their cost."""

from pdffleet.executors.aws.client import estimate
from pdffleet.job import plan, sampling
from pdffleet.options.parts import Options
from pdffleet.reports import forecast, tally
from pdffleet.reports.forecast import wording
from pdffleet.reports.forecast.model import Forecast
from pdffleet.store.ledger import sample
from pdffleet.store.ledger.ledger import Ledger
from pdffleet.store.storage import Storage


def describe(ledger: Ledger, storage: Storage, options: Options) -> str:
    """Returns the dry run's report for a planned copy of the ledger, based on the job's sample if it has one."""
    if not (tasks := len(ledger.backlog)):
        return "Dry run: nothing is left to do, so nothing would be made."
    if ledger.job.cloud_job:
        return "Dry run: this job is already on AWS, so a run would attach to it. `pdffleet aws status` shows its cost."
    predicted = _forecast_from_sample(ledger, storage, options)
    if not (predicted and predicted.aws):
        return "\n".join(estimate.without_a_sample(options, ledger.backlog))
    return "\n".join([*estimate.resources(options, tasks, predicted.aws.workers), *wording.for_a_dry_run(predicted)])


def _forecast_from_sample(ledger: Ledger, storage: Storage, options: Options) -> Forecast | None:
    """Returns a forecast from the job's sample. With no usable sample, returns None and keeps the ledger's plan."""
    if sample.is_confined(ledger) or not (size := sample.sources_timed(ledger)):
        return None
    sample.confine(ledger, size)
    observations = forecast.observe(ledger, options)
    if any(each.cost for each in observations):
        return forecast.predict(observations, ledger, tally.tally(ledger), options, sampling.USUAL_COORDINATOR_SECONDS)
    plan.first_round(ledger, storage)
    return None
