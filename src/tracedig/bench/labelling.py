"""Adds a label for each run of a set that has none."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from msgspec import Struct, field

from tracedig.batch import Batch
from tracedig.batch.plan import Planned
from tracedig.batch.workers import Workers
from tracedig.bench.labeller import ask_for_label
from tracedig.bench.labels import Label, append_label, read_labels
from tracedig.bench.sets import LabelledSet, plan_runs
from tracedig.errors import AwaitingAnswers, BudgetExhausted, InputError, ModelError, UsageError
from tracedig.llm import Session
from tracedig.report import Spend
from tracedig.settings import Settings
from tracedig.store import Store
from tracedig.trace import Trace


class Labelling(Struct, kw_only=True):
    """What one call did. The same call again takes up the runs that are left."""

    file: str
    runs: int
    kept: int  # runs that had a label already
    written: list[Label] = field(default_factory=list)
    waiting: int = 0  # runs that wait for relay answers
    over_budget: int = 0
    refused: list[InputError] = field(default_factory=list)  # unreadable files, and runs that got no valid answer
    warnings: list[str] = field(default_factory=list)
    spent: Spend = field(default_factory=Spend)


def label_set(labelled: LabelledSet, options: Batch, limit: int | None = None) -> Labelling:
    """`options` is a batch with no paths, which carries the settings, the store and the limits."""
    settings = options.settings
    if settings.model is None:
        raise UsageError("labels are written by a model: give --model, or --validate to check the labels there are")
    if labelled.traces is None:
        raise UsageError(f"{labelled.labels.parent}: has no traces/ folder; tracedig sample makes a set")
    existing = read_labels(labelled.labels) if labelled.labels.exists() else []
    batch = replace(labelled.batch(options, existing), paths=[str(labelled.traces)])
    with Store(batch.store) as store:
        runs, index = plan_runs(labelled, batch, store)
        if not runs:
            raise batch.refused[0] if batch.refused else InputError(str(labelled.traces), "no traces found")
        done = {run.trace_id for label in existing if (run := index.find(label))}
        due = [run for run in runs if run.trace_id not in done][:limit]
        result = Labelling(
            file=str(labelled.labels), runs=len(runs), kept=len(done), refused=batch.refused, warnings=batch.warnings
        )
        traces = (_named_for_label(run, labelled.traces, store) for run in due)
        with Session(settings, store.answers) as session, ThreadPoolExecutor(settings.concurrency) as threads:
            try:
                workers = Workers(threads, settings.concurrency, chunk=1)
                for count, found in enumerate(workers.map(partial(_label, settings, session), traces), 1):
                    _keep(found, labelled, result)
                    if batch.progress:
                        batch.progress("Labelling", count, len(due))
            finally:
                session.cancel()
            result.spent = session.spent
            if result.waiting:
                result.warnings.append(session.waiting_message())
    return result


def _named_for_label(run: Planned, folder: Path, store: Store) -> Trace:
    trace = run.trace(store)
    trace.trace_id = Path(os.path.relpath(run.source, folder)).as_posix() + run.entry.run
    return trace


def _label(settings: Settings, session: Session, trace: Trace) -> Label | Exception:
    if trace.outcome == "success":
        return Label(trace=trace.trace_id, outcome="success", labelled_by="grader")
    try:
        label = ask_for_label(trace, settings, session.asker())
    except ModelError as error:
        return InputError(trace.trace_id, f"not labelled: {error}")
    except (AwaitingAnswers, BudgetExhausted) as pause:
        return pause
    if trace.outcome not in (None, label.outcome):
        return InputError(trace.trace_id, "not labelled: the model found no failure, and --reveal hid that it failed")
    return label


def _keep(found: Label | Exception, labelled: LabelledSet, result: Labelling) -> None:
    if isinstance(found, Label):
        append_label(labelled.labels, found)
        result.written.append(found)
    elif isinstance(found, InputError):
        result.refused.append(found)
    elif isinstance(found, BudgetExhausted):
        result.warnings += [] if result.over_budget else [str(found)]
        result.over_budget += 1
    else:
        result.waiting += 1
