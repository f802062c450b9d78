"""Turns the surveyed files into the list of runs to investigate, each with its outcome and its passing runs."""

from collections import defaultdict
from collections.abc import Iterable

import msgspec
from msgspec import Struct, field

from tracedig.batch.keys import key_of
from tracedig.batch.survey import RunEntry, Survey, storable
from tracedig.errors import InputError, NotATrace, UsageError
from tracedig.loading import Input, Outcomes, canonical
from tracedig.settings import Settings
from tracedig.store import Store
from tracedig.store.packing import unpack
from tracedig.trace import Action, PassingRun, Reference, Trace

MOST_PASSING_RUNS = 4


class Planned(Struct):
    trace_id: str
    source: str
    file: str
    edition: str
    entry: RunEntry
    passing: list[tuple[str, str]] = field(default_factory=list)  # trace id, digest of its actions

    @property
    def task_id(self) -> str | None:
        return self.entry.task_id

    def key(self, settings: Settings) -> str:
        entry = self.entry
        return key_of(
            self.trace_id, self.source, entry.digest, entry.outcome, self.passing, settings.that_shape_reports()
        )

    def trace(self, store: Store) -> Trace:
        return self.unpack(self.fetch(store))

    def fetch(self, store: Store) -> list[bytes]:
        """All that a worker without the store needs: the packed trace, then each passing run's actions."""
        return [store.blob(self.entry.digest), *(store.blob(actions) for _, actions in self.passing)]

    def unpack(self, fetched: list[bytes]) -> Trace:
        trace = unpack(fetched[0])
        trace.trace_id, trace.source, trace.outcome = self.trace_id, self.source, self.entry.outcome
        if self.passing:
            trace.reference = trace.reference or Reference()
            trace.reference.passing_runs = [
                PassingRun(trace_id, msgspec.json.decode(actions, type=list[Action]))
                for (trace_id, _), actions in zip(self.passing, fetched[1:], strict=True)
            ]
        return trace


class Plan(Struct):
    runs: list[Planned] = field(default_factory=list)
    refused: list[InputError] = field(default_factory=list)
    skipped: list[NotATrace] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def gather(plan: Plan, surveyed: Iterable[tuple[Input, Survey]]) -> None:
    claimed: set[str] = set()
    problems: list[tuple[Input, Survey]] = []
    for item, survey in surveyed:
        file = storable(canonical(item.source))
        claimed.update(path for path in map(storable, survey.claimed) if path != file)
        # A pipe has no fingerprint.
        edition = key_of(sorted(survey.fingerprints.values()) or [entry.digest for entry in survey.runs])
        name, source = storable(item.name), storable(item.source)
        plan.runs += [Planned(name + entry.run, source, file, edition, entry) for entry in survey.runs]
        if survey.problem:
            problems.append((item, survey))
    plan.runs = [run for run in plan.runs if run.file not in claimed]
    for item, survey in problems:
        if storable(canonical(item.source)) in claimed:
            continue
        if survey.not_a_trace and not item.named:
            plan.skipped.append(NotATrace(item.source, survey.problem or ""))
        else:
            plan.refused.append(InputError(item.source, survey.problem or ""))


def apply_outcomes(plan: Plan, outcomes: Outcomes) -> None:
    resolved, unmatched = outcomes.resolve((run.trace_id, run.source, run.task_id) for run in plan.runs)
    for run in plan.runs:
        run.entry.outcome = resolved.get(run.trace_id, run.entry.outcome)
    if unmatched:
        plan.warnings.append(outcomes.unmatched_warning(unmatched))


def apply_shared_outcomes(before: list[Planned], after: list[Planned], outcomes: Outcomes) -> list[str]:
    """One file for both sides of a comparison, where a key that fits a run on each side is an error. Gives warnings."""
    names: dict[tuple[str, str], tuple[str, str, str | None]] = {}
    for side, runs in (("BEFORE", before), ("AFTER", after)):
        for run in runs:
            names.setdefault((run.file, run.entry.run), (f"{side}:{run.trace_id}", run.source, run.task_id))
    try:
        resolved, unmatched = outcomes.resolve(names.values())
    except UsageError as error:
        raise UsageError(f"{error}, or --before-outcomes and --after-outcomes") from None
    for run in (*before, *after):
        run.entry.outcome = resolved.get(names[run.file, run.entry.run][0], run.entry.outcome)
    return [outcomes.unmatched_warning(unmatched)] if unmatched else []


def attach_passing_runs(runs: list[Planned]) -> None:
    """Passing runs are compared with each other too, so that a cause's rate in successes is a fair one."""
    by_task: defaultdict[str, list[Planned]] = defaultdict(list)
    for run in runs:
        if run.entry.task_key and run.entry.outcome == "success":
            by_task[run.entry.task_key].append(run)
    for passes in by_task.values():
        # By content, since file names must not decide what an investigation is shown.
        passes.sort(key=lambda run: run.entry.actions)
    for run in runs:
        passed = by_task.get(run.entry.task_key or "", [])[: MOST_PASSING_RUNS + 1]
        others = [other for other in passed if other is not run][:MOST_PASSING_RUNS]
        run.passing = [(other.trace_id, other.entry.actions) for other in others]
