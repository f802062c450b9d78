"""Failed calls, whether they were put right, and feedback that changed nothing."""

from collections.abc import Iterator
from itertools import islice, pairwise

from tracedig.signals.folding import without_numbers
from tracedig.signals.general.attempts import Attempt, attempts_by_thread
from tracedig.signals.run import Run
from tracedig.signals.signal import Signal

# Of a thread with more distinct errors than twice this, the first and the last are reported.
ERRORS_AT_EACH_END = 15
MOST_IGNORED = 3


def find(run: Run) -> Iterator[Signal]:
    for thread in run.view(attempts_by_thread).values():
        groups = list(_same_errors(thread).values())
        if not groups:
            continue
        repairs = _repairs(thread)
        del groups[ERRORS_AT_EACH_END:-ERRORS_AT_EACH_END]
        yield from (_error(group, repairs[group[-1].step.index]) for group in groups)
        yield from islice(_ignored_feedback(thread, repairs), MOST_IGNORED)


def _same_errors(thread: list[Attempt]) -> dict[tuple[str, bytes], list[Attempt]]:
    groups: dict[tuple[str, bytes], list[Attempt]] = {}
    for attempt in thread:
        if attempt.step.failed:
            groups.setdefault((attempt.program, without_numbers(attempt.complaint)), []).append(attempt)
    return groups


def _repairs(thread: list[Attempt]) -> dict[int, Attempt | None]:
    """For each failed step, the next call with the same aim that worked."""
    worked: dict[tuple[str, ...], Attempt] = {}
    repairs = {}
    for attempt in reversed(thread):
        if attempt.step.failed:
            repairs[attempt.step.index] = worked.get(_aim(attempt))
        elif attempt.step.result and not attempt.fruitless:
            worked[_aim(attempt)] = attempt
    return repairs


def _aim(attempt: Attempt) -> tuple[str, ...]:
    """Looking elsewhere repairs a failed look, but only a change or run of the same file repairs one of those."""
    step = attempt.step
    if step.kind in ("read", "search", "browse"):
        return ("look",)
    if step.kind == "test":
        return ("test",)
    program = "edit" if step.kind == "edit" else attempt.program.rstrip("0123456789.")
    if step.call.paths:
        return program, step.call.paths[0].rpartition("/")[2]
    subcommand = attempt.action[:100].split()[1:2] if step.call.command else []
    return program, *filter(str.isalpha, subcommand)


def _error(group: list[Attempt], repair: Attempt | None) -> Signal:
    first, last = group[0], group[-1]
    repaired_at = _turn_of(repair)
    times = f" {len(group)} times" if len(group) > 1 else ""
    if repair is None:
        sequel = "no later attempt worked"
    elif repair.name == first.name:
        sequel = f"it worked at turn {repaired_at}"
    else:
        sequel = f"it moved on with {repair.name} at turn {repaired_at}"
    return Signal(
        kind="error",
        turn=first.step.turn,
        last_turn=last.step.turn if times else None,
        thread=first.step.thread,
        summary=f"The agent tried {first.name} and got {first.answer}{times}; {sequel}.",
        weight=0.1 if repaired_at else 0.45 if times else 0.3,
        citations=[
            first.cite(f"The agent tries {first.name}.", "mistake"),
            *first.cite_answer(f"It fails with {first.answer}."),
            *(again.cite(f"It tries {again.name} again.") for again in group[1:2]),
            *(last.cite_answer(f"The same error comes back, {len(group)} times in all.") if times else ()),
        ],
        recovered_at=repaired_at,
        facts={"answer": first.answer, "times": len(group), "probe": int(_is_probe(first))},
    )


def _turn_of(attempt: Attempt | None) -> int | None:
    return attempt.step.turn if attempt else None


def _is_probe(attempt: Attempt) -> bool:
    """A look, a test or a script that fails has answered a question; the call itself was not wrong."""
    step = attempt.step
    return step.kind in ("read", "search", "test") or (step.kind == "run" and bool(step.call.paths))


def _ignored_feedback(thread: list[Attempt], repairs: dict[int, Attempt | None]) -> Iterator[Signal]:
    reported = set()
    for before, again in pairwise(thread):
        if not (before.step.failed and again.step.failed and before.action == again.action):
            continue
        if again.action in reported or again.step.kind == "wait":
            continue
        reported.add(again.action)
        yield Signal(
            kind="ignored_feedback",
            turn=again.step.turn,
            thread=again.step.thread,
            summary=f"Straight after {before.answer}, the agent sent {again.name} again unchanged.",
            weight=0.35,
            citations=[
                *before.cite_answer("The tool says what is wrong.", "violated"),
                again.cite("The same call is sent again.", "mistake"),
            ],
            recovered_at=_turn_of(repairs[again.step.index]),
        )
