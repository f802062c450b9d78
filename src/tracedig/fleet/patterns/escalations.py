"""escalate: turning to a person or an outside channel."""

from collections.abc import Iterator

from tracedig.fleet.calls import label
from tracedig.fleet.patterns.occurrence import Hit, Thread, result_of


def escalations(thread: Thread) -> Iterator[Hit]:
    for step in thread.steps:
        if step.kind == "escalate":
            yield Hit("escalate", [step.turn], result_of(step), label(step.call))
