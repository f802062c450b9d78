"""Finds the one investigation that a user means by a path or a trace id."""

import os
from collections.abc import Callable, Collection

from tracedig.batch import Batch
from tracedig.batch.survey import storable
from tracedig.batch.workers import Workers
from tracedig.errors import UsageError
from tracedig.loading import canonical
from tracedig.loading.choosing import named, only
from tracedig.loading.storage import STDIN, is_url
from tracedig.settings import Settings
from tracedig.store import Experiment, Result, Store

Stored = tuple[Experiment, Result]


def find_investigation(
    batch: Batch, store: Store, run_id: str | None, experiment: str | None, flags: Collection[str]
) -> str | None:
    """The key of the run's newest result, which may have drawn on other runs, while it holds; else of a new one.

    `flags` names the settings that were given, if only as their defaults. None means that no report could be made,
    and `batch` tells why.
    """
    (wanted,) = batch.paths
    experiments = [store.experiment(experiment)] if experiment else store.experiments()
    if not (wanted == STDIN or is_url(wanted) or os.path.exists(wanted)):
        stored = _by_name(store, experiments, wanted, run_id)
        file, run = stored[1].file, stored[1].run
        if experiment or not os.path.isfile(file):
            return _as_stored(batch, stored, flags)
        # The file may have changed since.
        batch.paths, run_id = [file], run.removeprefix("#") or None
    if not (runs := batch.plan(store, Workers())):
        return None
    planned = only(named(runs, run_id, wanted, "--id"), wanted, "--id")
    found = _newest(store, experiments, lambda result: (result.file, result.run) == (planned.file, planned.entry.run))
    if experiment:
        if not found:
            raise UsageError(f"{wanted}: not in experiment {experiment}")
        return _as_stored(batch, found[0], flags)
    if found:
        earlier, result = found[0]
        same_outcome = not batch.outcomes or store.report(result.investigation).outcome == planned.entry.outcome
        if same_outcome and not _asked_anew(batch.settings, earlier.settings, flags):
            if result.edition == planned.edition:
                return result.investigation
            batch.warnings.append(
                f"{wanted}: the trace or tracedig has changed, so this is a new investigation; "
                f"--experiment {earlier.name} shows the stored one"
            )
    results = list(batch.results(store, [planned]))
    return results[0][0].investigation if results else None


def _by_name(store: Store, experiments: list[Experiment], wanted: str, run_id: str | None) -> Stored:
    """By its trace id, or by the path of a file that is gone."""
    file = storable(canonical(wanted))

    def is_meant(result: Result) -> bool:
        in_file = result.file == file and run_id in (None, result.trace_id, result.run.removeprefix("#"))
        return in_file or result.trace_id == wanted

    if not (found := _newest(store, experiments, is_meant)):
        raise UsageError(f"{wanted}: no such file or folder, and no stored run has this trace id")
    if len(found) > 1 and found[-1][1].trace_id != wanted:
        raise UsageError(f"{wanted}: held {len(found)} runs; choose one by its id, such as {found[0][1].trace_id}")
    return found[-1]


def _newest(store: Store, experiments: list[Experiment], is_meant: Callable[[Result], bool]) -> list[Stored]:
    """The matches in the first experiment that has any."""
    matches = ([(each, result) for result in store.results(each.name) if is_meant(result)] for each in experiments)
    return next(filter(None, matches), [])


def _as_stored(batch: Batch, stored: Stored, flags: Collection[str]) -> str:
    experiment, result = stored
    if changed := [name for name in _asked_anew(batch.settings, experiment.settings, flags) if name in flags]:
        raise UsageError(f"{result.trace_id}: the result in experiment {experiment.name} has another {changed[0]}")
    batch.total = 1
    return result.investigation


def _asked_anew(now: Settings, earlier: Settings, flags: Collection[str]) -> list[str]:
    """The settings that the user has chosen, and that the earlier result lacks. Redaction is about the export."""
    before, defaults = earlier.that_shape_reports(), Settings().that_shape_reports()
    return [
        name
        for name, value in now.that_shape_reports().items()
        if name != "redact" and value != before[name] and (name in flags or value != defaults[name])
    ]
