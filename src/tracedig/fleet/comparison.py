"""Whether a change helped. The task is the unit, because trials of one task are not independent."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from statistics import fmean
from typing import Literal

from msgspec import Struct, structs

from tracedig.errors import UsageError
from tracedig.fleet.alignment import Alignment
from tracedig.fleet.standing import UNEXPLAINED
from tracedig.fleet.tasks import Evaluation, Trials
from tracedig.report import SCHEMA_VERSION, Report
from tracedig.statistics import SIGNIFICANCE, Interval, holm, paired_bootstrap, sign_flip_test

ChangeVerdict = Literal["improved", "regressed", "no_detectable_change"]

# With fewer, even a change in every task has a p-value above the level.
FEWEST_TASKS_TO_TELL = 6


class Change(Struct, kw_only=True):
    """A share of runs before and after, with each paired task weighing the same."""

    before: float
    after: float
    change: float
    interval: Interval
    p_value: float


class CauseChange(Change, kw_only=True):
    """The share of runs that failed for one cause. `verdict` rests on the adjusted p-value."""

    cause: str
    responsible: str | None
    failed_runs_before: int
    failed_runs_after: int
    adjusted_p_value: float
    verdict: ChangeVerdict


class Flip(Struct):
    """A task whose share of passing trials changed. `cause` is the commonest one on its worse side."""

    task: str
    direction: Literal["improved", "regressed"]
    passed_before: int
    runs_before: int
    passed_after: int
    runs_after: int
    cause: str


class Comparison(Struct, kw_only=True):
    """Two evaluations, paired by task. `verdict` rests on the pass rate alone."""

    schema_version: int = SCHEMA_VERSION
    verdict: ChangeVerdict
    paired_tasks: int
    runs_before: int
    runs_after: int
    pass_rate: Change
    causes: list[CauseChange]
    failure_types: list[CauseChange]  # broader than causes, so a change in one shows with fewer tasks
    flipped: list[Flip]
    only_before: list[str]
    only_after: list[str]
    warnings: list[str]
    alignment: Alignment | None = None  # where the command was given two single traces


_Pairs = dict[str, tuple[Trials, Trials]]


def compare(before_reports: Iterable[Report], after_reports: Iterable[Report]) -> Comparison:
    """Pair two evaluations by task and test the change. Raises `UsageError` if they have no task in common."""
    return compare_evaluations(Evaluation(before_reports), Evaluation(after_reports))


def compare_evaluations(before: Evaluation, after: Evaluation) -> Comparison:
    pairs = _pairs(before, after)
    pass_rate = _change([(old.passed / old.runs, new.passed / new.runs) for old, new in pairs.values()])
    return Comparison(
        verdict=_verdict(pass_rate.change, pass_rate.p_value),
        paired_tasks=len(pairs),
        runs_before=sum(old.runs for old, _ in pairs.values()),
        runs_after=sum(new.runs for _, new in pairs.values()),
        pass_rate=pass_rate,
        causes=_cause_changes(pairs, lambda trials: trials.causes, before, after),
        failure_types=_cause_changes(pairs, lambda trials: trials.failure_types, before, after),
        flipped=list(_flips(pairs)),
        only_before=_in_order(before.tasks.keys() - after.tasks.keys()) if _several(before, after) else [],
        only_after=_in_order(after.tasks.keys() - before.tasks.keys()) if _several(before, after) else [],
        warnings=list(_warnings(before, after, len(pairs))),
    )


def _several(before: Evaluation, after: Evaluation) -> bool:
    """Two single runs are a pair whatever they are called."""
    return (before.runs + before.undecided, after.runs + after.undecided) != (1, 1)


def _pairs(before: Evaluation, after: Evaluation) -> _Pairs:
    if not _several(before, after):
        return {task: (old, new) for task, old in before.tasks.items() for new in after.tasks.values()}
    shared = _in_order(before.tasks.keys() & after.tasks.keys())
    if not shared:
        raise UsageError(
            f"no task is on both sides, so nothing can be compared: before has {_sample(before)}, after has"
            f" {_sample(after)}; runs pair by task id, or else by file name"
        )
    return {task: (before.tasks[task], after.tasks[task]) for task in shared}


def _sample(side: Evaluation) -> str:
    if not side.tasks:
        return "no run with a known outcome or a clear verdict"
    names = _in_order(side.tasks)
    return ", ".join(map(repr, names[:3])) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def _in_order(tasks: Iterable[str]) -> list[str]:
    """Sorted so that task 9 comes before task 10."""
    return sorted(tasks, key=lambda task: (re.sub(r"\d+", lambda number: number[0].zfill(12), task), task))


def _change(shares: list[tuple[float, float]]) -> Change:
    differences = [new - old for old, new in shares]
    before, after = (fmean(side) for side in zip(*shares or [(0.0, 0.0)], strict=True))
    # One imagined flip each way keeps the interval from collapsing where few tasks changed, or none.
    low, high = paired_bootstrap([*differences, -1, 1])
    return Change(
        before=round(before, 4),
        after=round(after, 4),
        change=round(after - before, 4) + 0.0,  # never a negative zero
        interval=(round(low, 4), round(high, 4)),
        p_value=sign_flip_test(differences),
    )


def _verdict(gain: float, p_value: float) -> ChangeVerdict:
    if p_value >= SIGNIFICANCE:
        return "no_detectable_change"
    return "improved" if gain > 0 else "regressed"


def _cause_changes(
    pairs: _Pairs, counts: Callable[[Trials], Counter[str]], before: Evaluation, after: Evaluation
) -> list[CauseChange]:
    names = sorted({cause for sides in pairs.values() for trials in sides for cause in counts(trials)})
    changes = [
        _change([(counts(old)[name] / old.runs, counts(new)[name] / new.runs) for old, new in pairs.values()])
        for name in names
    ]
    causes = [
        CauseChange(
            **structs.asdict(change),
            cause=name,
            responsible=_responsible(name, before, after),
            failed_runs_before=sum(counts(old)[name] for old, _ in pairs.values()),
            failed_runs_after=sum(counts(new)[name] for _, new in pairs.values()),
            adjusted_p_value=adjusted,
            verdict=_verdict(-change.change, adjusted),
        )
        for name, change, adjusted in zip(names, changes, holm([change.p_value for change in changes]), strict=True)
    ]
    return sorted(causes, key=lambda cause: (cause.cause == UNEXPLAINED, -abs(cause.change)))


def _responsible(cause: str, before: Evaluation, after: Evaluation) -> str | None:
    parties = before.responsible.get(cause, Counter()) + after.responsible.get(cause, Counter())
    return _commonest(parties) if parties and cause != UNEXPLAINED else None


def _commonest(counts: Counter[str]) -> str:
    return min(counts, key=lambda name: (-counts[name], name == UNEXPLAINED, name))


def _flips(pairs: _Pairs) -> Iterator[Flip]:
    for task, (old, new) in pairs.items():
        if gain := new.passed * old.runs - old.passed * new.runs:
            cause = _commonest((old if gain > 0 else new).causes)
            yield Flip(task, "improved" if gain > 0 else "regressed", old.passed, old.runs, new.passed, new.runs, cause)


def _warnings(before: Evaluation, after: Evaluation, paired: int) -> Iterator[str]:
    if paired < FEWEST_TASKS_TO_TELL:
        yield f"No change can be told from chance with fewer than {FEWEST_TASKS_TO_TELL} paired tasks."
    if before.outcomes_from_verdicts or after.outcomes_from_verdicts:
        yield (
            "The verdict stands in for the outcome of runs that have none recorded:"
            f" {before.outcomes_from_verdicts:,} before, {after.outcomes_from_verdicts:,} after."
        )
    if before.undecided or after.undecided:
        yield (
            "Inconclusive runs with no recorded outcome are left out:"
            f" {before.undecided:,} before, {after.undecided:,} after."
        )
