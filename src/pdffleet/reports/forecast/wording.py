"""Formats a forecast as text, for both the terminal and the summary."""

import math
from collections.abc import Callable

from pdffleet.executors.aws.client import bill
from pdffleet.options.parts import Options
from pdffleet.plurals import counted
from pdffleet.reports.forecast.duration import Duration
from pdffleet.reports.forecast.estimates import Estimate
from pdffleet.reports.forecast.model import Forecast, OnAws
from pdffleet.reports.tally import ForecastText

_ENOUGH_SOURCES = 100  # for the intervals to be trusted
_CAUSES_SHOWN = 8


def as_text(forecast: Forecast, options: Options) -> ForecastText:
    causes = list(forecast.causes.items())
    figures = [
        ("Will convert", _ranged(forecast.converted, _percent, f" of {forecast.lines:,} lines")),
        *((f"Fails: {label}", _ranged(part, _percent)) for label, part in causes[:_CAUSES_SHOWN]),
    ]
    if others := causes[_CAUSES_SHOWN:]:
        figures.append(("Fails otherwise", _percent(sum(part.value for _, part in others))))
    figures += [("Pages in the PDFs", _ranged(forecast.pages, _count))]
    figures += [("Pages converted", _ranged(forecast.pages_converted, _count))]
    if forecast.bytes_down:
        figures.append(("Downloaded", _ranged(forecast.bytes_down, _size)))
    kind = "members of shards" if options.output.pack else "files"
    files = f" in about {_count(forecast.files.value)} {kind}"
    figures.append(("Stored", _ranged(forecast.bytes_stored, _size) + files))

    notes = []
    if (here := forecast.here) and (aws := forecast.aws):
        figures += [
            ("Converter time", _ranged(here.core_seconds, bill.duration, " of one core")),
            ("Time here", _ranged(here.seconds, bill.duration, f" on {counted(here.cores, 'core')}")),
            ("Time on AWS", _ranged(aws.time.seconds, bill.duration, f" on {_workers(aws)}")),
            ("Cost on AWS", _cost(aws)),
        ]
        notes.append(f"Times and cost are for the {counted(forecast.waiting, 'source')} still to do.")
        notes += [_bottleneck_note(here), *_bandwidth_notes(forecast, here), *_notes_on_aws(aws, here)]
        if options.job.on != "local":
            notes.append("The sample ran on workers. This machine is taken to have cores and a network like theirs.")
    else:
        notes.append("The sample's sources were all done by a run that timed nothing. For times, raise --sample.")
    if forecast.sampled < _ENOUGH_SOURCES:
        notes.append(f"So small a sample misses rare large PDFs. Use a --sample of at least {_ENOUGH_SOURCES}.")
    title = f"Forecast for {forecast.sources:,} sources, from a sample of {forecast.sampled:,}, with 95% intervals"
    return ForecastText(title, figures, notes)


def for_a_dry_run(forecast: Forecast) -> list[str]:
    aws, here = forecast.aws, forecast.here
    assert aws and here
    cost = f"Estimated cost: {_cost(aws)}" if aws.instances_priced else f"The whole cost is not known: {_cost(aws)}"
    return [
        f"{cost}. Time: {_ranged(aws.time.seconds, bill.duration)}.",
        f"That is from the job's sample of {forecast.sampled:,}, with 95% intervals.",
        *_notes_on_aws(aws, here),
    ]


def _bottleneck_note(here: Duration) -> str:
    if here.bottleneck == "host":
        return (
            f"One host sets the time, not this machine: {here.host}, with {here.limit}. More cores or workers will not "
            f"help. Without any host's limits it would take about {bill.duration(here.seconds_without_limit or 0)}."
        )
    return {
        "converters": "The converters set the time here, so more cores would shorten it.",
        "coordinator": "Downloading and recording set the time here, so more cores will help little.",
        "downloads": "Slow downloads from many hosts set the time here, with as many in flight as one machine allows.",
        "hosts_down": "Waiting for hosts that do not answer sets the time. A lower --stall-timeout would shorten it.",
        "start_and_tail": "Starting up, and the last slow or retried links, take most of the time here.",
    }[here.bottleneck]


def _bandwidth_notes(forecast: Forecast, here: Duration) -> list[str]:
    """Returns a note on the bandwidth that the forecast assumes, since a sample is too short to measure it."""
    to_come = forecast.bytes_down.value * forecast.waiting / forecast.sources if forecast.bytes_down else 0
    megabits = 8 * to_come / here.seconds.value / 1e6
    return [f"That speed needs a connection of {_count(megabits)} Mbit/s."] if megabits >= 1 else []


def _notes_on_aws(aws: OnAws, here: Duration) -> list[str]:
    notes = ["The figures for AWS are calculated, not measured, at on-demand prices in us-east-1."]
    if aws.time.host and aws.time.host != here.host:
        notes.append(f"On AWS one host sets the time, not the fleet: {aws.time.host}, with {aws.time.limit}.")
    return notes


def _cost(aws: OnAws) -> str:
    dollars = _ranged(aws.dollars, lambda value: f"${max(value, 0.01):,.2f}" if value < 10 else f"${_count(value)}")
    if aws.instances_priced:
        return dollars
    hours = _ranged(aws.instance_hours, _figure, " instance-hours")
    return f"{dollars} for requests and traffic, plus {hours} of {aws.instance_type}, whose price is not known here"


def _workers(aws: OnAws) -> str:
    return f"{counted(aws.workers, f'{aws.instance_type} worker')}, taken as {counted(aws.time.cores, 'core')}"


def _ranged(estimate: Estimate, shown: Callable[[float], str], unit: str = "") -> str:
    low, high = shown(estimate.low), shown(estimate.high)
    return f"{shown(estimate.value)}{unit}" + (f" ({low} to {high})" if low != high else "")


def _percent(share: float) -> str:
    return f"{share:.1%}"


def _count(value: float) -> str:
    """Formats a count to three significant digits, which is more precision than a sample gives."""
    return f"{round(value, min(0, 2 - int(math.log10(max(value, 1))))):,.0f}"


def _figure(value: float) -> str:
    return f"{value:.2g}" if 0.01 <= value < 1 else f"{value:.1f}" if value < 10 else _count(value)


def _size(size: float) -> str:
    units = ("B", "kB", "MB", "GB", "TB", "PB")
    power = min(int(math.log10(max(size, 1))) // 3, len(units) - 1)
    return f"{_figure(size / 1000**power) if power else round(size)} {units[power]}"
