"""Turns per-trace values into a figure with its n, its interval and its difference from another method's."""

from bisect import bisect_right
from collections.abc import Sequence
from statistics import mean, median

from msgspec import Struct

from tracedig.bench.metrics import COST_METRICS, Attempt, Metric
from tracedig.statistics import SIGNIFICANCE, Interval, mcnemar, paired_bootstrap, sign_flip_test, wilson


class Difference(Struct, kw_only=True):
    """The mean of this method's value less the first method's, over the `n` traces where both have one."""

    value: float
    n: int
    interval: Interval | None
    p_value: float | None


class Figure(Struct, kw_only=True):
    value: float
    n: int
    count: int | None = None  # for a share, its numerator
    interval: Interval | None = None
    difference: Difference | None = None


def measure(metric: Metric, attempts: Sequence[Attempt], first: Sequence[Attempt] | None = None) -> Figure | None:
    """None where no trace bears on the metric. `first` holds the first method's attempts at the same traces."""
    by_trace = [metric.value(attempt) for attempt in attempts]
    values = [value for value in by_trace if value is not None]
    if not values:
        return None
    value, interval = _summarise(metric, values)
    figure = Figure(value=round(value, metric.digits), n=len(values), interval=_rounded(interval, metric))
    if metric.summary == "share":
        figure.count = int(sum(values))
    if first is not None and metric.summary in ("share", "mean"):
        pairs = zip(by_trace, map(metric.value, first), strict=True)
        figure.difference = _difference(metric, [a - b for a, b in pairs if a is not None and b is not None])
    return figure


def _summarise(metric: Metric, values: list[float]) -> tuple[float, Interval | None]:
    match metric.summary:
        case "share":
            return sum(values) / len(values), wilson(int(sum(values)), len(values))
        case "mean":
            return mean(values), _mean_interval(values)
        case "median":
            return median(values), _median_interval(values)
        case "total":
            return sum(values), None


def _mean_interval(values: list[float]) -> Interval | None:
    """Values that are all alike say nothing of their spread."""
    return paired_bootstrap(values) if len(set(values)) > 1 else None


def _median_interval(values: list[float]) -> Interval | None:
    """The two order statistics that the sign test does not reject. Fewer than six values have none."""
    ordered, count = sorted(values), len(values)
    rank = bisect_right(range(count // 2), SIGNIFICANCE, key=lambda below: mcnemar(below, count - below))
    return (ordered[rank - 1], ordered[-rank]) if rank else None


def _difference(metric: Metric, differences: list[float]) -> Difference | None:
    if not differences:
        return None
    return Difference(
        value=round(mean(differences), metric.digits),
        n=len(differences),
        interval=_rounded(_mean_interval(differences), metric),
        p_value=None if metric in COST_METRICS else round(sign_flip_test(differences), 4),
    )


def _rounded(interval: Interval | None, metric: Metric) -> Interval | None:
    return interval and (round(interval[0], metric.digits), round(interval[1], metric.digits))
