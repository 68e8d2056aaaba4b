"""--dry-run: what a job would make on AWS, and what that would cost."""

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
    """Describes the work in a planned copy of the ledger, going by the job's sample if it has had one."""
    if not (tasks := len(ledger.backlog)):
        return "Dry run: nothing is left to do, so nothing would be made."
    if ledger.job.cloud_job:
        return (
            "Dry run: this job is open on AWS, and would be attached to. `pdffleet aws status` shows its cost so far."
        )
    foretold = _by_its_sample(ledger, storage, options)
    if not (foretold and foretold.aws):
        return "\n".join(estimate.without_a_sample(options, ledger.backlog))
    return "\n".join([*estimate.resources(options, tasks, foretold.aws.workers), *wording.for_a_dry_run(foretold)])


def _by_its_sample(ledger: Ledger, storage: Storage, options: Options) -> Forecast | None:
    """Forecasts the job from its sample. If it has none to go by, the ledger keeps its plan."""
    if sample.is_confined(ledger) or not (size := sample.sources_timed(ledger)):
        return None
    sample.confine(ledger, size)
    observations = forecast.observe(ledger, options)
    if any(each.cost for each in observations):
        return forecast.foretell(observations, ledger, tally.tally(ledger), options, sampling.USUAL_COORDINATOR_SECONDS)
    plan.first_round(ledger, storage)
    return None
