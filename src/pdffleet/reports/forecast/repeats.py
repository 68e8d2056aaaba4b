"""Estimates how many of the remaining sources are distinct, since duplicates are converted and stored only once."""

import math
from collections import Counter
from collections.abc import Collection, Sequence

from pdffleet.model.observation import Observation, Product
from pdffleet.reports.forecast.estimates import Estimate

_MOST_OF_A_RARE_ONE = 10  # content seen more often, such as a placeholder, says nothing about unseen content


class Repeats:
    """How often the sample saw each content. Repeated ones count as done; those seen once represent what is to come."""

    def __init__(self, observations: Sequence[Observation]) -> None:
        self._observed = len(observations)
        self.seen = Counter(product for each in observations for product in each.products)

    def is_single(self, product: Product) -> bool:
        return self.seen[product] == 1

    def novelty(self, rest: int) -> Estimate:
        """Returns the factor that corrects a linear extrapolation of the once-seen contents to `rest` more sources."""
        return novelty(self.seen.values(), rest / self._observed)


def novelty(counts: Collection[int], growth: float) -> Estimate:
    """Returns the factor that corrects a linear extrapolation of the contents that were seen once (singles).

    `counts` says how often each content was seen, and the rest is `growth` times the sample. Chao and Lin's estimator
    is a lower bound, and far too low where most contents are unique and a few are popular. So the singles that the
    repeated contents cannot explain are taken to be unique, and to grow with the list.
    """
    frequencies = Counter(counts)
    singles, doubles = frequencies[1], frequencies[2]
    if not singles or not doubles or not growth:
        return Estimate.exactly(1)

    def bounded(singles: float) -> float:
        return singles**2 / (2 * doubles * growth + singles)

    # Were the repeated contents equally popular, each would be seen a Poisson number of times, with this mean.
    rare = {times: contents for times, contents in frequencies.items() if 2 <= times <= _MOST_OF_A_RARE_ONE}
    mean = (1 + sum(times * contents for times, contents in rare.items() if times > 2)) / sum(rare.values())
    explained = 2 * doubles / mean
    unique, noise = singles - explained, 2 * math.sqrt(singles + explained**2 / doubles)
    likely = unique + bounded(explained) if unique > noise else bounded(singles)
    most = max(likely, min(singles, unique + noise + bounded(explained)))
    return Estimate(likely / singles, min(likely, bounded(singles)) / singles, most / singles)
