"""Turns the surveyed files into the list of runs to investigate, each with its outcome and its passing runs."""

from collections import defaultdict
from collections.abc import Iterable

import msgspec
from msgspec import Raw, Struct, field

from tracedig.batch.keys import key_of
from tracedig.batch.survey import RunEntry, Survey, storable
from tracedig.errors import InputError, NotATrace
from tracedig.loading import Input, Outcomes, canonical
from tracedig.settings import Settings
from tracedig.store.packing import unpack
from tracedig.trace import Action, PassingRun, Reference, Trace

MOST_PASSING_RUNS = 4


class Planned(Struct):
    trace_id: str
    source: str
    file: str
    edition: str
    entry: RunEntry
    passing: list[tuple[str, Raw]] = field(default_factory=list)

    @property
    def task_id(self) -> str | None:
        return self.entry.task_id

    def key(self, settings: Settings) -> str:
        entry = self.entry
        return key_of(
            self.trace_id, self.source, entry.digest, entry.outcome, self.passing, settings.that_shape_reports()
        )

    def trace(self, packed: bytes) -> Trace:
        trace = unpack(packed)
        trace.trace_id, trace.source, trace.outcome = self.trace_id, self.source, self.entry.outcome
        if self.passing:
            trace.reference = trace.reference or Reference()
            trace.reference.passing_runs = [
                PassingRun(trace_id, msgspec.json.decode(actions, type=list[Action]))
                for trace_id, actions in self.passing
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
        edition = key_of(sorted(survey.fingerprints.values()))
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


def attach_passing_runs(plan: Plan) -> None:
    """Passing runs are compared with each other too, so that a cause's rate in successes is a fair one."""
    by_task: defaultdict[str, list[Planned]] = defaultdict(list)
    for run in plan.runs:
        if run.entry.task_key and run.entry.outcome == "success":
            by_task[run.entry.task_key].append(run)
    for run in plan.runs:
        passed = by_task.get(run.entry.task_key or "", [])[: MOST_PASSING_RUNS + 1]
        run.passing = [(other.trace_id, other.entry.actions) for other in passed if other is not run][
            :MOST_PASSING_RUNS
        ]
