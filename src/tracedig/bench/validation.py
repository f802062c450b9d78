"""Checks a labels file: each line by itself, and against the run that it names."""

from collections.abc import Iterator

from msgspec import Struct

from tracedig.batch import Batch
from tracedig.bench.labels import Label, label_lines
from tracedig.bench.metrics import FAILURE_TYPES
from tracedig.bench.sets import LabelledSet, plan_runs
from tracedig.errors import UsageError
from tracedig.report import SCHEMA_VERSION
from tracedig.store import Store
from tracedig.trace import Trace


class Problem(Struct, kw_only=True):
    schema_version: int = SCHEMA_VERSION
    file: str
    line: int
    trace: str | None
    cause: str

    def __str__(self) -> str:
        return f"{self.file}: line {self.line}: {self.cause}"


def validate_set(labelled: LabelledSet, options: Batch) -> tuple[int, list[Problem]]:
    """The number of lines checked, and their problems. `options` is a batch with no paths."""
    lines = list(label_lines(labelled.labels))
    if not lines:
        raise UsageError(f"{labelled.labels}: holds no labels")
    batch = labelled.batch(options, (found for _, found in lines if isinstance(found, Label)))
    problems, first_lines = [], dict[str, int]()
    with Store(batch.store) as store:
        _, index = plan_runs(labelled, batch, store)
        unreadable = {error.source: error.cause for error in batch.refused}

        def causes(line: int, label: Label) -> Iterator[str]:
            yield from _own_problems(label)
            try:
                run = index.find(label)
            except UsageError as error:
                yield str(error).removeprefix(f"{labelled.labels}: ")
                return
            if (earlier := first_lines.setdefault(run.trace_id if run else label.trace, line)) != line:
                yield f"line {earlier} labels the same run"
            if run:
                yield from _against_trace(label, run.trace(store))
            else:
                file, _ = labelled.locate(label.trace) or ("", "")
                cause = f"cannot be read: {unreadable[file]}" if file in unreadable else "names no run"
                yield f"'{label.trace}' {cause}"

        for line, found in lines:
            trace, listed = (None, [found]) if isinstance(found, str) else (found.trace, list(causes(line, found)))
            problems += [Problem(file=str(labelled.labels), line=line, trace=trace, cause=cause) for cause in listed]
    return len(lines), problems


def _own_problems(label: Label) -> Iterator[str]:
    if not label.labelled_by:
        yield "labelled_by is missing"
    if label.outcome == "success" and label.turns():
        yield "a success names turns of a failure"
    elif label.turns() and label.first_failure_turn is None:
        yield "other turns are named, but first_failure_turn is missing"
    for name in ("evidence_turns", "anchor_turns"):
        if len(set(turns := getattr(label, name))) < len(turns):
            yield f"{name} lists a turn twice"
    # People keep their own words for types. A model was given ours.
    if label.labelled_by == "model" and label.failure_type and label.failure_type not in FAILURE_TYPES:
        yield f"'{label.failure_type}' is not a failure type"


def _against_trace(label: Label, trace: Trace) -> Iterator[str]:
    thread = label.first_failure_thread
    last = max((event.turn for event in trace.events if event.thread == thread), default=0) if thread else trace.turns
    if thread and not last:
        yield f"the run has no thread '{thread}'"
    elif (beyond := max(label.turns(), default=0)) > last:
        yield f"turn {beyond} is past the run's last, turn {last}"
    if trace.outcome and trace.outcome != label.outcome:
        yield f"the outcome is {label.outcome}, but the run is recorded as a {trace.outcome}"
