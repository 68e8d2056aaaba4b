"""Forecasts a job from the sample in its ledger."""

from collections import Counter

import msgspec

from pdffleet.executors.local.size import sizes_for
from pdffleet.model.observation import Observation
from pdffleet.options.parts import Options
from pdffleet.reports.forecast import model, wording
from pdffleet.reports.forecast.census import Census
from pdffleet.reports.forecast.duration import Machine
from pdffleet.reports.tally import ForecastText, Tally
from pdffleet.store.job_folder import JobFolder, replacing
from pdffleet.store.ledger import sample
from pdffleet.store.ledger.ledger import Ledger

_MOST_OBSERVED = 20_000  # which bounds memory; more would hardly narrow the intervals
_START_SECONDS = 0.5
_SECONDS_A_LINE = 0.00005  # to plan it, and to write its row


def write(
    ledger: Ledger, folder: JobFolder, totals: Tally, options: Options, coordinator_seconds: float
) -> ForecastText:
    """Writes forecast.json, and returns the forecast as text for the user."""
    forecast = predict(observe(ledger, options), ledger, totals, options, coordinator_seconds)
    with replacing(folder.forecast, folder.scratch) as file:
        file.write(msgspec.json.format(msgspec.json.encode(forecast)) + b"\n")
    return wording.as_text(forecast, options)


def observe(ledger: Ledger, options: Options) -> list[Observation]:
    return sample.observations(ledger, options.convert, _MOST_OBSERVED)


def predict(
    observations: list[Observation], ledger: Ledger, totals: Tally, options: Options, coordinator_seconds: float
) -> model.Forecast:
    observed = Counter(each.host for each in observations)
    unobserved, waiting = Census(observed), Census(each.host for each in observations if each.cost)
    for host, sources, still_waiting in sample.sources_by_host(ledger):
        unobserved.add(host, sources - observed[host])
        waiting.add(host, still_waiting)
    evidence = model.Evidence(observations, unobserved, waiting, totals.total, totals.errors.get("bad_line", 0))
    sizes, start = sizes_for(options, waiting.total), _START_SECONDS + totals.total * _SECONDS_A_LINE
    cores, in_flight = map(sum, zip(*sizes, strict=True))
    machine = Machine(cores, in_flight, start, coordinator_seconds, processes=len(sizes))
    return model.predict(evidence, options, machine)
