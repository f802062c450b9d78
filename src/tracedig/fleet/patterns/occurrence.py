"""What the pattern finders take and give."""

from collections.abc import Iterable
from typing import Literal, get_args

from msgspec import Struct, field

from tracedig.report import SCHEMA_VERSION
from tracedig.signals.run import Step
from tracedig.trace import Event, Outcome

Pattern = Literal["retry", "verify", "refine", "chain", "decompose", "branch", "escalate", "loop"]
Result = Literal["worked", "failed", "unknown"]
PATTERNS: tuple[Pattern, ...] = get_args(Pattern)


class Occurrence(Struct, kw_only=True):
    """One use of a pattern. `result` is its own, and `outcome` is that of the whole run."""

    schema_version: int = SCHEMA_VERSION
    source: str
    trace_id: str
    task_id: str | None
    trial: int | None
    pattern: Pattern
    thread: str | None
    turns: list[int]
    result: Result
    summary: str
    format: str
    agent_model: str | None
    outcome: Outcome | None


class Thread(Struct):
    """One agent's own calls, and all the events around them."""

    events: list[Event] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)


class Hit(Struct):
    """An occurrence, before it is told which run it belongs to."""

    pattern: Pattern
    turns: list[int]
    result: Result
    summary: str


def turns_of(steps: Iterable[Step]) -> list[int]:
    return sorted({step.turn for step in steps})


def result_of(step: Step | None) -> Result:
    if step is None or step.result is None or step.result.status == "unknown":
        return "unknown"
    return "failed" if step.failed else "worked"


def informed_by(later: Step, earlier: Step) -> bool:
    """Whether `later` was chosen after the result of `earlier` came back, and not sent along with it."""
    return earlier.result is not None and later.turn > earlier.turn and later.turn >= earlier.result.turn
