"""retry: the same tool again after a failure, with changed input."""

import re
from collections.abc import Iterator, Sequence

from tracedig.fleet.calls import content, inputs, label, program
from tracedig.fleet.patterns.occurrence import Hit, Thread, informed_by, result_of, turns_of
from tracedig.signals.run import Step

WITHIN_CALLS = 3
ALIKE = 0.5  # the share of their words that two inputs have in common when they are tries at one thing
LABEL_LENGTH = 90
_COMPARED_LENGTH = 2000
_WORD = re.compile(r"[^\W_]+")


def retries(thread: Thread) -> Iterator[Hit]:
    steps = thread.steps
    tried: set[str] = set()
    taken: set[int] = set()
    for place, step in enumerate(steps):
        if not step.failed:
            continue
        tried.add(content(step.call))
        again = next_try(step, steps[place + 1 : place + 1 + WITHIN_CALLS])
        # Going back to an input that has already failed is a loop or a recheck.
        if again and again.index not in taken and content(again.call) not in tried:
            taken.add(again.index)
            summary = f"{label(step.call, LABEL_LENGTH)} failed, then {label(again.call, LABEL_LENGTH)}"
            yield Hit("retry", turns_of((step, again)), result_of(again), summary)


def next_try(failed: Step, following: Sequence[Step]) -> Step | None:
    """The first of `following` that goes after the same thing as `failed`, with the same input or another."""
    later = (step for step in following if informed_by(step, failed))
    return next((step for distance, step in enumerate(later) if _same_aim(failed, step, at_once=not distance)), None)


def _same_aim(failed: Step, later: Step, *, at_once: bool) -> bool:
    if failed.call.tool != later.call.tool:
        return False
    if program(failed.call) != program(later.call):
        return at_once and failed.kind == later.kind and _likeness(failed, later) >= ALIKE
    if failed.kind == "edit" and failed.call.paths and later.call.paths and _names(failed) & _names(later):
        return later.kind == "edit"
    return failed.kind == later.kind and (at_once or _likeness(failed, later) >= ALIKE)


def _names(step: Step) -> set[str]:
    return {path.rpartition("/")[2] for path in step.call.paths}


def _likeness(one: Step, other: Step) -> float:
    first, second = _words(one), _words(other)
    return 2 * len(first & second) / (len(first) + len(second)) if first or second else 1.0


def _words(step: Step) -> set[str]:
    return {word for text in inputs(step.call) for word in _WORD.findall(text[:_COMPARED_LENGTH])}
