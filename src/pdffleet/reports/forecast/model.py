"""Forecasts a whole job from its sample, without any I/O.

`bytes_down` counts the PDFs' decoded bytes, without headers or landing pages. A host that the sample missed is assumed
to be typical, with no Crawl-delay.
"""

import bisect
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from pdffleet.executors.aws.client import estimate as aws
from pdffleet.executors.aws.client import prices
from pdffleet.model.formats import ORIGINAL
from pdffleet.model.observation import Observation, Product
from pdffleet.options.parts import Options
from pdffleet.reports.forecast.census import Census
from pdffleet.reports.forecast.duration import Duration, Machine, Workload
from pdffleet.reports.forecast.estimates import Estimate, Strata, share
from pdffleet.reports.forecast.repeats import Repeats

_TAR_BLOCK = 512  # bytes
_AS_QUICK = 1.02  # the smallest fleet within this factor of the quickest fleet's time is enough
_UNTRIED_FLEET = Estimate(1, 0.8, 1.5)  # widens the interval, since the fleet's cores and network were not sampled


class Evidence(NamedTuple):
    observations: Sequence[Observation]
    unobserved: Census
    waiting: Census  # it names only the hosts of observations with a cost
    lines: int
    bad_lines: int


class OnAws(Struct, frozen=True):
    instance_type: str
    workers: int
    time: Duration
    instance_hours: Estimate
    dollars: Estimate
    instances_priced: bool  # or else `dollars` leaves them out


class Forecast(Struct, frozen=True):
    """The fields of forecast.json. Times and dollars are for the waiting sources, and all else is for the whole job."""

    sampled: int
    sources: int
    waiting: int
    lines: int
    converted: Estimate  # a share of the lines
    causes: dict[str, Estimate]  # likewise
    pages: Estimate
    pages_converted: Estimate
    files: Estimate
    bytes_stored: Estimate
    bytes_down: Estimate | None  # these three are None where no source of the sample was measured
    here: Duration | None
    aws: OnAws | None


def predict(evidence: Evidence, options: Options, machine: Machine) -> Forecast:
    observations, rest = evidence.observations, evidence.unobserved
    strata, repeats = Strata(observations, rest), Repeats(observations)

    def whole(measure: Callable[[Observation], float]) -> Estimate:
        return strata.total(measure) + sum(map(measure, observations))

    def stored(measure: Callable[[Product], float]) -> Estimate:
        new = strata.total(lambda each: sum(map(measure, filter(repeats.is_single, each.products))))
        return new * repeats.novelty(rest.total) + sum(map(measure, repeats.seen))

    def of_lines(measure: Callable[[Observation], float]) -> Estimate:
        other_lines = evidence.lines - evidence.bad_lines - sum(each.lines for each in observations)
        ratio = strata.total(measure).value / (strata.total(lambda each: each.lines).value or 1)
        return (share(ratio, len(observations)) * other_lines + sum(map(measure, observations))) * (1 / evidence.lines)

    def of_cause(label: str) -> Estimate:
        return of_lines(lambda each: sum(lines for cause, lines in each.causes if cause == label))

    def pages_wanted(each: Observation) -> int:
        conversions = (name for name in each.operations if name != ORIGINAL.name)
        return max((options.convert.pages_wanted(name, each.page_count) for name in conversions), default=0)

    def size(product: Product) -> int:
        if options.output.pack:  # a header, and padding
            return sum(_TAR_BLOCK + file.size + -file.size % _TAR_BLOCK for file in product)
        return sum(file.size for file in product)

    labels = sorted({label for each in observations for label, _ in each.causes})
    causes = {label: of_cause(label) for label in labels}
    if evidence.bad_lines:
        causes["bad_line"] = Estimate.exactly(evidence.bad_lines / evidence.lines)

    bytes_down = here = on_aws = None
    if measured := [each for each in observations if each.cost]:
        sample_down = sum(map(_received, measured)) * len(observations) / len(measured)
        bytes_down = Strata(measured, rest).total(_received) + sample_down
        workload = Workload(measured, evidence.waiting, options.fetch)
        here, on_aws = workload.on(machine), _on_aws(workload, measured, evidence.waiting, options)
    return Forecast(
        sampled=len(observations),
        sources=len(observations) + rest.total,
        waiting=evidence.waiting.total,
        lines=evidence.lines,
        converted=of_lines(lambda each: each.lines - sum(lines for _, lines in each.causes)),
        causes=dict(sorted(causes.items(), key=lambda cause: -cause[1].value)),
        pages=whole(lambda each: each.page_count),
        pages_converted=whole(pages_wanted),
        files=stored(len),
        bytes_stored=stored(size),
        bytes_down=bytes_down,
        here=here,
        aws=on_aws,
    )


def _received(each: Observation) -> int:
    """Returns the size of the PDF as decoded, without any headers or landing pages."""
    return each.cost.received if each.cost else 0


def _on_aws(workload: Workload, measured: Sequence[Observation], waiting: Census, options: Options) -> OnAws:
    """Returns the calculated, not measured, forecast for AWS. Workers are assumed to convert and store duplicates too.

    Prices are on-demand in us-east-1, even with --spot, and leave out storage in S3.
    """
    kind, strata = options.fleet.instance_type, Strata(measured, waiting)

    def duration(workers: int, start: float = 0) -> Duration:
        fleet = aws.fleet_for(options.fleet, waiting.total, workers)
        return workload.on(Machine(fleet.cores, fleet.slots, start, aws.MANAGER_SECONDS, aws.QUEUE_SECONDS))

    def is_enough(workers: int) -> bool:
        return duration(workers).seconds.value <= _AS_QUICK * quickest.seconds.value

    useful = asked = aws.workers_asked(options.fleet, waiting.total)
    if (quickest := duration(asked)).bottleneck == "host":  # the manager starts no worker that would stand idle
        useful = 1 + bisect.bisect_left(range(1, asked), True, key=is_enough)
    fleet, time = aws.fleet_for(options.fleet, waiting.total, useful), duration(useful, aws.START_SECONDS)
    time = replace(time, seconds=time.seconds * _UNTRIED_FLEET)
    files = strata.total(lambda each: sum(map(len, each.products)))
    size = strata.total(lambda each: sum(file.size for product in each.products for file in product))

    def dollars(seconds: float, core_seconds: float, files: float, size: float) -> float:
        instances = prices.of_instances(kind, aws.usage_of(options.fleet, fleet, seconds, core_seconds))
        return (instances or 0) + aws.traffic_dollars(options.output, waiting.total, files, size)

    return OnAws(
        kind,
        fleet.workers,
        time,
        Estimate.of(lambda seconds: aws.usage_of(options.fleet, fleet, seconds).instance_seconds / 3600, time.seconds),
        Estimate.of(dollars, time.seconds, time.core_seconds * _UNTRIED_FLEET, files, size),
        prices.is_known(kind),
    )
