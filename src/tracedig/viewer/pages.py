"""Answers what the pages ask for, reading from the store no more than each needs."""

from functools import lru_cache
from pathlib import Path
from typing import Any, get_args

from msgspec.structs import asdict

from tracedig.bench.labels import Label
from tracedig.errors import UsageError
from tracedig.render.html.batch_data import LinkNames, PatternTotals, RunTotals
from tracedig.render.html.run_data import run_data
from tracedig.report import FailureType, Responsible
from tracedig.store import Result, Store
from tracedig.viewer.labels import LabelFile, Review, label_of

EXPERIMENTS_REMEMBERED = 4


class NotFound(UsageError):
    """The store has no such experiment or run."""


class Pages:
    """An `experiment` of None is the one that the viewer was started on."""

    def __init__(self, store: Store, folder: Path, experiment: str | None) -> None:
        self._store = store
        self._labels = LabelFile(folder)
        if experiment is None and not self.experiments():
            raise UsageError(f"{folder}: the store has no results; run tracedig diagnose first")
        self._first = self.experiments()[0]["name"] if experiment is None else store.experiment(experiment).name
        # Finding patterns reads every trace. The keys are hashes of content, so a remembered answer is never stale.
        self._patterns_of = lru_cache(EXPERIMENTS_REMEMBERED)(self._find_patterns)

    def experiments(self) -> list[dict[str, Any]]:
        return [{"name": found.name, "results": found.results} for found in self._store.experiments() if found.results]

    def batch(self, experiment: str | None) -> dict[str, Any]:
        totals = RunTotals()
        for name, result in self._results(experiment).items():
            totals.add(name, self._store.report(result.investigation))
        return totals.data() | {"experiment": experiment or self._first}

    def patterns(self, experiment: str | None) -> list[dict[str, Any]]:
        return self._patterns_of(tuple(result.investigation for result in self._results(experiment).values()))

    def run(self, experiment: str | None, name: str) -> dict[str, Any]:
        """Shown as stored, like the terminal's output. What is copied from it is redacted, like an export."""
        result = self._result(experiment, name)
        key = result.investigation
        investigation = self._store.investigation(key)
        redact = self._store.experiment(experiment or self._first).settings.redact
        exported = self._store.shareable(key)[1] if redact else investigation
        review = {
            "label": self._labels.find(result),
            "failure_types": get_args(FailureType),
            "parties": get_args(Responsible),
        }
        return asdict(run_data(self._store.trace(key), investigation, exported=exported.report)) | {"review": review}

    def save_review(self, experiment: str | None, name: str, review: Review) -> Label:
        result = self._result(experiment, name)
        key = result.investigation
        label = label_of(review, result, self._store.trace(key), self._store.report(key))
        self._labels.save(label)
        return label

    def _find_patterns(self, keys: tuple[str, ...]) -> list[dict[str, Any]]:
        totals = PatternTotals()
        for key in keys:
            totals.add(self._store.trace(key))
        return totals.data()

    def _results(self, experiment: str | None) -> dict[str, Result]:
        try:
            results = self._store.results(self._store.experiment(experiment or self._first).name)
        except UsageError as error:
            raise NotFound(str(error)) from None
        names = LinkNames()
        return {names.take(result.trace_id): result for result in results}

    def _result(self, experiment: str | None, name: str) -> Result:
        if (result := self._results(experiment).get(name)) is None:
            raise NotFound(f"experiment {experiment or self._first} has no run named {name}")
        return result
