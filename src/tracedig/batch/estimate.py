"""What a batch would ask of the model, worked out without asking."""

from collections.abc import Iterator

from msgspec import Struct

from tracedig.batch import Batch
from tracedig.batch.workers import open_workers
from tracedig.errors import UsageError
from tracedig.investigation.case import reveal
from tracedig.investigation.model.estimate import estimate
from tracedig.investigation.pipeline import open_case
from tracedig.report import SCHEMA_VERSION, Spend
from tracedig.store import Store


class Estimate(Struct, kw_only=True):
    schema_version: int = SCHEMA_VERSION
    source: str
    trace_id: str
    task_id: str | None
    trial: int | None
    estimate: dict[str, Spend]  # by stage; empty where nothing would be asked


def estimate_batch(batch: Batch) -> Iterator[Estimate]:
    if batch.settings.model is None:
        raise UsageError("--dry-run estimates a model's work, so it needs --model; the rules cost nothing")
    with Store(batch.store) as store, open_workers(batch.jobs, batch.cluster) as workers:
        for planned in batch.plan(store, workers):
            settings = batch.settings.for_outcome(planned.entry.outcome)
            trace = planned.trace(store)
            stored = store.find_report(planned.key(settings))
            free = settings.model is None or (stored is not None and not stored.failed_stages)
            stages = {} if free else estimate(open_case(reveal(trace, settings.reveal), settings))
            yield Estimate(
                source=trace.source, trace_id=trace.trace_id, task_id=trace.task_id, trial=trace.trial, estimate=stages
            )
