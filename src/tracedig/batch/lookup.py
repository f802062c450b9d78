"""Finds the one investigation that a user means by a path or a trace id."""

import os

from tracedig.batch import Batch
from tracedig.batch.workers import Workers
from tracedig.errors import UsageError
from tracedig.loading.choosing import named, only
from tracedig.settings import Settings
from tracedig.store import LATEST, Store


def find_investigation(batch: Batch, store: Store, run_id: str | None, experiment: str | None) -> str | None:
    """The key of the experiment's own result, which may have drawn on other runs, while it holds; else of a new one.

    None means that no report could be made, and `batch` tells why.
    """
    (wanted,) = batch.paths
    stored = store.results(store.experiment(experiment).name if experiment else LATEST)
    is_path = wanted == "-" or "://" in wanted or os.path.exists(wanted)
    if not is_path and (known := [result for result in stored if result.trace_id == wanted]):
        found = known[-1]
        if experiment or not os.path.exists(found.file):
            batch.total = 1
            return found.investigation
        # The file may have changed since.
        batch.paths, run_id = [found.file], found.run.removeprefix("#") or None
    if not (runs := batch.plan(store, Workers())):
        return None
    planned = only(named(runs, run_id, wanted, "--id"), wanted, "--id")
    earlier = next((r for r in stored if (r.file, r.run) == (planned.file, planned.entry.run)), None)
    if experiment and not earlier:
        raise UsageError(f"{wanted}: not in experiment {experiment}")
    if earlier and (experiment or (earlier.edition == planned.edition and _asks_nothing_new(batch, store))):
        return earlier.investigation
    results = list(batch.results(store, [planned]))
    return results[0][0].investigation if results else None


def _asks_nothing_new(batch: Batch, store: Store) -> bool:
    return not batch.outcomes and batch.settings in (Settings(), store.experiment(LATEST).settings)
