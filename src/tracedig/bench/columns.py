"""Gets the diagnoses that are to stand side by side: from stored experiments, or by making them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from msgspec import structs

from tracedig.batch import Batch
from tracedig.batch.plan import Planned
from tracedig.bench.labels import Label
from tracedig.bench.sets import LabelledSet, RunIndex, plan_runs
from tracedig.errors import AwaitingAnswers, BudgetExhausted, UsageError
from tracedig.report import Spend
from tracedig.settings import Ablation, Settings
from tracedig.store import Store


@dataclass
class Column:
    name: str
    settings: Settings
    keys: dict[str, str]  # the stored investigation of each label's trace


def stored_column(name: str, labelled: LabelledSet, labels: Sequence[Label], store: Store) -> Column:
    settings = store.experiment(name).settings
    index: RunIndex[str] = RunIndex(labelled, f"experiment {name}")
    for result in store.results(name):
        index.add(result.file, result.run, result.trace_id, result.investigation)
    return Column(name, settings, {label.trace: key for label in labels if (key := index.find(label))})


def fresh_columns(
    labelled: LabelledSet, labels: Sequence[Label], batch: Batch, store: Store, ablations: bool
) -> list[Column]:
    """Diagnose the labelled runs alone. The others still serve as passing runs."""
    _, index = plan_runs(labelled, batch, store)
    runs = {label.trace: run for label in labels if (run := index.find(label))}
    if not runs:
        cause = batch.refused[0] if batch.refused else f"there is no {labels[0].trace}"
        raise UsageError(f"{labelled.labels}: none of the labelled traces could be read; {cause}")
    columns, waiting = [], []
    for name, settings in _variants(batch.settings, ablations):
        variant = replace(batch, settings=settings.after(batch.spent))
        columns.append(Column(name, settings, _diagnose(variant, runs, store)))
        batch.spent = Spend.total([batch.spent, variant.spent])
        batch.incomplete += variant.incomplete
        if variant.over_budget:
            raise BudgetExhausted(variant.warnings[0])
        if variant.waiting:
            waiting.append((name, variant.warnings[-1]))
    # Scores of a part would look like scores of the whole, so there are none until every run has its report.
    if waiting:
        name, message = waiting[-1]
        raise AwaitingAnswers(f"for the column '{name}' alone, {message}" if waiting[1:] else message)
    return columns


def _diagnose(batch: Batch, runs: dict[str, Planned], store: Store) -> dict[str, str]:
    distinct = list({run.trace_id: run for run in runs.values()}.values())
    keys = {result.trace_id: result.investigation for result, _ in batch.results(store, distinct)}
    return {trace: keys[run.trace_id] for trace, run in runs.items() if run.trace_id in keys}


def _variants(settings: Settings, ablations: bool) -> Iterator[tuple[str, Settings]]:
    method = settings.method if settings.model else "rules"
    yield " without ".join(filter(None, (method, ", ".join(settings.without)))), settings
    for stage in get_args(Ablation) if ablations else ():
        if stage not in settings.without and (stage, settings.method) != ("segmentation", "recursive"):
            yield f"without {stage}", structs.replace(settings, without=(*settings.without, stage))
