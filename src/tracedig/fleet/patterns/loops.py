"""loop: an identical call again, with nothing new done in between that could change its answer."""

from collections.abc import Iterator

from tracedig.fleet.calls import content, label, program
from tracedig.fleet.patterns.occurrence import Hit, Result, Thread, informed_by, result_of, turns_of
from tracedig.signals.run import Step

WITHIN_CALLS = 8
# Asking twice for something that worked is a second look.
FEWEST_IF_WORKING = 3
_CHANGES_NOTHING = {"read", "search", "think", "plan"}


def loops(thread: Thread) -> Iterator[Hit]:
    for stretch in _stretches(thread):
        cycle: list[list[Step]] = []
        end = -1
        for repeats in _repeated(stretch):
            if cycle and repeats[0].index > end:
                yield _loop(cycle)
                cycle = []
            cycle.append(repeats)
            end = max(end, repeats[-1].index)
        if cycle:
            yield _loop(cycle)


def _stretches(thread: Thread) -> Iterator[list[tuple[str, Step]]]:
    """Split the calls wherever the world may have changed: at a wait, a user's message or a new deed that worked."""
    user_turns = iter([event.turn for event in thread.events if event.role == "user"])
    next_user = next(user_turns, None)
    stretch: list[tuple[str, Step]] = []
    last_done: dict[str, int] = {}
    for place, step in enumerate(thread.steps):
        asked = content(step.call)
        interrupted = step.kind == "wait"
        while next_user is not None and next_user < step.turn:
            interrupted, next_user = True, next(user_turns, None)
        if interrupted:
            yield stretch
            stretch = []
        stretch.append((asked, step))
        if _is_deed(step):
            if asked not in last_done or place - last_done[asked] > WITHIN_CALLS:
                # The deed may both end a loop of failures and begin a loop of its own.
                yield stretch
                stretch = stretch[-1:]
            last_done[asked] = place
    yield stretch


def _is_deed(step: Step) -> bool:
    return not step.failed and (step.kind not in _CHANGES_NOTHING or program(step.call) == "cd")


def _repeated(stretch: list[tuple[str, Step]]) -> list[list[Step]]:
    """Each call's repeats, in order of first use. A call that works is repeated only while its answer stays."""
    groups: list[list[Step]] = []
    latest: dict[str, list[Step]] = {}
    last_deed = -1
    for asked, step in stretch:
        group = latest.get(asked)
        if group and _repeats(step, group[-1], last_deed):
            group.append(step)
        else:
            latest[asked] = [step]
            groups.append(latest[asked])
        last_deed = step.index if _is_deed(step) else last_deed
    return [group for group in groups if len(group) >= (2 if group[0].failed else FEWEST_IF_WORKING)]


def _repeats(step: Step, previous: Step, last_deed: int) -> bool:
    if step.index - previous.index > WITHIN_CALLS or not informed_by(step, previous):
        return False
    if previous.failed and previous.index > last_deed:
        return True
    return bool(step.result and previous.result and step.result.text == previous.result.text)


def _loop(cycle: list[list[Step]]) -> Hit:
    longest = max(cycle, key=len)
    failing = [repeats[-1] for repeats in cycle if repeats[0].failed]
    result: Result = "worked" if failing and all(result_of(last) == "worked" for last in failing) else "failed"
    others = f", in a cycle of {len(cycle)} calls" if len(cycle) > 1 else ""
    turns = turns_of(step for repeats in cycle for step in repeats)
    return Hit("loop", turns, result, f"{len(longest)} times{others}: {label(longest[0].call)}")
