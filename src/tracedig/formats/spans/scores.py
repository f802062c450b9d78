"""Outcomes from the named scores that evaluation tools attach to a run."""

import re
from collections.abc import Iterable
from typing import Any

from tracedig.formats.values import as_float, outcome_of
from tracedig.trace import Outcome

# A score such as "hallucination" or "latency" says nothing about whether the task was solved.
VERDICT_NAME = re.compile(
    r"(?:is[_ -]|task[_ -]|answer[_ -])?"
    r"(?:correct(?:ness)?|success|pass(?:ed)?|resolved|solved|reward|accuracy|exact[_ -]match|outcome)",
    re.IGNORECASE,
)


def verdict_of(scores: Iterable[tuple[str, Any]]) -> Outcome | None:
    """The outcome on which the scores that are named like a verdict agree."""
    return agreed(value for name, value in scores if VERDICT_NAME.fullmatch(name))


def agreed(values: Iterable[Any]) -> Outcome | None:
    """The one outcome that these values give. A number outside 0 to 1 is on an unknown scale and gives none."""
    outcomes = {outcome_of(value) for value in values if 0 <= (as_float(value) or 0) <= 1} - {None}
    return outcomes.pop() if len(outcomes) == 1 else None
