"""Where a labelled set keeps its parts, and which run a label means."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, Self, TypeVar

from tracedig.batch import Batch
from tracedig.batch.keys import digest
from tracedig.batch.plan import Planned
from tracedig.batch.workers import open_workers
from tracedig.bench.labels import Label
from tracedig.errors import UsageError
from tracedig.loading import canonical
from tracedig.loading.storage import is_url
from tracedig.store import Store

TRACES, LABELS, OUTCOMES = "traces", "labels.jsonl", "outcomes.csv"
LONGEST_FILE_NAME = 120

T = TypeVar("T")


@dataclass(frozen=True)
class LabelledSet:
    labels: Path  # which need not exist yet
    traces: Path | None  # None where the labels alone say where their traces are

    @classmethod
    def at(cls, path: str | os.PathLike[str]) -> Self:
        """`path` is the set's folder, or a labels file."""
        given = Path(path)
        labels = given / LABELS if given.is_dir() else given
        traces = labels.parent / TRACES
        if not given.exists() and not (traces.is_dir() and given.suffix == ".jsonl"):
            raise UsageError(f"{given}: no such folder or labels file")
        return cls(labels, traces if traces.is_dir() else None)

    def locate(self, name: str) -> tuple[str, str] | None:
        """The file and the run that a label's `trace` names, if that file exists. Either part may hold a "#"."""
        if is_url(name):
            file, mark, run = name.partition("#")
            return file, mark + run
        ends = [len(name), *(found.start() for found in re.finditer("#", name[:4096]))]
        for folder in filter(None, (self.traces, self.labels.parent)):
            for end in ends:
                if os.path.isfile(file := os.path.join(folder, name[:end])):
                    return file, name[end:]
        return None

    def batch(self, like: Batch, labels: Iterable[Label]) -> Batch:
        """A batch over the set's traces and outcomes, with the options of `like`."""
        files = [found[0] for label in labels if (found := self.locate(label.trace))]
        if self.traces:
            files = [str(self.traces), *(file for file in files if not Path(file).is_relative_to(self.traces))]
        outcomes = self.labels.parent / OUTCOMES
        return replace(
            like,
            paths=list(dict.fromkeys(files)),
            outcomes=like.outcomes or (str(outcomes) if outcomes.is_file() else None),
        )


class RunIndex(Generic[T]):
    """Finds a label's run: by its path, or else by the end of its path, its trace id or its name in a sample."""

    def __init__(self, labelled: LabelledSet, where: str) -> None:
        self._labelled = labelled
        self._where = where
        self._by_place: dict[tuple[str, str], T] = {}
        self._by_name: defaultdict[tuple[str, str], list[tuple[str, T]]] = defaultdict(list)

    def add(self, file: str, run: str, trace_id: str, value: T) -> None:
        self._by_place[file, run] = value
        for kind, name in _names(file, run, trace_id):
            self._by_name[kind, unicodedata.normalize("NFC", name)].append((file + run, value))

    def find(self, label: Label) -> T | None:
        located = self._labelled.locate(label.trace)
        if located and (place := (canonical(located[0]), located[1])) in self._by_place:
            return self._by_place[place]
        name = unicodedata.normalize("NFC", label.trace.replace("\\", "/").removeprefix("./"))
        matches = next(filter(None, (self._by_name.get((kind, name)) for kind in ("tail", "id", "sampled"))), [])
        if len(matches) > 1:
            raise UsageError(
                f"{self._labelled.labels}: '{label.trace}' matches {len(matches)} runs in {self._where}, "
                f"such as {matches[0][0]} and {matches[1][0]}; use a longer path"
            )
        return matches[0][1] if matches else None


def _names(file: str, run: str, trace_id: str) -> Iterator[tuple[str, str]]:
    yield from (("id", trace_id), ("sampled", sampled_name(trace_id)))
    parts = file.replace(os.sep, "/").split("/")
    yield from (("tail", "/".join(parts[start:]) + run) for start in range(len(parts)))


def sampled_name(trace_id: str) -> str:
    """The name of a run's file in a sample: safe on any file system, and different for each id."""
    stem = re.sub(r"[^A-Za-z0-9_.-]+", "_", trace_id)[-LONGEST_FILE_NAME:].lstrip("._-")
    return f"{stem}.json" if stem == trace_id else f"{stem or 'run'}-{digest(trace_id.encode())[:8]}.json"


def plan_runs(labelled: LabelledSet, batch: Batch, store: Store) -> tuple[list[Planned], RunIndex[Planned]]:
    """Every run of the batch, and an index of them."""
    with open_workers(batch.jobs, batch.cluster) as workers:
        runs = batch.plan(store, workers)
    index: RunIndex[Planned] = RunIndex(labelled, "the set")
    for run in runs:
        index.add(run.file, run.entry.run, run.trace_id, run)
    return runs, index
