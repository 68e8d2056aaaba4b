"""Estimates totals and shares from a sample, each with its 95% interval."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Self

from msgspec import Struct

from pdffleet.model.observation import Observation
from pdffleet.reports.forecast.census import Census

_Z = 1.96  # standard errors on each side of a 95% interval
_SOURCES_FOR_A_STRATUM = 10  # with fewer, a host's own mean is noisier than the pooled mean


class Estimate(Struct, frozen=True):
    value: float
    low: float
    high: float

    @classmethod
    def exactly(cls, value: float) -> Self:
        return cls(value, value, value)

    @classmethod
    def around(cls, value: float, variance: float) -> Self:
        """Builds the interval on a log scale, since sizes and times have long tails, which a sample mostly misses."""
        spread = math.exp(_Z * math.sqrt(variance) / value) if value > 0 else 1
        return cls(value, value / spread, value * spread)

    @classmethod
    def of(cls, formula: Callable[..., float], *inputs: "Estimate") -> Self:
        """Applies a formula to the values and to both bounds. The formula must not decrease as an input grows."""
        return cls(*(formula(*(getattr(each, end) for each in inputs)) for end in ("value", "low", "high")))

    def __add__(self, other: "Estimate | float") -> "Estimate":
        other = other if isinstance(other, Estimate) else Estimate.exactly(other)
        return Estimate(self.value + other.value, self.low + other.low, self.high + other.high)

    def __mul__(self, other: "Estimate | float") -> "Estimate":
        other = other if isinstance(other, Estimate) else Estimate.exactly(other)
        return Estimate(self.value * other.value, self.low * other.low, self.high * other.high)


def share(value: float, observed: int) -> Estimate:
    """Returns Wilson's interval, which leaves room for what a sample has not seen at all."""
    pull = _Z**2 / observed
    margin = _Z * math.sqrt(max(0, value * (1 - value)) / observed + pull / (4 * observed))
    low, high = ((value + pull / 2 + sign * margin) / (1 + pull) for sign in (-1, 1))
    return Estimate(value, max(0, min(low, value)), min(1, max(high, value)))


def variance(values: Sequence[float]) -> float:
    """Returns the variance of a single value. A lone value is taken to be as uncertain as it is large."""
    mean = sum(values) / len(values)
    return sum((value - mean) ** 2 for value in values) / (len(values) - 1) if len(values) > 1 else mean**2


def by_host(observations: Sequence[Observation]) -> dict[str, list[Observation]]:
    groups = defaultdict(list)
    for each in observations:
        groups[each.host].append(each)
    return dict(groups)


class Strata:
    """A stratified estimator. Each large host is extrapolated from its own sample, and the small hosts together."""

    def __init__(self, observations: Sequence[Observation], census: Census) -> None:
        large = {host: own for host, own in by_host(observations).items() if len(own) >= _SOURCES_FOR_A_STRATUM}
        self._strata: list[tuple[int, Sequence[Observation]]] = [(census.named[host], large[host]) for host in large]
        small = [each for each in observations if each.host not in large]
        self._strata.append((census.total - sum(census.named[host] for host in large), small or observations))

    def total(self, measure: Callable[[Observation], float]) -> Estimate:
        total = uncertainty = 0.0
        for sources, observations in self._strata:
            values = [measure(each) for each in observations]
            total += sources * sum(values) / len(values)
            # The error of the mean, and the scatter of the sources themselves.
            uncertainty += variance(values) * (sources**2 / len(values) + sources)
        return Estimate.around(total, uncertainty)
