"""Finds the one investigation that a user means by a path or a trace id."""

import os
from collections.abc import Sequence

from tracedig.batch import Batch
from tracedig.batch.plan import Planned
from tracedig.batch.workers import Workers
from tracedig.errors import UsageError
from tracedig.settings import Settings
from tracedig.store import LATEST, Store

IDS_LISTED = 8


def find_investigation(batch: Batch, store: Store, run_id: str | None, experiment: str | None) -> str | None:
    """The key of the experiment's own result, which may have drawn on other runs, while it holds; else of a new one.

    None means that no report could be made, and `batch` tells why.
    """
    (wanted,) = batch.paths
    stored = store.results(store.experiment(experiment).name if experiment else LATEST)
    is_path = wanted == "-" or "://" in wanted or os.path.exists(wanted)
    if not is_path and (named := [result for result in stored if result.trace_id == wanted]):
        found = named[-1]
        if experiment or not os.path.exists(found.file):
            batch.total = 1
            return found.investigation
        # The file may have changed since.
        batch.paths, run_id = [found.file], found.run.removeprefix("#") or None
    if not (runs := batch.plan(store, Workers())):
        return None
    planned = _choose(runs, run_id, wanted)
    earlier = next((r for r in stored if (r.file, r.run) == (planned.file, planned.entry.run)), None)
    if experiment and not earlier:
        raise UsageError(f"{wanted}: not in experiment {experiment}")
    if earlier and (experiment or (earlier.edition == planned.edition and _asks_nothing_new(batch, store))):
        return earlier.investigation
    results = list(batch.results(store, [planned]))
    return results[0][0].investigation if results else None


def _asks_nothing_new(batch: Batch, store: Store) -> bool:
    return not batch.outcomes and batch.settings in (Settings(), store.experiment(LATEST).settings)


def _choose(runs: Sequence[Planned], run_id: str | None, path: str) -> Planned:
    matching = [run for run in runs if run_id in (None, run.trace_id, run.entry.run.removeprefix("#"))]
    if len(matching) == 1:
        return matching[0]
    ids = ", ".join(run.trace_id for run in runs[:IDS_LISTED]) + (", ..." if len(runs) > IDS_LISTED else "")
    raise UsageError(f"{path}: holds {len(runs)} runs; pick one with --id: {ids}")
