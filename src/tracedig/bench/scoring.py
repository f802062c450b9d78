"""Runs a benchmark, top to bottom."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, get_args

from tracedig.batch import Batch
from tracedig.bench.baselines import BASELINES, baseline_report
from tracedig.bench.columns import Column, fresh_columns, stored_column
from tracedig.bench.labels import Label, read_labels
from tracedig.bench.metrics import FAILURE_TYPES, Attempt
from tracedig.bench.scores import Benchmark, score_all
from tracedig.bench.sets import LabelledSet
from tracedig.errors import UsageError
from tracedig.render.figures import counted
from tracedig.report import Spend
from tracedig.signals.run import Run
from tracedig.store import Store

# Which labelled traces count: those in any of the experiments, those in every one, or all of them.
Scope = Literal["any", "every", "labelled"]


def run_benchmark(
    labelled: LabelledSet, options: Batch, experiments: Sequence[str], ablations: bool, judge: str | None, scope: Scope
) -> Benchmark:
    """`options` is a batch with no paths, which carries the settings, the store and the limits."""
    _check_request(options, experiments, ablations, scope)
    if not (all_labels := read_labels(labelled.labels)):
        raise UsageError(f"{labelled.labels}: holds no labels; tracedig label has a model write them")
    batch = labelled.batch(options, all_labels)
    with Store.existing(batch.store or "") if experiments else Store(batch.store) as store:
        if experiments:
            columns = [stored_column(name, labelled, all_labels, store) for name in dict.fromkeys(experiments)]
            labels = _in_scope(labelled, all_labels, columns, scope)
        else:
            columns, labels = fresh_columns(labelled, all_labels, batch, store, ablations), all_labels
        methods = {column.name: [_attempt(label, column, store) for label in labels] for column in columns}
        unjudged = _judge(judge, columns, methods, batch, store) if judge else []
        baselines, lengths = _baselines(labels, columns, store)
    options.spent = batch.spent
    return Benchmark(
        labels=str(labelled.labels),
        scores=score_all(methods, baselines, lengths),
        notes=[_population(labels, len(all_labels)), *_column_notes(columns, methods), _cause_note(labels, judge)],
        warnings=[*batch.warnings, *_label_warnings(labels, columns, lengths), *unjudged],
        refused=batch.refused,
        incomplete=bool(batch.incomplete or unjudged),
    )


def _check_request(options: Batch, experiments: Sequence[str], ablations: bool, scope: str) -> None:
    if scope not in get_args(Scope):
        raise UsageError(f"the scope is one of {', '.join(get_args(Scope))}, not '{scope}'")
    if options.experiment:
        raise UsageError("a benchmark stores no experiment; to score stored ones, the keyword is experiments")
    if experiments and options.store is None:
        raise UsageError("experiments are read from a store; name its folder")
    if experiments and ablations:
        raise UsageError("--ablations diagnoses the set, and --experiment scores stored results; give one of them")
    if ablations and options.settings.method == "full-context":
        raise UsageError("--method full-context has no stages for --ablations to switch off")


def _in_scope(labelled: LabelledSet, labels: list[Label], columns: Sequence[Column], scope: Scope) -> list[Label]:
    holds = all if scope == "every" else any
    chosen = [label for label in labels if holds(label.trace in column.keys for column in columns)]
    if not chosen:
        names = (" and " if scope == "every" else " or ").join(column.name for column in columns)
        raise UsageError(f"{labelled.labels}: none of its traces, such as {labels[0].trace}, is in {names}")
    return labels if scope == "labelled" else chosen


def _attempt(label: Label, column: Column, store: Store) -> Attempt:
    if (key := column.keys.get(label.trace)) is None:
        return Attempt(label)
    attempt = Attempt(label, store.report(key), store.seconds(key))
    if column.settings.model:
        calls = store.investigation(key).artifacts.model_calls
        attempt.rejected_replies = sum(bool(call.error and call.reply) for call in calls)
    return attempt


def _judge(
    model: str, columns: Sequence[Column], methods: dict[str, list[Attempt]], batch: Batch, store: Store
) -> list[str]:
    from tracedig.bench.judge import judge_causes

    attempts = [(a, column.keys.get(a.label.trace)) for column in columns for a in methods[column.name]]
    failed, spent = judge_causes(attempts, model, batch.settings.after(batch.spent), store)
    batch.spent = Spend.total([batch.spent, spent])
    return [f"{counted(len(failed), 'root cause')} could not be judged: {failed[0]}"] if failed else []


def _baselines(
    labels: Sequence[Label], columns: Sequence[Column], store: Store
) -> tuple[dict[str, list[Attempt]], dict[str, int]]:
    """Each baseline's attempts, and the number of turns in the labelled thread of each trace."""
    attempts = {name: [Attempt(label) for label in labels] for name in BASELINES}
    lengths = {}
    for place, label in enumerate(labels):
        key = next((column.keys[label.trace] for column in columns if label.trace in column.keys), None)
        if key and label.first_failure_turn:
            run = Run(store.trace(key))
            in_thread = (turn for thread, turn in run.turns if thread == label.first_failure_thread)
            lengths[label.trace] = max(in_thread, default=0) if label.first_failure_thread else run.trace.turns
            for name in BASELINES:
                attempts[name][place].report = baseline_report(name, run)
    return attempts, lengths


def _population(labels: Sequence[Label], in_file: int) -> str:
    failed = sum(label.outcome == "failure" for label in labels)
    placed = [label for label in labels if label.first_failure_turn]
    authors = Counter(label.labelled_by or "unstated" for label in placed)
    by = ", ".join(f"{author} {count}" for author, count in authors.most_common())
    return (
        f"{len(labels):,} of {counted(in_file, 'labelled trace')}: {failed:,} failed, {len(labels) - failed:,} passed. "
        f"{len(placed):,} with a first failure turn{f' (labelled by: {by})' if by else ''}."
    )


def _column_notes(columns: Sequence[Column], methods: dict[str, list[Attempt]]) -> Iterator[str]:
    alike: dict[str, list[str]] = {}
    for column in columns:
        settings, attempts = column.settings, methods[column.name]
        text = f"{f'{settings.model}, {settings.method}' if settings.model else 'rules'}, --reveal {settings.reveal}"
        if missing := sum(attempt.report is None for attempt in attempts):
            text += f"; {counted(missing, 'missing report')} counted as misses"
        if settings.reveal != "nothing" and any(attempt.report and attempt.report.outcome for attempt in attempts):
            text += "; outcomes were shown, so the verdict metrics do not measure detection"
        alike.setdefault(text, []).append(column.name)
    yield from (f"{', '.join(names)}: by {text}." for text, names in alike.items())


def _cause_note(labels: Sequence[Label], judge: str | None) -> str:
    note = f"Root causes were judged by {judge}." if judge else "No model judged the root causes; --judge does that."
    if foreign := sum(bool(label.failure_type) and label.failure_type not in FAILURE_TYPES for label in labels):
        note += f" Failure-type agreement is not scored on {counted(foreign, 'label')} with other words for the type."
    return note


def _label_warnings(labels: Sequence[Label], columns: Sequence[Column], lengths: dict[str, int]) -> Iterator[str]:
    if absent := [label.trace for label in labels if not any(label.trace in column.keys for column in columns)]:
        yield f"no run matches {counted(len(absent), 'label')}, such as {absent[0]}"
    known = (label for label in labels if label.trace in lengths)
    if beyond := [label.trace for label in known if max(label.turns()) > lengths[label.trace]]:
        yield f"a turn past the end of the trace in {counted(len(beyond), 'label')}, such as {beyond[0]}"
