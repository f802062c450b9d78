"""One-line rules that any method has to beat. They read the main thread, and know nothing of formats."""

from collections import Counter
from collections.abc import Callable

from tracedig.report import Candidate, Report
from tracedig.signals.run import Run, Step


def _steps(run: Run) -> list[Step]:
    return [step for step in run.steps if step.thread is None and step.call.role == "agent"]


def _before_first_error(run: Run) -> int | None:
    return next((step.result.turn - 1 for step in _steps(run) if step.result and step.failed), None)


def _longest_agent_turn(run: Run) -> int | None:
    lengths: Counter[int] = Counter()
    for event in run.trace.events:
        if event.role == "agent" and event.thread is None:
            lengths[event.turn] += len(event.text)
    return max(lengths, key=lengths.__getitem__, default=None)


def _first_edit_or_repeat(run: Run) -> int | None:
    """Files that the run created empty are its scratch files, and not the source."""
    steps = _steps(run)
    created = {path.rpartition("/")[2] for step in steps if step.call.change == "" for path in step.call.paths}
    for step in steps:
        names = {path.rpartition("/")[2] for path in step.call.paths}
        if step.kind == "edit" and step.call.change and not step.failed and names - created:
            return step.turn
    uses = Counter((step.call.tool, step.call.text) for step in steps)
    most = max(uses.values(), default=0)
    return next((step.turn for step in steps if uses[step.call.tool, step.call.text] == most > 1), None)


def _first_unexpected_change(run: Run) -> int | None:
    reference = run.trace.reference
    if reference is None or reference.actions is None:
        return None
    expected = [(action.tool, action.arguments) for action in reference.actions]
    changes = (step for step in _steps(run) if step.kind == "act")
    return next((step.turn for step in changes if (step.call.tool, step.call.arguments or {}) not in expected), None)


BASELINES: dict[str, Callable[[Run], int | None]] = {
    "turn before the first error": _before_first_error,
    "longest agent turn": _longest_agent_turn,
    "first edit, else most repeated call": _first_edit_or_repeat,
    "first change not in the reference": _first_unexpected_change,
    "always turn 2": lambda run: 2,
}


def baseline_report(name: str, run: Run) -> Report:
    turn = BASELINES[name](run)
    if not turn:
        return Report()
    return Report(verdict="failure", first_failure_turn=turn, candidates=[Candidate(turn, name, "unexplained", 1.0)])
