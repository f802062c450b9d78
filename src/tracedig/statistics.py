"""Intervals and paired tests. Every interval is at 95%, every test is two-sided, and a rerun gives the same figures."""

import math
import random
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate

Interval = tuple[float, float]

SIGNIFICANCE = 0.05
Z = 1.959964
RESAMPLES = 2000
# Past these sizes the normal approximation is as good, and the exact work would take minutes.
MOST_RESAMPLED_PAIRS = 1000
MOST_EXACT_STEPS = 5_000_000


def rate(count: float, total: float) -> float | None:
    """A share to four places, or None where there is nothing to take a share of."""
    return round(count / total, 4) if total else None


def wilson(count: int, total: int) -> Interval:
    """The Wilson score interval of a proportion."""
    if not total:
        return 0.0, 1.0
    centre = count + Z * Z / 2
    reach = Z * math.sqrt(count * (total - count) / total + Z * Z / 4)
    low, high = (centre - reach) / (total + Z * Z), (centre + reach) / (total + Z * Z)
    return (low if count else 0.0), (high if count < total else 1.0)


def paired_bootstrap(differences: Sequence[float], seed: int = 0) -> Interval:
    """The percentile interval of the mean of one difference per pair."""
    pairs = len(differences)
    moved = sorted(difference for difference in differences if difference)
    if not moved:
        return 0.0, 0.0
    if len(moved) > MOST_RESAMPLED_PAIRS:
        mean = math.fsum(moved) / pairs
        reach = Z * math.sqrt(math.fsum((difference - mean) ** 2 for difference in differences)) / pairs
        return mean - reach, mean + reach
    # Ties add nothing to a sum, so draw how many of a resample's pairs moved, and then only those.
    generator = random.Random(seed)
    chances = list(accumulate(_binomial_chances(pairs, len(moved) / pairs)))
    sizes = generator.choices(range(pairs + 1), cum_weights=chances, k=RESAMPLES)
    means = sorted(sum(generator.choices(moved, k=size)) / pairs for size in sizes)
    tail = int(RESAMPLES * SIGNIFICANCE / 2)
    return means[tail], means[-1 - tail]


def mcnemar(gained: int, lost: int) -> float:
    """The exact p-value for pairs with a yes-or-no result, from the two counts of pairs that disagree."""
    return min(1.0, 2 * math.fsum(_binomial_chances(gained + lost, 0.5)[: min(gained, lost) + 1]))


def sign_flip_test(differences: Sequence[float]) -> float:
    """The p-value of the paired permutation test: how often random signs give a sum as far from zero.

    It is McNemar's exact test where every difference is -1, 0 or 1.
    """
    moved = [share for difference in differences if (share := Fraction(difference).limit_denominator(10_000))]
    if len({abs(share) for share in moved}) <= 1:
        gained = sum(share > 0 for share in moved)
        return mcnemar(gained, len(moved) - gained)
    scale = math.lcm(*(share.denominator for share in moved))
    steps = [int(share * scale) for share in moved]
    reachable_sums = min(sum(map(abs, steps)) + 1, 2 ** len(steps))
    if len(steps) * reachable_sums > MOST_EXACT_STEPS:
        return math.erfc(abs(math.fsum(moved)) / math.sqrt(2 * math.fsum(share * share for share in moved)))
    observed = abs(sum(steps))
    return min(1.0, math.fsum(chance for total, chance in _signed_sums(steps).items() if abs(total) >= observed))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjustment for having made all these tests, in the order given."""
    adjusted = [1.0] * len(p_values)
    floor = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = floor = max(floor, min(1.0, (len(p_values) - rank) * p_values[index]))
    return adjusted


def _binomial_chances(draws: int, chance: float) -> list[float]:
    """The chance of each number of hits, worked out in logarithms so that many draws do not overflow."""
    if chance == 1:
        return [0.0] * draws + [1.0]
    orders, hit, miss = math.lgamma(draws + 1), math.log(chance), math.log1p(-chance)
    return [
        math.exp(orders - math.lgamma(hits + 1) - math.lgamma(draws - hits + 1) + hits * hit + (draws - hits) * miss)
        for hits in range(draws + 1)
    ]


def _signed_sums(steps: Sequence[int]) -> dict[int, float]:
    """The chance of each sum when every step takes a random sign."""
    chances = {0: 1.0}
    for step in steps:
        spread: dict[int, float] = {}
        for total, chance in chances.items():
            for reached in (total - step, total + step):
                spread[reached] = spread.get(reached, 0.0) + chance / 2
        chances = spread
    return chances
