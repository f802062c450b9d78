"""Gathers the trials of each task, so that two evaluations can be paired task by task."""

from collections import Counter
from collections.abc import Iterable
from pathlib import PurePath

from msgspec import Struct, field

from tracedig.fleet.standing import UNEXPLAINED, cause_of, outcome_of
from tracedig.report import Report

_FILE_ENDINGS = {".json", ".jsonl", ".ndjson", ".traj", ".eval", ".parquet", ".gz", ".zst"}


class Trials(Struct):
    """The runs of one task in one evaluation."""

    runs: int = 0
    passed: int = 0
    causes: Counter[str] = field(default_factory=Counter)
    failure_types: Counter[str] = field(default_factory=Counter)


class _Entry(Struct):
    task_id: str | None
    source: PurePath
    run_name: str  # within a file of several runs
    cause: str | None  # None for a pass
    failure_type: str


class Evaluation:
    """One side of a comparison. It keeps a few words for each run, and no report."""

    def __init__(self, reports: Iterable[Report]) -> None:
        self.undecided = 0
        self.outcomes_from_verdicts = 0
        self.responsible: dict[str, Counter[str]] = {}
        entries = [entry for report in reports if (entry := self._entry(report))]
        self.runs = len(entries)
        self.tasks = _by_task(entries)

    def _entry(self, report: Report) -> _Entry | None:
        outcome = outcome_of(report)
        if outcome is None:
            self.undecided += 1
            return None
        self.outcomes_from_verdicts += report.outcome is None
        cause = cause_of(report) if outcome == "failure" else None
        failure_type = UNEXPLAINED if cause == UNEXPLAINED else str(report.failure_type)
        if cause and report.responsible:
            for name in (cause, failure_type):
                self.responsible.setdefault(name, Counter())[report.responsible] += 1
        source = PurePath(report.source or report.trace_id)
        return _Entry(report.task_id, source, report.trace_id.partition("#")[2], cause, failure_type)


def _by_task(entries: list[_Entry]) -> dict[str, Trials]:
    files = {entry.source for entry in entries if entry.task_id is None}
    # Some tools give every file one name, and name the folder for the task.
    by_folder = len(files) > 1 and len({file.name for file in files}) == 1
    tasks: dict[str, Trials] = {}
    for entry in entries:
        name = entry.source.parent.name if by_folder else _without_endings(entry.source)
        name += f"#{entry.run_name}" if entry.run_name else ""
        trials = tasks.setdefault(name if entry.task_id is None else entry.task_id, Trials())
        trials.runs += 1
        if entry.cause is None:
            trials.passed += 1
        else:
            trials.causes[entry.cause] += 1
            trials.failure_types[entry.failure_type] += 1
    return tasks


def _without_endings(file: PurePath) -> str:
    while file.suffix in _FILE_ENDINGS:
        file = file.with_suffix("")
    return file.name
