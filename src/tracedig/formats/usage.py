"""Adds up what a run spent."""

from collections.abc import Iterable

from tracedig.trace import Usage


def total_usage(usages: Iterable[Usage | None]) -> Usage | None:
    """The sum of those that are known; None if none is."""
    spent = [usage for usage in usages if usage]
    if not spent:
        return None
    costs = [usage.cost for usage in spent if usage.cost is not None]
    return Usage(
        sum(usage.input_tokens for usage in spent),
        sum(usage.output_tokens for usage in spent),
        sum(usage.cached_tokens for usage in spent),
        sum(costs) if costs else None,
    )
